#!lua
-- Writes part of a backup to a temporary key, which expires if the restore is killed.
-- ARGV: a command; then, for each call of it, the number of arguments and the arguments.
local at = 2
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  local reply = redis.pcall(ARGV[1], KEYS[1], unpack(ARGV, at + 1, last))
  -- If this script is sent again, its entries are already there.
  if type(reply) == 'table' and reply.err and not string.find(reply.err, 'equal or smaller') then
    return reply
  end
  at = last + 1
end
redis.call('EXPIRE', KEYS[1], 86400)
