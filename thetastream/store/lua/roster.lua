#!lua flags=allow-oom
-- Returns the live workers. ARGV, if given: a worker, and the milliseconds to renew its lease for.
-- All times are the server's, so workers' clocks need not agree.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if ARGV[1] then
  redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
end
return redis.call('ZRANGEBYSCORE', KEYS[1], now + 1, '+inf')
