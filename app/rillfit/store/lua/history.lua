-- The first checkpoint, and the revisions since: the model's cursor, then the checkpoint's bytes,
-- then each revision's. Replies nil for no model.
local current = redis.call('HGET', HEAD, 'cursor')
if not current then return false end
local marks = read_marks()
local found = {current, redis.call('HGET', HEAD, marks[1] and marks[1].field or 'snapshot')}
for _, mark in ipairs(marks) do found[#found + 1] = mark.revision end
return found
