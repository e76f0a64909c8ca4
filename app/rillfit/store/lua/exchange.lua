-- Append records, if any, and return those that the caller has missed.
-- ARGV: cursor, then either the cursor to catch up to, if not the newest, or to append:
-- writer, sequence, terms, and each record's count and data.
-- Replies 1 for "done, and nothing missed"; else status, cursor, snapshot, records, detail.
local MOST_WRITERS, TURN_SECONDS = 256, 2

local cursor, writer = ARGV[1], ARGV[3] and 'writer:' .. ARGV[2]
local stored = redis.call('HMGET', HEAD, 'cursor', 'format', writer or '', 'turn')
if refusal_of(stored[2]) then return refusal_of(stored[2]) end
if not stored[1] then return {'missing'} end
if stored[1] == cursor and not writer then return 1 end

local function fetch(part)
  local data = redis.call('HGET', HEAD, part)
  return data, data and #data
end

local head = parse(stored[1])
local at, goal, snapshot, missed = head, head, '', {}
if stored[1] ~= cursor then
  local saved = parse(redis.call('HGET', HEAD, 'snapshot_cursor'))
  local asked = #ARGV == 2 and parse(ARGV[2])
  if asked and asked.generation == head.generation then
    goal = (asked.position <= saved.position or follows(asked, head)) and asked or head
  end
  at = cursor ~= '' and parse(cursor)
  local valid = at and at.generation == head.generation and follows(at, head)
  missed = valid and page(at, record_id(goal), head, fetch)
  if not missed or at.position < saved.position then
    at, snapshot = saved, redis.call('HGET', HEAD, 'snapshot')
    missed = follows(at, head) and page(at, record_id(goal), head, fetch)
    if not missed then return {'damaged'} end
  end
end
local behind = at.position < goal.position
if behind and #missed == 0 then return {'damaged'} end

local function reply(status, detail)
  return {status, spell(at), snapshot, missed, detail}
end
if not writer then return reply(behind and 'behind' or 'done', spell(goal)) end

-- A client may send a call again after losing the reply.
local sequence, last_n = string.match(stored[3] or '', '(%d+):(%d+)')
if sequence and tonumber(sequence) >= tonumber(ARGV[3]) then return reply('resent', tonumber(last_n)) end

-- Records were vetted against the caller's settings, growth against its columns too, and a change
-- of settings against all its samples. A caller that keeps losing gets the next turn.
local terms = ARGV[4] ~= '' and cmsgpack.unpack(ARGV[4]) or {}
local holder, deadline = string.match(stored[4] or '', '(.*):(%d+)')
local waits = holder and holder ~= writer and tonumber(deadline) > now()
local function since(field)
  return tonumber(redis.call('HGET', HEAD, field) or 0) > parse(cursor).position
end
if behind or snapshot ~= ''
  or #missed > 0 and (terms.configures or since('configured_at') or terms.grows and since('grown_at'))
then
  if terms.wants_turn and not waits then
    redis.call('HSET', HEAD, 'turn', writer .. ':' .. whole(now() + TURN_SECONDS))
  end
  return reply(behind and 'behind' or 'outdated', spell(goal))
end
if waits then return reply('wait') end
if holder then redis.call('HDEL', HEAD, 'turn') end

if terms.claims then
  local repeated = {}
  for index, claim in ipairs(terms.claims) do
    repeated[index] = receipt_of(claim[1], terms.claim_seconds) or ''
    repeated.any = repeated.any or repeated[index] ~= ''
  end
  if repeated.any then return reply('repeated', repeated) end
end

local lost = {}
local left = terms.labels and check_taken(terms.labels, lost)
for index = 6, #ARGV, 2 do
  local data = ARGV[index]
  if is_part(data) and redis.call('HEXISTS', HEAD, data) == 0 then lost[#lost + 1] = data end
end
if #lost > 0 then return reply('lost', lost) end

if terms.frees then write_even_if_full() end
local first = head.n
for index = 5, #ARGV, 2 do
  append(head, head.n + tonumber(ARGV[index]), ARGV[2] .. ARGV[3], ARGV[index + 1])
end
redis.call('HSET', HEAD, 'format', FORMAT, 'cursor', spell(head), writer, ARGV[3] .. ':' .. whole(head.n))
if terms.grows then redis.call('HSET', HEAD, 'grown_at', whole(head.position)) end
if terms.configures then redis.call('HSET', HEAD, 'configured_at', whole(head.position)) end

if terms.claims then
  local receipts = {}
  for _, claim in ipairs(terms.claims) do
    local receipt = claim[2] .. ':' .. whole(first + claim[3]) .. claim[4]
    receipts[#receipts + 1], receipts[#receipts + 2] = claim[1], receipt
  end
  capped_put(RECEIPTS, RECEIPT_AGES, receipts, terms.claim_cap, terms.claim_seconds)
end
if terms.labels then remove_taken(terms.labels, left) end
if not sequence and #fields_of('writer:') > MOST_WRITERS then
  local idlest, least = writer, math.huge
  for _, field in ipairs(fields_of('writer:')) do
    local n = tonumber(string.match(redis.call('HGET', HEAD, field), '%d+$'))
    if n < least then idlest, least = field, n end
  end
  redis.call('HDEL', HEAD, idlest)
end

if #missed == 0 then return 1 end
at = head
return reply('done')
