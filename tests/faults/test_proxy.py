"""The proxy's own limits and counters, which other tests and the benchmarks rely on."""

import socket
import time
from urllib.parse import urlsplit

import redis


def test_a_slow_link_holds_the_sender_back(site):
    port = urlsplit(site.proxy(bytes_per_second=2_000_000).url).port
    with socket.create_connection(("127.0.0.1", port)) as sender:
        started = time.monotonic()
        sender.sendall(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2000000\r\n%b\r\n" % bytes(2_000_000))
        assert time.monotonic() - started > 0.7
        assert sender.recv(5) == b"+OK\r\n"


def test_a_long_request_is_refused_in_its_turn_and_is_not_counted(site):
    proxy = site.proxy(most_arguments=4)
    with redis.Redis.from_url(proxy.url, protocol=2) as raw:
        raw.ping()
        before, pipeline = proxy.bytes, raw.pipeline(transaction=False)
        pipeline.rpush("k", 1, 2).rpush("k", 3, 4, 5).llen("k")
        pushed, refusal, length = pipeline.execute(raise_on_error=False)
    assert (pushed, type(refusal), length) == (2, redis.ResponseError, 2)
    assert (proxy.commands["RPUSH"], proxy.commands["LLEN"], proxy.bytes - before) == (1, 1, 57)
