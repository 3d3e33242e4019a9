"""Stand-ins for other servers, on loopback."""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes
    client_port: int
    target: str  # The path and the query, as they were sent.

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode()))

    @property
    def access_key(self) -> str | None:
        found = re.search(r"Credential=([^/]+)/", self.headers.get("Authorization", ""))
        return found[1] if found else None


# A status, a body and perhaps headers. The body is sent as JSON unless it is text or bytes. None
# closes the connection.
Reply = tuple[int, Any] | tuple[int, Any, dict[str, str]] | None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "MockServer"

    def _serve(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        port = self.client_address[1]
        request = Request(self.command, url.path, query, self.headers, body, port, self.path)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None:
            self.close_connection = True
            return
        status, content = reply[:2]
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        for name, value in (reply[2] if len(reply) == 3 else {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, *_: Any) -> None:
        pass


class MockServer(ThreadingHTTPServer):
    """Gives each request to `answer`, and keeps it in `requests`. Use it as a context manager."""

    # A purge opens many connections at once.
    request_queue_size = 64

    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def s3_error(status: int, code: str) -> Reply:
    return status, f"<Error><Code>{code}</Code><Message>scripted</Message></Error>"


class FakeS3(MockServer):
    """Keeps objects in memory and checks no signature. Its listings are empty.

    The next requests get the replies in `faults`. A write that meets one still takes effect.
    """

    def __init__(self) -> None:
        super().__init__(self._answer)
        self.objects: dict[str, bytes] = {}
        self.faults: list[Reply] = []
        self.expired_keys: set[str] = set()

    def _answer(self, request: Request) -> Reply:
        if request.access_key in self.expired_keys:
            return s3_error(400, "ExpiredToken")
        reply = self._act(request)
        return self.faults.pop(0) if self.faults else reply

    def _act(self, request: Request) -> Reply:
        if "list-type" in request.query:
            return 200, "<ListBucketResult/>"
        if request.method == "PUT":
            self.objects[request.path] = request.body
            return 200, ""
        if request.path not in self.objects:
            return s3_error(404, "NoSuchKey")
        if request.method == "DELETE":
            del self.objects[request.path]
            return 204, ""
        return 200, self.objects[request.path]
