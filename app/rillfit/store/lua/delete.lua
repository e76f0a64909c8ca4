-- Remove every key of a model, unless it is stored in a newer format.
return refusal_of(redis.call('HGET', HEAD, 'format')) or redis.call('UNLINK', unpack(KEYS))
