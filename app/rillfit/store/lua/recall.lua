-- The receipt of an idempotency key, then the row of each id; '' for what is unknown.
-- ARGV: key, its seconds, the ids' seconds, and a MessagePack list of ids.
local time = now()
local found = {capped_get(KEYS[3], KEYS[4], ARGV[1], time - ARGV[2]) or ''}
for index, id in ipairs(cmsgpack.unpack(ARGV[4])) do
  found[index + 1] = capped_get(KEYS[5], KEYS[6], id, time - ARGV[3]) or ''
end
return found
