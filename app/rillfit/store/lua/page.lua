-- The records after n ARGV[1] and position ARGV[2], up to the id ARGV[3].
-- Parts are only named, eight at most: the caller fetches them faster with plain commands.
local at = {n = tonumber(ARGV[1]), position = tonumber(ARGV[2])}
return page(at, ARGV[3], function(part) return part, PAGE_BYTES / 8 end)
