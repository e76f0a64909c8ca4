-- Replace a model's log up to a cursor, under a new generation; later records follow the new ones.
-- The stream is made anew, because Redis keeps the bytes of an entry that is only deleted.
-- ARGV: cursor, new generation, claim, then what `lay_down` takes.
if has_begun(ARGV[2]) then return 1 end
local old = parse(ARGV[1])
local head, claim, repeated = head_after(old), claim_of(ARGV[3])
if not head or repeated then return 0 end
for index = 9, #ARGV, 2 do
  if is_part(ARGV[index]) and redis.call('HEXISTS', HEAD, ARGV[index]) == 0 then return 0 end
end
local later = redis.call('XRANGE', LOG, '(' .. record_id(old), '+')
if #later ~= head.position - old.position then return 0 end

-- Positions go on rising, so that a reader of the old log can be told.
local at = {generation = ARGV[2], position = head.position + 1, n = 0, token = ARGV[2]}
local start = at.position
redis.call('HSET', HEAD, 'rewritten_at', whole(start))
redis.call('UNLINK', LOG)
redis.call('HDEL', HEAD, 'previous_cursor', 'previous', 'summary_cursor', 'summary')
lay_down(at, 4)
local removed = old.n - at.n
for _, entry in ipairs(later) do
  append(at, tonumber(string.match(entry[1], '%d+')) - removed, ARGV[2], entry[2][6])
end
local newest = whole(at.position)
redis.call('HSET', HEAD, 'cursor', spell(at), 'grown_at', newest, 'configured_at', newest)

for _, part in ipairs(fields_of('part:')) do
  local place = tonumber(redis.call('HGET', HEAD, 'place:' .. part))
  if place and place < start then redis.call('HDEL', HEAD, part, 'place:' .. part) end
end
for _, writer in ipairs(fields_of('writer:')) do
  local sequence, n = string.match(redis.call('HGET', HEAD, writer), '(%d+):(%d+)')
  redis.call('HSET', HEAD, writer, sequence .. ':' .. whole(math.max(n - removed, 0)))
end
keep_receipt(claim)
return 1
