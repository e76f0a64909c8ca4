-- Remove rows that wait for labels. ARGV: a MessagePack list of ids.
for _, id in ipairs(cmsgpack.unpack(ARGV[1])) do capped_remove(KEYS[5], KEYS[6], id) end
