"""A loopback relay to the store, which can hold an engine still in the middle of a statement."""

import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self
from urllib.parse import urlsplit


class _Relay(socketserver.BaseRequestHandler):
    server: "Valve"

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(self.server.store) as store:
            other_end = {self.request: store, store: self.request}
            for end in other_end:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while True:
                for end in select.select(list(other_end), [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    if end is self.request and b".parquet HTTP/" in data:
                        self.server.pass_data_file()
                    other_end[end].sendall(data)


class Valve(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, endpoint: str):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.endpoint = endpoint
        self.store = ("127.0.0.1", urlsplit(endpoint).port or 80)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.is_holding = threading.Event()
        self._is_open = threading.Event()
        self._is_open.set()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def pass_data_file(self) -> None:
        if not self._is_open.is_set():
            self.is_holding.set()
            self._is_open.wait()

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Requests for data files wait until the block ends. The first sets `is_holding`."""
        self.is_holding.clear()
        self._is_open.clear()
        try:
            yield
        finally:
            self._is_open.set()
