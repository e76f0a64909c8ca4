-- Keep rows for late labels. ARGV: cap, seconds, and a MessagePack list of id, row, id, row...
if redis.call('HEXISTS', HEAD, 'cursor') == 0 then return 0 end
capped_put(KEYS[5], KEYS[6], cmsgpack.unpack(ARGV[3]), tonumber(ARGV[1]), tonumber(ARGV[2]))
return 1
