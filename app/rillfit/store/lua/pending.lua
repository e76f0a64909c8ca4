-- Prepended to the scripts that touch the rows which wait for labels; store/pending.py has the plan.
--
-- PENDING is a capped hash of each id's row, which begins with a random stamp.
-- BLOCKS has the ids and rows of each block under its name, and under `prints_of` that name four
-- bytes for each row: a fingerprint of its id, or GONE once a label has taken it.
local PENDING, PENDING_AGES, BLOCKS, BLOCK_AGES = KEYS[5], KEYS[6], KEYS[7], KEYS[8]
local GONE = '\0\0\0\0'

local function prints_of(block)
  return block .. ':prints'
end

local function remove_block(block)
  redis.call('HDEL', BLOCKS, block, prints_of(block))
  redis.call('ZREM', BLOCK_AGES, block)
end

local function expire_blocks(seconds)
  for _, block in ipairs(redis.call('ZRANGE', BLOCK_AGES, '-inf', now() - seconds, 'BYSCORE')) do
    remove_block(block)
  end
end

-- The names of those that half of `cap` rows by id have overtaken, oldest first. They must be spilled
-- before the cap takes a later row of one of their ids, or its label would get the earlier.
local function overtaken_blocks(cap)
  local rank = -math.ceil(cap / 2)
  local time = redis.call('ZRANGE', PENDING_AGES, rank, rank, 'WITHSCORES')[2]
  return time and redis.call('ZRANGE', BLOCK_AGES, '-inf', '(' .. time, 'BYSCORE') or {}
end

-- `taken` is a `store.pending.Taken`. Adds to `lost` each id or block whose row is no longer the one
-- that was found, and gives the fingerprints that the blocks would be left with.
local function check_taken(taken, lost)
  for index, row in ipairs(call_with('HMGET', PENDING, taken.ids)) do
    local stamp = taken.stamps[index]
    if not row or string.sub(row, 1, #stamp) ~= stamp then lost[#lost + 1] = taken.ids[index] end
  end
  local left = {}
  for _, span in ipairs(taken.spans) do
    local block, start, stop = unpack(span)
    local prints = left[block] or redis.call('HGET', BLOCKS, prints_of(block))
    local before, after = #GONE * start, #GONE * stop
    if not prints or string.find(string.sub(prints, before + 1, after), GONE, 1, true) then
      lost[#lost + 1] = block
    else
      left[block] = string.sub(prints, 1, before) .. string.rep(GONE, stop - start) .. string.sub(prints, after + 1)
    end
  end
  return left
end

local function remove_taken(taken, left)
  capped_remove(PENDING, PENDING_AGES, taken.ids)
  for block, prints in pairs(left) do
    if prints == string.rep(GONE, #prints / #GONE) then
      remove_block(block)
    else
      redis.call('HSET', BLOCKS, prints_of(block), prints)
    end
  end
end
