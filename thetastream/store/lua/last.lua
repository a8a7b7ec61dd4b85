#!lua flags=no-writes
-- The id of a stream's last entry, without the entry.
return (redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1] or {'0-0'})[1]
