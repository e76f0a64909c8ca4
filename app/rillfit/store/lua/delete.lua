-- Remove every key of a model, unless it is stored in a newer format. ARGV: claim.
-- Its receipt stays until it expires, so that a repeat spares a new model of the same name.
local refusal = refusal_of(redis.call('HGET', HEAD, 'format'))
local claim, repeated = claim_of(ARGV[1])
if refusal or repeated then return refusal or 0 end
if redis.call('HEXISTS', HEAD, 'cursor') == 0 then claim = false end
redis.call('UNLINK', unpack(KEYS))
keep_receipt(claim)
for _, key in ipairs(claim and {RECEIPTS, RECEIPT_AGES} or {}) do redis.call('EXPIRE', key, claim[4]) end
return 1
