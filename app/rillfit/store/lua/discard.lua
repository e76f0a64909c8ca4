-- Remove those of the parts in ARGV that never reached the log.
for _, part in ipairs(ARGV) do
  if redis.call('HEXISTS', HEAD, 'place:' .. part) == 0 then redis.call('HDEL', HEAD, part) end
end
