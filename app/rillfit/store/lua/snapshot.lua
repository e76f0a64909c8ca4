-- Store a snapshot, keep the checkpoints that are needed, and trim the records that are not.
-- ARGV: cursor; snapshot, or '' to keep the stored one; samples to retain; samples to keep at most
-- for a rollback; 1 if `retain` was just lowered; and perhaps the n, position and bytes of a
-- checkpoint to begin the history with. A job may read as many samples as a rollback, while as many
-- again arrive. Replies with the n from which another snapshot would let more go, or else 0.
local at = parse(ARGV[1])
if not head_after(at) then return 0 end
local saved, previous = unpack(redis.call('HMGET', HEAD, 'snapshot_cursor', 'previous_cursor'))
saved, previous = parse(saved), previous and parse(previous)
local is_newer, retain = ARGV[2] ~= '' and at.position > saved.position, tonumber(ARGV[3])
if not is_newer and not ARGV[6] then return 0 end
if not is_newer then at = saved end

-- Trimming is the way out of a full Redis. There, if asked for room, a rollback holds nothing back.
local needs_room = ARGV[5] == '1' and type(redis.pcall('HSET', HEAD, 'format', FORMAT)) == 'table'
write_even_if_full()

-- The history begins at the newest checkpoint before the retained samples. Later ones are kept
-- `retain` apart, each to take its place in time, so no sample is ever folded twice for this.
local first, marks, offered = at.n - retain + 1, read_marks(), tonumber(ARGV[6])
if is_newer then marks[#marks + 1] = checkpoint(saved, nil, 'snapshot') end
if offered and marks[1] and marks[1].n < offered then
  marks = chosen(marks, function(mark) return mark.n > offered end)
  table.insert(marks, 1, checkpoint({n = offered, position = tonumber(ARGV[7])}, ARGV[8]))
end
local start, newest = retain == 0 and math.huge or 1, -math.huge
for index, mark in ipairs(marks) do
  if not mark.revision and mark.n < first then start = math.max(start, index) end
end
marks = chosen(marks, function(mark, index)
  if index < start or mark.source and mark.n < newest + retain then return false end
  if not mark.revision then newest = mark.n end
  return true
end)
write_marks(marks)
if is_newer then
  redis.call('HSET', HEAD, 'format', FORMAT, 'snapshot_cursor', ARGV[1], 'snapshot', ARGV[2])
end

local reach = at.n - tonumber(ARGV[4])
if previous and previous.n < (needs_room and first - 1 or reach) then
  redis.call('HDEL', HEAD, 'previous_cursor', 'previous')
elseif previous then
  first = math.min(first, previous.n)
end
for _, field in ipairs(fields_of('hold:')) do
  if tonumber(redis.call('HGET', HEAD, field)) > now() then
    first = math.min(first, reach - tonumber(ARGV[4]))
  else
    redis.call('HDEL', HEAD, field)
  end
end
for _, mark in ipairs(marks) do
  if mark.revision then first = math.min(first, mark.n - mark.rows + 1) end
end
local base = marks[1] or at
local after_base = record_id({n = base.n, position = base.position + 1})
redis.call('XTRIM', LOG, 'MINID', first > base.n and after_base or whole(math.max(first, 0)))

-- A part goes with its record; one that never got a record, at the time in its name.
local oldest = redis.call('XRANGE', LOG, '-', '+', 'COUNT', 1)[1]
local kept = oldest and tonumber(string.match(oldest[1], '%d+$')) or math.huge
for _, part in ipairs(fields_of('part:')) do
  local place = tonumber(redis.call('HGET', HEAD, 'place:' .. part))
  if place and place < kept or not place and tonumber(string.match(part, '%d+')) < now() then
    redis.call('HDEL', HEAD, part, 'place:' .. part)
  end
end
return (at.n >= newest + retain and at.n or newest) + retain
