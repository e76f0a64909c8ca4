-- Keep blocks of rows for late labels. Replies with the blocks to spill, or nil if there is no model.
-- ARGV: cap, seconds, the most blocks, then each block's name, fingerprints and contents.
if redis.call('HEXISTS', HEAD, 'cursor') == 0 then return false end
local time = exact_time()
for index = 4, #ARGV, 3 do
  local block = ARGV[index]
  redis.call('HSET', BLOCKS, prints_of(block), ARGV[index + 1], block, ARGV[index + 2])
  redis.call('ZADD', BLOCK_AGES, time, block)
end
expire_blocks(ARGV[2])
local surplus, overtaken = redis.call('ZRANGE', BLOCK_AGES, 0, -1 - ARGV[3]), overtaken_blocks(ARGV[1])
return #surplus > #overtaken and surplus or overtaken
