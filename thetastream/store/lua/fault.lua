#!lua flags=allow-oom
-- Says why a model is held up, even on a full server, unless the model has just been deleted.
-- ARGV: the message, and the seconds for which it stands.
local input, fault = KEYS[1], KEYS[6]
if redis.call('EXISTS', input) == 1 then
  redis.call('SET', fault, ARGV[1], 'EX', ARGV[2])
end
