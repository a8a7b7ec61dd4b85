#!lua flags=no-writes
-- A model's document; then the names and values of its state's main parts, all of one version.
local found = {redis.call('GET', KEYS[5])}
for name in string.gmatch('state format ' .. (redis.call('HGET', KEYS[2], 'index') or ''), '%S+') do
  found[#found + 1] = name
  found[#found + 1] = redis.call('HGET', KEYS[2], name)
end
return found
