"""A network between mrhost and a server of the tests, which can be slow or unreliable."""

import contextlib
import socket
import socketserver
import struct
import threading
from collections.abc import Callable, Iterator

from cluster.servers.process import LOOPBACK

# Given how many bytes a connection has answered, it may wait, and says whether to go on.
Judge = Callable[[int], bool]


def _copy(source: socket.socket, target: socket.socket, judge: Judge, piece: int = 1 << 16) -> None:
    passed = 0
    with contextlib.suppress(OSError):
        while (data := source.recv(piece)) and judge(passed):
            target.sendall(data)
            passed += len(data)
    # This wakes the other direction and sends nothing, so that closing sends a reset.
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RD)


@contextlib.contextmanager
def relay(port: int, judge: Judge, piece: int = 1 << 16) -> Iterator[str]:
    """The URL of a relay to an HTTP server on loopback, whose answers it passes on in pieces."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, port)) as server:
                requests = (self.request, server, lambda _: True)
                asking = threading.Thread(target=_copy, args=requests, daemon=True)
                asking.start()
                _copy(server, self.request, judge, piece)
                server.shutdown(socket.SHUT_RDWR)
                asking.join()
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.request.close()

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 128

    with Server((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


class Gate:
    """Holds answers back until `count` are held at once, or no more are asked for."""

    def __init__(self, count: int) -> None:
        self._count, self._changed, self._held, self.was_full = (
            count,
            threading.Condition(),
            0,
            False,
        )

    def __call__(self, _: int) -> bool:
        with self._changed:
            self._held += 1
            self.was_full |= self._held >= self._count
            self._changed.notify_all()
            while not self.was_full and self._changed.wait(2):
                pass
            self._held -= 1
        return True
