-- Store a snapshot, and trim the records that nothing needs any more.
-- ARGV: cursor, snapshot, samples to retain, samples to keep at most for a rollback, and 1 if
-- `retain` was just lowered. A job may read as many as a rollback, while as many again arrive.
local stored = redis.call('HMGET', HEAD, 'cursor', 'snapshot_cursor', 'previous_cursor', 'format')
if not stored[1] or refusal_of(stored[4]) then return 0 end
local at, head = parse(ARGV[1]), parse(stored[1])
if at.generation ~= head.generation or at.position <= parse(stored[2]).position then return 0 end
if not follows(at, head) then return 0 end

-- Trimming is the way out of a full Redis. There, if asked for room, a rollback holds nothing back.
local needs_room = ARGV[5] == '1' and type(redis.pcall('HSET', HEAD, 'format', FORMAT)) == 'table'
write_even_if_full()
redis.call('HSET', HEAD, 'format', FORMAT, 'snapshot_cursor', ARGV[1], 'snapshot', ARGV[2])
local first, reach = at.n - tonumber(ARGV[3]) + 1, at.n - tonumber(ARGV[4])
if stored[3] and parse(stored[3]).n < (needs_room and first - 1 or reach) then
  redis.call('HDEL', HEAD, 'previous_cursor', 'previous')
elseif stored[3] then
  first = math.min(first, parse(stored[3]).n)
end
for _, field in ipairs(fields_of('hold:')) do
  if tonumber(redis.call('HGET', HEAD, field)) > now() then
    first = math.min(first, reach - tonumber(ARGV[4]))
  else
    redis.call('HDEL', HEAD, field)
  end
end
at.position = at.position + 1
redis.call('XTRIM', LOG, 'MINID', first > at.n and record_id(at) or whole(math.max(first, 0)))

-- A part goes with its record; one that never got a record, at the time in its name.
local oldest = redis.call('XRANGE', LOG, '-', '+', 'COUNT', 1)[1]
local kept = oldest and tonumber(string.match(oldest[1], '%d+$')) or math.huge
for _, part in ipairs(fields_of('part:')) do
  local place = tonumber(redis.call('HGET', HEAD, 'place:' .. part))
  if place and place < kept or not place and tonumber(string.match(part, '%d+')) < now() then
    redis.call('HDEL', HEAD, part, 'place:' .. part)
  end
end
return 1
