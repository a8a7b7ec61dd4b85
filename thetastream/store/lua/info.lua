#!lua flags=allow-oom
-- Returns a model's owner and last commit; then, if it has an input stream, its counters, and the
-- other consumer group that is furthest behind.
-- Given a name, it also returns the stream's mark, and uses that name if there is none. The mark
-- is an unused consumer group: it vanishes with the stream, so it tells a re-created one apart.
local input, state = KEYS[1], KEYS[2]
local new_mark = ARGV[1]

-- XINFO STREAM copies the first and last entries whole. The lag of a group that stands past every
-- id, and has read nothing, is the count of entries ever added, and costs nothing.
local counter, end_of_ids = 'thetastream-counter', '18446744073709551615-0'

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

local function is_before(id, other)
  local ms, sequence = string.match(id, '(%d+)-(%d+)')
  local other_ms, other_sequence = string.match(other, '(%d+)-(%d+)')
  return ms + 0 < other_ms + 0 or (ms == other_ms and sequence + 0 < other_sequence + 0)
end

-- A group is done with what it has read, up to just before any that it has not acknowledged.
local function done_to(group)
  local first = group.pending > 0 and redis.pcall('XPENDING', input, group.name)[2]
  local ms = string.match(first or '', '%d+')
  if not ms then
    return group['last-delivered-id']
  end
  return string.format('%.0f-0', math.max(ms - 1, 0))
end

local mark, slowest, needed_after, counting = false, false, false, false
local function note_groups()
  for _, fields in ipairs(redis.call('XINFO', 'GROUPS', input)) do
    local group = by_name(fields)
    if string.sub(group.name, 1, 12) == 'thetastream:' then
      mark = group.name
    elseif group.name == counter then
      counting = group
    elseif not slowest or is_before(done_to(group), needed_after) then
      slowest, needed_after = group.name, done_to(group)
    end
  end
end
note_groups()
if new_mark and not mark then
  mark = 'thetastream:' .. new_mark
  redis.call('XGROUP', 'CREATE', input, mark, '0')
end
if new_mark and not counting then
  redis.call('XGROUP', 'CREATE', input, counter, end_of_ids, 'ENTRIESREAD', 0)
  note_groups()
end

local consumed = tonumber(redis.call('HGET', state, 'consumed') or 0)
local added = counting and counting['entries-read'] == 0 and counting.lag
local length, first_id = tonumber(redis.pcall('XLEN', input)), ''
if length and not mark and consumed == 0 then -- no worker has seen it, so all of it is to be read
  added = length
elseif not (added and length) or length == 0 or added - length > consumed then
  local info = by_name(redis.call('XINFO', 'STREAM', input))
  added, length, first_id = info['entries-added'], info['length'], (info['first-entry'] or {''})[1]
end
return {fence[1], fence[2], mark, added, length, consumed, first_id, slowest, needed_after}
