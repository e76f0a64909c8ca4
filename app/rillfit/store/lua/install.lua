-- Make a state computed as of a cursor the model's snapshot, under a new generation.
-- ARGV: cursor, new generation, snapshot, the state to roll back to or '' if this is a rollback,
-- claim, and the revision's mark or '' if it cannot be made again.
local MOST_MARKS = 1000  -- more can amend samples from before more refits, and takes longer to
if has_begun(ARGV[2]) then return 1 end
local at = parse(ARGV[1])
local head, claim, repeated = head_after(at), claim_of(ARGV[5])
if not head or repeated then return 0 end

redis.call('HSET', HEAD, 'format', FORMAT)  -- which a full Redis refuses
local marks = read_marks()
if ARGV[4] == '' then
  local undone = 0
  for index, mark in ipairs(marks) do undone = mark.revision and index or undone end
  marks = chosen(marks, function(_, index) return index < undone end)
  local previous = redis.call('HGET', HEAD, 'previous_cursor')
  if previous and not marks[1] then marks = {checkpoint(parse(previous), nil, 'previous')} end
else
  local saved = parse(redis.call('HGET', HEAD, 'snapshot_cursor'))
  marks[1] = marks[1] or checkpoint(saved, nil, 'snapshot')
  marks = chosen(marks, function(mark) return mark.n <= at.n end)
  if ARGV[6] == '' or not marks[1] or #marks >= MOST_MARKS then
    marks = {}
  else
    marks[#marks + 1] = cmsgpack.unpack(ARGV[6])
  end
end
write_marks(marks)

at.generation, head.generation = ARGV[2], ARGV[2]
redis.call('HSET', HEAD, 'cursor', spell(head), 'snapshot_cursor', spell(at), 'snapshot', ARGV[3])
if ARGV[4] ~= '' then
  redis.call('HSET', HEAD, 'previous_cursor', spell(at), 'previous', ARGV[4])
else
  redis.call('HDEL', HEAD, 'previous_cursor', 'previous')
end
keep_receipt(claim)
return 1
