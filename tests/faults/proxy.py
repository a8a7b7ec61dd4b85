"""A TCP proxy on loopback that does to connections what a bad network does."""

import socket
import threading
from contextlib import suppress

COMMIT = b"The one commit"  # scripts are sent whole, so this marks a worker's commit
PUSH = b"\r\nXADD\r\n"


class Trap:
    """Catches the next request that holds `marker`. A trap that is not open holds it back."""

    def __init__(self, marker, cuts):
        self.marker, self.cuts = marker, cuts
        self.sprung, self.opened, self.answered = (threading.Event() for _ in range(3))


class Proxy:
    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = 0  # how many were ever attempted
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
        with client.makefile("rb") as incoming:
            while request := _read_request(incoming):
                if trap := self._trap_for(request):
                    self._spring(trap, request, client)
                else:
                    server.sendall(request)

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
    """One whole command, an array of strings; nothing if the connection has ended."""
    parts = [incoming.readline()]
    with suppress(ValueError):
        for _ in range(int(parts[0][1:])):
            parts.append(incoming.readline())
            parts.append(incoming.read(int(parts[-1][1:]) + 2))
        return b"".join(parts)
    return b""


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
