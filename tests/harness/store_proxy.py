"""A loopback proxy in front of an object store, which lets a test fail chosen calls."""

import http.client
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from harness.mocks import MockServer, Reply, Request

# Gets a call and a function that makes it on the real store, and gives the caller's reply.
Interceptor = Callable[[Request, Callable[[], Reply]], Reply]


class StoreProxy(MockServer):
    def __init__(self, endpoint: str, intercept: Interceptor) -> None:
        super().__init__(self._answer)
        self._address = urlsplit(endpoint).netloc
        self._intercept = intercept

    def handle_error(self, *arguments: Any) -> None:
        """A caller that was killed is no error of the proxy's."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*arguments)

    def _answer(self, request: Request) -> Reply:
        # A long run would keep every file that was ever written.
        self.requests.clear()
        if len(request.body) < int(request.headers.get("Content-Length", 0)):
            return None
        return self._intercept(request, partial(self._forward, request))

    def _forward(self, request: Request) -> Reply:
        """With the caller's own Host header, which its signature covers."""
        with closing(http.client.HTTPConnection(self._address, timeout=60)) as store:
            store.request(request.method, request.target, request.body, dict(request.headers))
            response = store.getresponse()
            kept = {
                name: value for name, value in response.getheaders() if name.startswith("x-ms-")
            }
            return response.status, response.read(), kept
