-- Keep rows for late labels. Replies with the blocks to spill, or nil if there is no model.
-- ARGV: cap, seconds, then id, row, id, row...
if redis.call('HEXISTS', HEAD, 'cursor') == 0 then return false end
capped_put(PENDING, PENDING_AGES, {unpack(ARGV, 3)}, tonumber(ARGV[1]), tonumber(ARGV[2]))
expire_blocks(ARGV[2])
return overtaken_blocks(ARGV[1])
