-- The records after n ARGV[1] and position ARGV[2], up to the id ARGV[3]; nil if they are damaged.
-- Parts are only named, eight at most: the caller fetches them faster with plain commands.
local current = redis.call('HGET', HEAD, 'cursor')
if not current then return {} end
local at = {n = tonumber(ARGV[1]), position = tonumber(ARGV[2])}
return page(at, ARGV[3], parse(current), function(part) return part, PAGE_BYTES / 8 end)
