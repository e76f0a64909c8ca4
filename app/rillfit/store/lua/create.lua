-- Start a life of a model from a snapshot and the records that it retains.
-- ARGV: the cursor that it may replace ('' for none, '*' for any), format, generation, n,
-- snapshot, then each record's n and data.
local current, format = unpack(redis.call('HMGET', HEAD, 'cursor', 'format'))
if format and format ~= ARGV[2] then return {'format', format} end
if current and parse(current).generation == ARGV[3] then return 1 end
if current and ARGV[1] ~= '*' and ARGV[1] ~= current then return 0 end

-- Redis refuses a script's first write when it is full, unless that is a deletion.
redis.call('HSET', HEAD, 'format', ARGV[2])
redis.call('UNLINK', HEAD, LOG, KEYS[3], KEYS[4])
local at = {generation = ARGV[3], position = 0, n = 0, token = ''}
for index = 6, #ARGV, 2 do
  append(at, tonumber(ARGV[index]), ARGV[3], ARGV[index + 1])
end
at.n = tonumber(ARGV[4])
redis.call('HSET', HEAD, 'format', ARGV[2], 'cursor', spell(at), 'snapshot_cursor', spell(at), 'snapshot', ARGV[5])
return 1
