-- Start a life of a model from a snapshot and the records that it retains.
-- ARGV: the cursor that it may replace ('' for none, '*' for any), generation, claim, then what
-- `lay_down` takes.
local current, format = unpack(redis.call('HMGET', HEAD, 'cursor', 'format'))
if refusal_of(format) then return refusal_of(format) end
if has_begun(ARGV[2]) then return 1 end
if current and ARGV[1] ~= '*' and ARGV[1] ~= current then return 0 end
local claim, repeated = claim_of(ARGV[3])
if repeated then return 0 end

-- Redis refuses a script's first write when it is full, unless that is a deletion.
redis.call('HSET', HEAD, 'format', FORMAT)
redis.call('UNLINK', HEAD, LOG)
-- With no model, the only receipts are of its deletion, which must not happen again.
for _, key in ipairs({RECEIPTS, RECEIPT_AGES}) do redis.call(current and 'UNLINK' or 'PERSIST', key) end
keep_receipt(claim)
local at = {generation = ARGV[2], position = 0, n = 0, token = ''}
lay_down(at, 4)
redis.call('HSET', HEAD, 'cursor', spell(at))
return 1
