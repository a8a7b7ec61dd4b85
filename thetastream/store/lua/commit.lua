#!lua flags=allow-oom
-- The one commit: state, journal, model, results, rejections and trimming, together or not at all.
-- Scripts do not roll back, so every check comes before the first write.
local input, state, results, rejected, model, fault, journal = unpack(KEYS)
local owner, previous, commit = ARGV[1], ARGV[2], ARGV[3]

-- The fence. A commit that is sent again fails it too, as `previous` has then moved on.
local fence = redis.call('HMGET', state, 'owner', 'commit')
if fence[1] ~= owner or (fence[2] or '') ~= previous then
  return 0
end

for key, expected in pairs({[input] = 'stream', [results] = 'stream', [rejected] = 'stream',
                            [journal] = 'stream', [model] = 'string'}) do
  local found = redis.call('TYPE', key).ok
  if found ~= expected and found ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. key .. ' holds a ' .. found .. ', not a ' .. expected)
  end
end

-- Some servers limit a request's arguments, so the values come end to end, after their lengths.
-- A length of "-" stands for a large value, which has an argument to itself.
local lengths, packed, at, large = string.gmatch(ARGV[4], '%S+'), ARGV[5], 0, 5
local function value()
  local length = tonumber(lengths())
  if not length then
    large = large + 1
    return ARGV[large]
  end
  at = at + length
  return string.sub(packed, at - length + 1, at)
end

local snapshot, keep_from, results_cap, rejected_cap = value(), value(), value(), value()
if value() == '1' then
  redis.call('DEL', journal)
end
for _ = 1, tonumber(value()) do -- first, as Redis checks that these ids rise
  redis.call('XADD', journal, value(), 'record', value())
end
for _ = 1, tonumber(value()) do
  local name, part = value(), value()
  if part == '' then
    redis.call('HDEL', state, name)
  else
    redis.call('HSET', state, name, part)
  end
end
snapshot = snapshot .. redis.call('HGET', state, 'document_end')
for _ = 1, tonumber(value()) do
  local kind, described, reply = value(), value(), value()
  local json = string.sub(described == '' and snapshot or described, 1, -2) .. ',' .. string.sub(reply, 2)
  redis.call('XADD', results, 'MAXLEN', results_cap, '*', 'kind', kind, 'json', json)
end
for _ = 1, tonumber(value()) do
  redis.call('XADD', rejected, 'MAXLEN', '~', rejected_cap, '*', 'entry', value(), 'row', value(),
    'field', value(), 'reason', value(), 'value', value())
end
redis.call('HSET', state, 'commit', commit)
redis.call('HDEL', state, 'running', 'deaths', 'progress')
redis.call('SET', model, snapshot)
redis.call('DEL', fault)
if keep_from ~= '' then
  redis.call('XTRIM', input, 'MINID', keep_from)
  redis.call('XTRIM', journal, 'MINID', keep_from)
end
return 1
