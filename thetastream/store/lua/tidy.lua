#!lua flags=allow-oom
-- Of the results that are no longer news, keeps only the last few of each kind.
-- ARGV: the milliseconds for which one is news; how many to keep.
local results, kept = KEYS[3], tonumber(ARGV[2])
local before = string.format('%.0f', redis.call('TIME')[1] * 1000 - ARGV[1])
local by_kind = {}
for _, entry in ipairs(redis.call('XRANGE', results, '-', before)) do
  local ids = by_kind[entry[2][2]] or {}
  by_kind[entry[2][2]], ids[#ids + 1] = ids, entry[1]
end
for kind, ids in pairs(by_kind) do
  local excess = #ids - (kind == 'progress' and 1 or kept)
  if excess > 0 then
    redis.pcall('XDEL', results, unpack(ids, 1, excess))
  end
end
