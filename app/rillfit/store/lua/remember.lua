-- Keep rows for late labels. ARGV: cap, seconds, then id, row, id, row...
if redis.call('HEXISTS', HEAD, 'cursor') == 0 then return 0 end
capped_put(KEYS[5], KEYS[6], ARGV, tonumber(ARGV[1]), tonumber(ARGV[2]), 3)
return 1
