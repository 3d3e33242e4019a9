"""HTTP by hand, for what a well-behaved client cannot send."""

import http.client
import select
import socket
import ssl
from pathlib import Path
from typing import Self


class Wire:
    """One connection to a loopback port; with `authority`, over TLS that trusts it."""

    def __init__(self, port: int, authority: Path | None = None) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        if authority:
            context = ssl.create_default_context(cafile=authority)
            self.socket = context.wrap_socket(self.socket, server_hostname="127.0.0.1")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def send_head(self, line: str, *headers: str) -> None:
        """`line` is the method and target. Each character is sent as one byte."""
        self.send(
            "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, "\r\n"]).encode("latin1")
        )

    def start_upload(self, path: str, size: int) -> None:
        """Returns once the server has the request in hand, and is waiting for its body."""
        self.send_head(f"POST {path}", f"Content-Length: {size}", "Expect: 100-continue")
        assert self.socket.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"

    def stop_sending(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)

    def response(self, method: str = "GET") -> tuple[http.client.HTTPResponse, bytes]:
        response = http.client.HTTPResponse(self.socket, method=method)
        response.begin()
        return response, response.read()

    def has_news(self, timeout: float = 0) -> bool:
        """Whether the server has sent something, or hung up."""
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return bool(poller.poll(timeout * 1000))

    def is_closed(self) -> bool:
        """Waits for the server's next move, and tells whether it was to hang up."""
        try:
            return self.socket.recv(1) == b""
        except ConnectionResetError:
            return True
