-- Keep a block's rows by id instead, but for those whose ids have newer ones. Replies 0 if its
-- fingerprints have changed. ARGV: cap, seconds, block, fingerprints, then id, row, id, row...
local block = ARGV[3]
if redis.call('HGET', BLOCKS, prints_of(block)) ~= ARGV[4] then return 0 end
local time, rows = tonumber(redis.call('ZSCORE', BLOCK_AGES, block)), {}
for index = 5, #ARGV, 2 do
  if tonumber(redis.call('ZSCORE', PENDING_AGES, ARGV[index]) or 0) < time then
    rows[#rows + 1], rows[#rows + 2] = ARGV[index], ARGV[index + 1]
  end
end
remove_block(block)  -- first, so that an erasure works in a full Redis
capped_put(PENDING, PENDING_AGES, rows, tonumber(ARGV[1]), tonumber(ARGV[2]), time)
return 1
