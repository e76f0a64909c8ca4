-- Keep the records from sample ARGV[1] on for ARGV[2] seconds, while a job computes.
local stored = redis.call('HMGET', HEAD, 'cursor', 'hold', 'hold_until')
if not stored[1] then return 0 end
local first = tonumber(ARGV[1])
if stored[2] and tonumber(stored[3]) > now() then first = math.min(first, tonumber(stored[2])) end
redis.call('HSET', HEAD, 'hold', whole(first), 'hold_until', now() + tonumber(ARGV[2]))
return 1
