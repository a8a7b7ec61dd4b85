#!lua flags=allow-oom
-- Says that the owner is still at work on a model, so that nobody insists on taking it.
-- ARGV: the owner and its last commit; the id of a command that it starts, or ""; any progress.
local state, results = KEYS[2], KEYS[3]
local fence = redis.call('HMGET', state, 'owner', 'commit', 'progress')
if fence[1] ~= ARGV[1] or (fence[2] or '') ~= ARGV[2] then
  return 0
end
redis.call('HSET', state, 'progress_at', redis.call('TIME')[1])
if ARGV[3] ~= '' then
  redis.call('HSET', state, 'running', ARGV[3])
end
if ARGV[4] then -- it takes the place of the last, so that a long run pushes nothing out
  local id = redis.call('XADD', results, 'MAXLEN', 1000, '*', 'kind', 'progress', 'json', ARGV[4])
  redis.pcall('XDEL', results, fence[3] or '0-1')
  redis.call('HSET', state, 'progress', id)
end
return 1
