-- The records after n ARGV[1] and position ARGV[2], up to the id ARGV[3] or the sample ARGV[4];
-- nil if they are damaged, and 0 if the log that had this id has been rewritten.
-- Parts are only named, eight at most: the caller fetches them faster with plain commands.
local current, rewritten = unpack(redis.call('HMGET', HEAD, 'cursor', 'rewritten_at'))
if not current then return {} end
if tonumber(string.match(ARGV[3], '%d+$')) < tonumber(rewritten or 0) then return 0 end
local at = {n = tonumber(ARGV[1]), position = tonumber(ARGV[2])}
return page(at, ARGV[3], parse(current), function(part) return part, PAGE_BYTES / 8 end, tonumber(ARGV[4]))
