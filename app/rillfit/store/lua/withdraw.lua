-- Remove rows that wait for labels. ARGV: their ids.
capped_remove(KEYS[5], KEYS[6], ARGV)
