#!lua flags=no-writes
-- A stream's latest entries, newest first: COUNT alone does not bound bytes. ARGV: the last id
-- wanted, and the entries and bytes at which to stop.
local last, most_entries, most_bytes = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local entries, bytes = {}, 0
while #entries < most_entries and bytes < most_bytes do
  local entry = redis.call('XREVRANGE', KEYS[1], last, '-', 'COUNT', 1)[1]
  if not entry then
    break
  end
  entries[#entries + 1], last = entry, '(' .. entry[1]
  for _, text in ipairs(entry[2]) do
    bytes = bytes + #text
  end
end
return entries
