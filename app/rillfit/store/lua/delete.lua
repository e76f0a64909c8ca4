-- Remove every key of a model, unless it is stored in another format than ARGV[1].
local format = redis.call('HGET', HEAD, 'format')
if format and format ~= ARGV[1] then return {'format', format} end
return redis.call('UNLINK', unpack(KEYS))
