-- Store the summary ARGV[2], as of the cursor ARGV[1], unless a later one is there.
local at, other = parse(ARGV[1]), redis.call('HGET', HEAD, 'summary_cursor')
if not head_after(at) then return 0 end
other = other and parse(other)
if other and other.generation == at.generation and other.position > at.position then return 0 end
write_even_if_full()
redis.call('HSET', HEAD, 'summary_cursor', ARGV[1], 'summary', ARGV[2])
return 1
