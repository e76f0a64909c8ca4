-- The records after n ARGV[1] and position ARGV[2], up to the id ARGV[3].
return page({n = tonumber(ARGV[1]), position = tonumber(ARGV[2])}, ARGV[3])
