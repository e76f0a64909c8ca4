-- Make a state computed as of a cursor the model's snapshot, under a new generation.
-- ARGV: cursor, new generation, snapshot, the state to roll back to or '', and claim.
local current, format = unpack(redis.call('HMGET', HEAD, 'cursor', 'format'))
if not current or refusal_of(format) then return 0 end
local at, head = parse(ARGV[1]), parse(current)
if head.generation == ARGV[2] then return 1 end
if head.generation ~= at.generation or not follows(at, head) then return 0 end
local claim, repeated = claim_of(ARGV[5])
if repeated then return 0 end

at.generation, head.generation = ARGV[2], ARGV[2]
redis.call('HSET', HEAD, 'format', FORMAT, 'cursor', spell(head), 'snapshot_cursor', spell(at), 'snapshot', ARGV[3])
if ARGV[4] ~= '' then
  redis.call('HSET', HEAD, 'previous_cursor', spell(at), 'previous', ARGV[4])
else
  redis.call('HDEL', HEAD, 'previous_cursor', 'previous')
end
keep_receipt(claim)
return 1
