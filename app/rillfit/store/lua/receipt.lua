-- Keep the receipt of a write that had nothing else to store; 0 if there is one. ARGV: claim.
local claim, repeated = claim_of(ARGV[1])
if repeated then return 0 end
if redis.call('HEXISTS', HEAD, 'cursor') == 1 then keep_receipt(claim) end
return 1
