-- Store the summary ARGV[2], as of the cursor ARGV[1], unless a later one is there.
local stored = redis.call('HMGET', HEAD, 'cursor', 'format', 'summary_cursor')
if not stored[1] or refusal_of(stored[2]) then return 0 end
local at, head, other = parse(ARGV[1]), parse(stored[1]), stored[3] and parse(stored[3])
if at.generation ~= head.generation or not follows(at, head) then return 0 end
if other and other.generation == at.generation and other.position > at.position then return 0 end
write_even_if_full()
redis.call('HSET', HEAD, 'summary_cursor', ARGV[1], 'summary', ARGV[2])
return 1
