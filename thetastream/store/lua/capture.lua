#!lua flags=no-writes
-- Each key's type and content, at one moment. Of a stream, only its first and last id.
local captured = {}
for i, key in ipairs(KEYS) do
  local kind, content = redis.call('TYPE', key).ok, {}
  if kind == 'string' then
    content = {redis.call('GET', key)}
  elseif kind == 'hash' then
    content = redis.call('HGETALL', key)
  elseif kind == 'zset' then
    content = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')
  elseif kind == 'stream' then
    local first = redis.call('XRANGE', key, '-', '+', 'COUNT', 1)[1]
    content = first and {first[1], redis.call('XREVRANGE', key, '+', '-', 'COUNT', 1)[1][1]} or {}
  elseif kind ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. key .. ' holds a ' .. kind)
  end
  captured[i] = {kind, content}
end
return captured
