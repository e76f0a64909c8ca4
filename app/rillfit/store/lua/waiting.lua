-- Where these ids may have rows. Replies with id, row and time of each that has one of its own; and
-- with name, fingerprints and time of every block, oldest first.
-- ARGV: the seconds that a row waits, and the ids as MessagePack.
local oldest, rows, blocks = now() - ARGV[1], {}, {}
local ids = redis.call('ZCARD', PENDING_AGES) > 0 and cmsgpack.unpack(ARGV[2]) or {}
for index, row in ipairs(call_with('HMGET', PENDING, ids)) do
  local time = row and redis.call('ZSCORE', PENDING_AGES, ids[index])
  if time and tonumber(time) >= oldest then rows[#rows + 1] = {ids[index], row, time} end
end
local ages = redis.call('ZRANGE', BLOCK_AGES, oldest, '+inf', 'BYSCORE', 'WITHSCORES')
for index = 1, #ages, 2 do
  blocks[#blocks + 1] = {ages[index], redis.call('HGET', BLOCKS, prints_of(ages[index])), ages[index + 1]}
end
return {rows, blocks}
