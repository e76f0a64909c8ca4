-- Put off trimming while a job reads the log. ARGV: format, the hold's field, and its seconds.
if redis.call('HGET', HEAD, 'format') ~= ARGV[1] then return 0 end
redis.call('HSET', HEAD, ARGV[2], whole(now() + tonumber(ARGV[3])))
return 1
