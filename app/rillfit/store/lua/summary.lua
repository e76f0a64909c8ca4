-- The model's cursor, the size of its snapshot, and its summary with the cursor that it is as of.
-- Replies nil for no model, or one in a newer format.
local stored = redis.call('HMGET', HEAD, 'cursor', 'format', 'summary_cursor', 'summary')
if not stored[1] or refusal_of(stored[2]) then return false end
return {stored[1], redis.call('HSTRLEN', HEAD, 'snapshot'), stored[3], stored[4]}
