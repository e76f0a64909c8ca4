-- Try each command that the service sends, on KEYS[1], and leave nothing behind.
-- Replies with those that failed. It begins with a deletion, so that a full Redis passes.
local key, failed = KEYS[1], {}
redis.call('UNLINK', key)
for _, command in ipairs({
  {'TIME'},
  {'HSET', key, 'a', 1}, {'HGET', key, 'a'}, {'HMGET', key, 'a'}, {'HEXISTS', key, 'a'},
  {'HSTRLEN', key, 'a'}, {'HKEYS', key}, {'EXPIRE', key, 1}, {'PERSIST', key},
  {'HDEL', key, 'a'}, {'UNLINK', key},
  {'ZADD', key, 0, 'a'}, {'ZSCORE', key, 'a'}, {'ZCARD', key}, {'ZCOUNT', key, 0, 0},
  {'ZRANGE', key, 0, 0}, {'ZREM', key, 'a'}, {'UNLINK', key},
  {'XADD', key, '1-1', 'a', 1}, {'XRANGE', key, '(0-1', '+'}, {'XTRIM', key, 'MINID', 2},
  {'UNLINK', key},
}) do
  local reply = redis.pcall(unpack(command))
  if type(reply) == 'table' and reply.err then failed[#failed + 1] = command[1] end
end
return failed
