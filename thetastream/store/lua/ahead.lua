#!lua flags=allow-oom
-- Writes a piece of a commit ahead of it, or with no piece deletes one. The owner's token changes
-- too, so that a commit cannot pass the fence on a server that has lost one of its pieces.
-- ARGV: the owner and its last commit; its next token; the piece's name; the piece.
local state = KEYS[2]
local fence = redis.call('HMGET', state, 'owner', 'commit')
if fence[1] ~= ARGV[1] or (fence[2] or '') ~= ARGV[2] then
  return 0
end
redis.call('HSET', state, 'owner', ARGV[3])
redis.call(ARGV[5] and 'HSET' or 'HDEL', state, unpack(ARGV, 4))
return 1
