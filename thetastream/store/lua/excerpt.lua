#!lua flags=no-writes
-- A stream's next few megabytes: COUNT alone does not bound bytes. ARGV: the id after which to
-- start, and the last id wanted.
local after, last = ARGV[1], ARGV[2]
local entries, bytes = {}, 0
while bytes < 4194304 and #entries < 2000 and after ~= last do
  local more = redis.call('XRANGE', KEYS[1], '(' .. after, last, 'COUNT', 4)
  if #more == 0 then
    break
  end
  for _, entry in ipairs(more) do
    entries[#entries + 1], after = entry, entry[1]
    for _, text in ipairs(entry[2]) do
      bytes = bytes + #text
    end
  end
end
return entries
