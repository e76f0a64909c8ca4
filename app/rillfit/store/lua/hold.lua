-- Put off trimming while a job reads the log. ARGV: the hold's field, and its seconds.
local format = redis.call('HGET', HEAD, 'format')
if not format or refusal_of(format) then return 0 end
redis.call('HSET', HEAD, ARGV[1], whole(now() + tonumber(ARGV[2])))
return 1
