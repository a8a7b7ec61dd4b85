#!lua flags=allow-oom
-- Puts models on the list of all models, or takes them off it. ARGV: 1 or 0, and their names.
for i = 2, #ARGV do
  redis.call('ZADD', KEYS[1], ARGV[1], ARGV[i])
end
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, 0)
