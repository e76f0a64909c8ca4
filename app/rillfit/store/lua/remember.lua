-- Keep rows for late labels; 0 if there is no model. ARGV: cap, seconds, then id, row, id, row...
if redis.call('HEXISTS', HEAD, 'cursor') == 0 then return 0 end
capped_put(PENDING, PENDING_AGES, {unpack(ARGV, 3)}, tonumber(ARGV[1]), tonumber(ARGV[2]))
expire_blocks(ARGV[2])
return 1
