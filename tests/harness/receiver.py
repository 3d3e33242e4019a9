"""A receiver of webhooks, on loopback."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from harness.processes import wait_until


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes
    status: int

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class Receiver:
    """It answers with `status` and `headers`, and only while `is_answering` is set."""

    def __init__(self) -> None:
        self.status = 200
        self.headers: dict[str, str] = {}
        self.is_answering = threading.Event()
        self.is_answering.set()
        self.received: list[Received] = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = receiver.judge(self.path, self.headers, body)
                receiver.received.append(Received(self.path, self.headers, body, status))
                receiver.is_answering.wait()
                self.send_response(status)
                for name, value in {**receiver.headers, "Content-Length": "0"}.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"

    def judge(self, path: str, headers: Message, body: bytes) -> int:
        """The status to answer with."""
        return self.status

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_answering.set()
        self._server.shutdown()
        self._server.server_close()

    def wait_for(self, count: int) -> list[Received]:
        wait_until(lambda: len(self.received) >= count, f"{count} messages")
        return list(self.received)

    def bodies(self) -> bytes:
        return b"\n".join(message.body for message in self.received)

    def texts(self) -> list[str]:
        """Those of the Slack messages that it accepted."""
        return [message.json["text"] for message in self.received if message.status < 300]

    def events(self) -> list[Any]:
        """The data of the CloudEvents that it accepted."""
        return [message.json["data"] for message in self.received if message.status < 300]
