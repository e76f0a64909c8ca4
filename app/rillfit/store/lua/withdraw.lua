-- Remove rows that are kept by id. ARGV: their ids.
capped_remove(PENDING, PENDING_AGES, ARGV)
