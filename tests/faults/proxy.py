"""A TCP proxy on loopback that does to connections what a bad network does."""

import io
import math
import socket
import threading
import time
from collections import Counter
from contextlib import suppress

COMMIT = b"'commit', commit"  # scripts are sent whole, so this marks a worker's commit
PUSH = b"\r\nXADD\r\n"
# No such command. The server's own error comes in its turn, and aborts any transaction.
_REFUSED = b"*1\r\n$18\r\ntoo-many-arguments\r\n"
_PIECE_BYTES = 8192


class Trap:
    """Catches the next request that holds `marker`. A trap that is not open holds it back."""

    def __init__(self, marker, cuts):
        self.marker, self.cuts = marker, cuts
        self.sprung, self.opened, self.answered = (threading.Event() for _ in range(3))


class _Paced(io.RawIOBase):
    """Reads a socket a piece at a time, and calls `pace` with the size of each."""

    def __init__(self, source, pace):
        self._source, self._pace = source, pace

    def readable(self):
        return True

    def readinto(self, buffer):
        self._pace(size := self._source.recv_into(buffer[:_PIECE_BYTES]))
        return size


class Proxy:
    """`bytes_per_second` is towards the server only, and all connections share it."""

    def __init__(self, server_port, bytes_per_second=None, most_arguments=math.inf):
        self._server_port, self._most_arguments = server_port, most_arguments
        self._bytes_per_second, self._link_free_at = bytes_per_second, 0.0
        self._listener = socket.create_server(("127.0.0.1", 0))
        if bytes_per_second:  # or loopback's buffers would take megabytes off the sender at once
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2 * _PIECE_BYTES)
            self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = 0  # how many were ever attempted
        self.bytes, self.commands = 0, Counter()  # of the requests that were let through
        self._clients, self._traps, self._lock = set(), [], threading.Lock()
        _in_background(self._accept)

    def cut(self):
        """Drop every open connection."""
        _hang_up(*self._clients.copy())

    def lose_reply(self, marker):
        """The request is carried out, but its sender sees only a dropped connection."""
        trap = Trap(marker, cuts=True)
        trap.opened.set()
        return self._set(trap)

    def delay(self, marker):
        """The sender's connection drops, and the request arrives once the trap is opened."""
        return self._set(Trap(marker, cuts=True))

    def hold(self, marker):
        """The request waits until the trap is opened, and is then answered as usual."""
        return self._set(Trap(marker, cuts=False))

    def disarm(self, trap):
        with self._lock, suppress(ValueError):
            self._traps.remove(trap)

    def close(self):
        _hang_up(self._listener)
        self._listener.close()
        self.cut()

    def _set(self, trap):
        with self._lock:
            self._traps.append(trap)
        return trap

    def _trap_for(self, request):
        with self._lock:
            for trap in self._traps:
                if trap.marker in request:
                    self._traps.remove(trap)
                    return trap
        return None

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                _in_background(self._serve, client)

    def _serve(self, client):
        self._clients.add(client)
        with client, suppress(OSError), self._dial() as server:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _in_background(_copy, server, client)
            try:
                self._forward(client, server)
            finally:
                _hang_up(client, server)
        self._clients.discard(client)

    def _dial(self):
        server = socket.create_connection(("127.0.0.1", self._server_port))
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return server

    def _forward(self, client, server):
        raw = _Paced(client, self._pace) if self._bytes_per_second else client.makefile("rb", 0)
        with io.BufferedReader(raw) as incoming:
            while parts := _read_request(incoming):
                if int(parts[0][1:]) > self._most_arguments:
                    server.sendall(_REFUSED)
                    continue
                request = b"".join(parts)
                with self._lock:
                    self.bytes += len(request)
                    self.commands[parts[2].strip().decode().upper()] += 1
                if trap := self._trap_for(request):
                    self._spring(trap, request, client)
                else:
                    server.sendall(request)

    def _pace(self, size):
        with self._lock:
            now = time.monotonic()
            self._link_free_at = max(self._link_free_at, now) + size / self._bytes_per_second
            pause = self._link_free_at - now
        time.sleep(pause)

    def _spring(self, trap, request, client):
        trap.sprung.set()
        if trap.cuts and not trap.opened.is_set():
            _hang_up(client)
        trap.opened.wait(60)
        try:
            with self._dial() as server:
                server.sendall(request)
                reply = server.recv(2**16)
        finally:
            trap.answered.set()
        if trap.cuts:
            raise ConnectionAbortedError
        client.sendall(reply)


def _read_request(incoming):
    """The lines of one whole command, an array of strings; none if the connection has ended."""
    parts = [incoming.readline()]
    with suppress(ValueError):
        for _ in range(int(parts[0][1:])):
            parts.append(incoming.readline())
            parts.append(incoming.read(int(parts[-1][1:]) + 2))
        return parts
    return []


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(2**18):
            sink.sendall(data)
    _hang_up(sink)


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
