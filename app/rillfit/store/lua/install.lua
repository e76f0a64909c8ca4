-- Make a state computed as of a cursor the model's snapshot, under a new generation.
-- ARGV: cursor, new generation, snapshot, whether no record may have come since, what to do
-- with the state to roll back to ('keep', 'drop' or 'set'), and that state.
local current = redis.call('HGET', HEAD, 'cursor')
if not current then return 0 end
local at, head = parse(ARGV[1]), parse(current)
if head.generation == ARGV[2] then return 1 end
if head.generation ~= at.generation or not follows(at, head) then return 0 end
if ARGV[4] == '1' and at.position ~= head.position then return 0 end

at.generation, head.generation = ARGV[2], ARGV[2]
redis.call('HSET', HEAD, 'cursor', spell(head), 'snapshot_cursor', spell(at), 'snapshot', ARGV[3])
if ARGV[5] == 'set' then
  redis.call('HSET', HEAD, 'previous_cursor', spell(at), 'previous', ARGV[6])
elseif ARGV[5] == 'drop' then
  redis.call('HDEL', HEAD, 'previous_cursor', 'previous')
end
return 1
