-- Prepended to the scripts that keep a model's history, from which its samples can be amended.
--
-- The history is a list of marks, in order, that begins with a checkpoint; the snapshot ends it.
-- A checkpoint is an earlier snapshot: {n, position, field}. A revision is a refit or a rebuild
-- made after n samples, of which it read the newest `rows`: {n, rows, revision}.
local function read_marks()
  local packed = redis.call('HGET', HEAD, 'marks')
  return packed and cmsgpack.unpack(packed) or {}
end

-- `snapshot` is its bytes, or else `source` names the field that has them.
local function checkpoint(at, snapshot, source)
  return {n = at.n, position = at.position, snapshot = snapshot, source = source}
end

local function write_marks(marks)
  local kept = {}
  for _, mark in ipairs(marks) do
    if not mark.revision and not mark.field then
      mark.field = 'checkpoint:' .. record_id(mark)
      redis.call('HSET', HEAD, mark.field, mark.snapshot or redis.call('HGET', HEAD, mark.source))
      mark.snapshot, mark.source = nil, nil
    end
    if mark.field then kept[mark.field] = true end
  end
  for _, field in ipairs(fields_of('checkpoint:')) do
    if not kept[field] then redis.call('HDEL', HEAD, field) end
  end
  redis.call('HSET', HEAD, 'marks', cmsgpack.pack(marks))
end

local function chosen(marks, is_kept)
  local kept = {}
  for index, mark in ipairs(marks) do
    if is_kept(mark, index) then kept[#kept + 1] = mark end
  end
  return kept
end

-- Write a whole log after `at`, which moves to its end; the stream must be empty.
-- ARGV from `from` on: the snapshot, a checkpoint or '', the state to roll back to or '', a
-- MessagePack map of `store.log.Plan`, and each record's n and data.
local function lay_down(at, from)
  local plan = cmsgpack.unpack(ARGV[from + 3])
  local function keep_previous()
    local cursor = {generation = at.generation, position = at.position, n = plan.previous_n, token = at.token}
    redis.call('HSET', HEAD, 'previous_cursor', spell(cursor), 'previous', ARGV[from + 2])
  end
  if ARGV[from + 2] ~= '' then keep_previous() end
  for index = from + 4, #ARGV, 2 do
    local record = (index - from - 2) / 2
    append(at, tonumber(ARGV[index]), at.generation, ARGV[index + 1])
    if ARGV[from + 2] ~= '' and record == plan.previous_records then keep_previous() end
  end
  at.n = plan.n
  redis.call('HSET', HEAD, 'format', FORMAT, 'snapshot_cursor', spell(at), 'snapshot', ARGV[from])
  local marks = {}
  if ARGV[from + 1] ~= '' then
    marks = plan.revisions
    table.insert(marks, 1, checkpoint({n = plan.checkpoint_n, position = 0}, ARGV[from + 1]))
  end
  write_marks(marks)
end
