#!lua flags=no-writes
-- Whether a stream has an entry after this id, without the entry.
return #(redis.call('XREAD', 'COUNT', 1, 'STREAMS', KEYS[1], ARGV[1]) or {})
