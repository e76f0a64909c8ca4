-- Store a snapshot, and trim the records that nothing needs any more.
-- ARGV: cursor, snapshot, samples to retain, and samples to keep at most for a rollback or a job.
local stored = redis.call('HMGET', HEAD, 'cursor', 'snapshot_cursor', 'previous_cursor', 'hold', 'hold_until')
if not stored[1] then return 0 end
local at, head = parse(ARGV[1]), parse(stored[1])
if at.generation ~= head.generation or at.position <= parse(stored[2]).position then return 0 end
if not follows(at, head) then return 0 end

redis.call('HSET', HEAD, 'snapshot_cursor', ARGV[1], 'snapshot', ARGV[2])
local first, reach = at.n - tonumber(ARGV[3]) + 1, at.n - tonumber(ARGV[4])
if stored[3] and parse(stored[3]).n < reach then
  redis.call('HDEL', HEAD, 'previous_cursor', 'previous')
elseif stored[3] then
  first = math.min(first, parse(stored[3]).n)
end
if stored[4] and tonumber(stored[5]) > now() then
  first = math.min(first, math.max(tonumber(stored[4]), reach))
end
at.position = at.position + 1
redis.call('XTRIM', LOG, 'MINID', first > at.n and record_id(at) or whole(math.max(first, 0)))
return 1
