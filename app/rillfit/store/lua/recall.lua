-- The receipt of an idempotency key, or '', and the row of each id, or nil.
-- ARGV: key, its seconds, the ids' seconds, then the ids.
local time = now()
local receipt = capped_get(KEYS[3], KEYS[4], ARGV[1], time - ARGV[2]) or ''
local rows, oldest = call_with('HMGET', KEYS[5], ARGV, 4), time - ARGV[3]
if rows[1] ~= nil and redis.call('ZCOUNT', KEYS[6], '-inf', oldest) > 0 then
  for index = 1, #rows do rows[index] = capped_get(KEYS[5], KEYS[6], ARGV[index + 3], oldest) end
end
return {receipt, rows}
