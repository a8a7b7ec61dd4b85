#!lua flags=allow-oom
-- Puts staged keys in the place of a model's, all or none. Returns 0 if the model is in the way.
-- KEYS: a receipt; then each key of the model and its staged twin, with the input first.
-- ARGV: "1" to replace; the input's mark, last id, length and entries-added; the staged keys' count.
local receipt, staged_input = KEYS[1], KEYS[3]
local replaces, mark, last_id, length, added, expected = unpack(ARGV)

if redis.call('EXISTS', receipt) == 1 then -- this script was sent again
  return 1
end
local staged, present = 0, 0
for i = 2, #KEYS, 2 do
  present = present + redis.call('EXISTS', KEYS[i])
  staged = staged + redis.call('EXISTS', KEYS[i + 1])
end
if present > 0 and replaces ~= '1' then
  return 0
end
if staged ~= tonumber(expected) or redis.call('XLEN', staged_input) ~= tonumber(length) then
  return redis.error_reply('ERR part of the copy was lost on the way; restore it again')
end

if mark ~= '' then
  redis.call('XGROUP', 'CREATE', staged_input, mark, '0', 'MKSTREAM')
end
if redis.call('EXISTS', staged_input) == 1 then
  redis.call('XSETID', staged_input, last_id, 'ENTRIESADDED', added)
end
for i = 2, #KEYS, 2 do
  redis.call('UNLINK', KEYS[i])
  if redis.call('EXISTS', KEYS[i + 1]) == 1 then
    redis.call('RENAME', KEYS[i + 1], KEYS[i])
    redis.call('PERSIST', KEYS[i])
  end
end
redis.call('SET', receipt, 1, 'EX', 600)
return 1
