#!lua flags=allow-oom
-- The one commit: state, journal, model, results, rejections and trimming, together or not at all.
-- Scripts do not roll back, so every check comes before the first write.
local input, state, results, rejected, model, fault, journal = unpack(KEYS)
local owner, previous, commit, results_cap, result_count = unpack(ARGV, 1, 5)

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

local function publish()
  for at = 6, 4 + 2 * result_count, 2 do
    redis.call('XADD', results, 'MAXLEN', results_cap, '*', 'kind', ARGV[at], 'json', ARGV[at + 1])
  end
end
if commit == previous then -- only progress: the state stands
  publish()
  redis.call('HSET', state, 'progress_at', redis.call('TIME')[1])
  return 1
end

local at = 6 + 2 * result_count
local snapshot, keep_from, rejected_cap, restarts_journal, records = unpack(ARGV, at, at + 4)
at = at + 5
if restarts_journal == '1' then
  redis.call('DEL', journal)
end
for _ = 1, tonumber(records) do -- first, as Redis checks that these ids rise
  redis.call('XADD', journal, ARGV[at], 'record', ARGV[at + 1])
  at = at + 2
end
publish()
local rejections = ARGV[at]
at = at + 1
for _ = 1, tonumber(rejections) do
  redis.call('XADD', rejected, 'MAXLEN', '~', rejected_cap, '*', 'entry', ARGV[at],
    'row', ARGV[at + 1], 'field', ARGV[at + 2], 'reason', ARGV[at + 3], 'value', ARGV[at + 4])
  at = at + 5
end
for i = at, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', state, ARGV[i])
  else
    redis.call('HSET', state, ARGV[i], ARGV[i + 1])
  end
end
redis.call('HSET', state, 'commit', commit)
redis.call('SET', model, snapshot)
redis.call('DEL', fault)
if keep_from ~= '' then
  redis.call('XTRIM', input, 'MINID', keep_from)
  redis.call('XTRIM', journal, 'MINID', keep_from)
end
return 1
