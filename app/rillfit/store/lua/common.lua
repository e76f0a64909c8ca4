-- Prepended to every script. Scripts do not roll back, so each checks before it writes.
--
-- A cursor is "generation:position:n:token": a life of the model, the count of its records
-- and of its samples, and the token of its last record. A record's id is "n-position", and
-- it holds the token of the one before it, so a rewound log cannot pass for the old one.
-- A large record is sent ahead as a part, a field of the head, and the log holds only its name.
local HEAD, LOG, RECEIPTS, RECEIPT_AGES = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local PAGE_BYTES = 1048576

-- Older formats are read as they are. Each write stamps this one, which keeps older workers out.
local FORMAT = '2'

local function refusal_of(format)
  return format and format ~= FORMAT and format ~= '1' and {'format', format, FORMAT}
end

local function whole(number)
  return string.format('%d', number)
end

local function parse(cursor)
  local generation, position, n, token = string.match(cursor, '^(.-):(%d+):(%d+):(.*)$')
  return {generation = generation, position = tonumber(position), n = tonumber(n), token = token}
end

local function spell(at)
  return at.generation .. ':' .. whole(at.position) .. ':' .. whole(at.n) .. ':' .. at.token
end

local function record_id(at)
  return whole(at.n) .. '-' .. whole(at.position)
end

local function now()
  return tonumber(redis.call('TIME')[1])
end

local function exact_time()
  local clock = redis.call('TIME')
  return clock[1] + clock[2] / 1e6
end

-- A full Redis refuses a script's first write unless that is a deletion, and no later one.
local function write_even_if_full()
  redis.call('HDEL', HEAD, '')
end

local function fields_of(prefix)
  local found = {}
  for _, field in ipairs(redis.call('HKEYS', HEAD)) do
    if string.sub(field, 1, #prefix) == prefix then found[#found + 1] = field end
  end
  return found
end

local function is_part(data)
  return string.sub(data, 1, 5) == 'part:'
end

-- Whether the log up to `head` goes on from `at` with nothing missing.
local function follows(at, head)
  if at.position >= head.position then
    return at.position == head.position and at.token == head.token
  end
  local next = redis.call('XRANGE', LOG, '(' .. record_id(at), '+', 'COUNT', 1)[1]
  return next and next[2][2] == at.token and tonumber(string.match(next[1], '%d+$')) == at.position + 1
end

-- About a megabyte of the records after `at`, as n, position, data...; `at` moves past them.
-- `fetch` gives the data of a part, and how many bytes to count it as. It stops at sample `enough`.
-- Gives false unless each record follows the one before it, and leads on towards `head`.
local function page(at, last, head, fetch, enough)
  local found, bytes, count, full = {}, 0, 1, false
  repeat
    local entries = redis.call('XRANGE', LOG, '(' .. record_id(at), last, 'COUNT', count)
    for _, entry in ipairs(entries) do
      local n, position = string.match(entry[1], '(%d+)-(%d+)')
      if at.token and (entry[2][2] ~= at.token or tonumber(position) ~= at.position + 1) then
        return false
      end
      at.n, at.position, at.token = tonumber(n), tonumber(position), entry[2][4]
      local data, size = entry[2][6], #entry[2][6]
      if is_part(data) then data, size = fetch(data) end
      if not data then return false end
      found[#found + 1], found[#found + 2], found[#found + 3] = at.n, at.position, data
      bytes = bytes + size + 200
      full = bytes >= PAGE_BYTES or enough and at.n >= enough
      if full then break end
    end
    local done = #entries < count
    count = math.min(count * 2, 16)
  until done or full
  return (#found == 0 or follows(at, head)) and found
end

local function append(at, n, token, data)
  at.n, at.position = n, at.position + 1
  redis.call('XADD', LOG, record_id(at), 'after', at.token, 'token', token, 'data', data)
  at.token = token
  if is_part(data) then redis.call('HSET', HEAD, 'place:' .. data, whole(at.position)) end
end

-- One command for each thousand items, as Lua can pass only so many; gives any lists, joined.
local function call_with(command, key, items)
  local found = {}
  for start = 1, #items, 1000 do
    local reply = redis.call(command, key, unpack(items, start, math.min(start + 999, #items)))
    for index = 1, type(reply) == 'table' and #reply or 0 do found[start - 1 + index] = reply[index] end
  end
  return found
end

-- A capped hash: `ages` orders its fields, and the oldest go when they expire or overflow.
local function capped_remove(hash, ages, fields)
  call_with('HDEL', hash, fields)
  call_with('ZREM', ages, fields)
end

-- `pairs` has field, value, field, value... and is used up. They date from `time`, or else now.
local function capped_put(hash, ages, pairs, cap, seconds, time)
  local score = string.format('%.6f', time or exact_time())
  call_with('HSET', hash, pairs)
  for index = 1, #pairs, 2 do pairs[index], pairs[index + 1] = score, pairs[index] end
  call_with('ZADD', ages, pairs)
  local expired = redis.call('ZCOUNT', ages, '-inf', now() - seconds)
  local surplus = math.min(math.max(redis.call('ZCARD', ages) - cap, expired), #pairs + 100)
  if surplus > 0 then capped_remove(hash, ages, redis.call('ZRANGE', ages, 0, surplus - 1)) end
end

local function receipt_of(key, seconds)
  local receipt = redis.call('HGET', RECEIPTS, key)
  return receipt and tonumber(redis.call('ZSCORE', RECEIPT_AGES, key)) >= now() - seconds and receipt
end

-- For a write other than an append: `packed` is '' or its key, digest, the receipts' bounds, and
-- what follows the digest in its receipt.
local function claim_of(packed)
  local claim = packed ~= '' and cmsgpack.unpack(packed)
  return claim, claim and receipt_of(claim[1], claim[4])
end

local function keep_receipt(claim)
  if claim then capped_put(RECEIPTS, RECEIPT_AGES, {claim[1], claim[2] .. claim[5]}, claim[3], claim[4]) end
end

-- The model's cursor, if this version may write to the model, and its log leads on from `at`.
local function head_after(at)
  local current, format = unpack(redis.call('HMGET', HEAD, 'cursor', 'format'))
  local head = current and not refusal_of(format) and parse(current)
  return head and head.generation == at.generation and follows(at, head) and head
end

-- Whether the call that starts this generation has been here before, and lost its reply.
local function has_begun(generation)
  local current = redis.call('HGET', HEAD, 'cursor')
  return current and parse(current).generation == generation
end
