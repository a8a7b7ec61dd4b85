#!lua flags=allow-oom
-- Returns a model's owner and last commit; then, if it has an input stream, its counters and ends.
-- Given a name, it also returns the stream's mark, and uses that name if there is none. The mark
-- is an unused consumer group: it vanishes with the stream, so it tells a re-created one apart.
local input, state = KEYS[1], KEYS[2]
local new_mark = ARGV[1]

local fence = redis.call('HMGET', state, 'owner', 'commit')
if redis.call('EXISTS', input) == 0 then
  return {fence[1], fence[2]}
end

local function by_name(pairs_in_a_row)
  local named = {}
  for i = 1, #pairs_in_a_row, 2 do
    named[pairs_in_a_row[i]] = pairs_in_a_row[i + 1]
  end
  return named
end

local mark = false
for _, group in ipairs(redis.call('XINFO', 'GROUPS', input)) do
  local name = by_name(group).name
  if string.sub(name, 1, 12) == 'thetastream:' then
    mark = name
  end
end
if new_mark and not mark then
  mark = 'thetastream:' .. new_mark
  redis.call('XGROUP', 'CREATE', input, mark, '0')
end

local info = by_name(redis.call('XINFO', 'STREAM', input))
local first, last = info['first-entry'] or {}, info['last-entry'] or {}
return {
  fence[1], fence[2], mark, info['entries-added'], info['length'],
  first[1] or '0-0', last[1] or '0-0', redis.call('HGET', state, 'consumed'),
}
