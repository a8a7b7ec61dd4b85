#!lua flags=no-writes
-- A model's document, stored state and that state's format, all of one version.
local stored = redis.call('HMGET', KEYS[2], 'state', 'format')
return {redis.call('GET', KEYS[5]), stored[1], stored[2]}
