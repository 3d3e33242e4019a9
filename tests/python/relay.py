"""A proxy in front of the catalog, which a test can watch and spoil."""

from collections.abc import Collection
from urllib.parse import urlencode

import requests

from harness import wait_until
from harness.mocks import MockServer, Reply, Request


class Relay(MockServer):
    """It leaves the parameters in `dropped` out of each request."""

    def __init__(self, url: str) -> None:
        super().__init__(self.pass_on)
        self._url = url
        self.dropped: Collection[str] = ()

    def pass_on(self, request: Request) -> Reply:
        query = {name: value for name, value in request.query.items() if name not in self.dropped}
        try:
            response = requests.request(
                request.method,
                f"{self._url}{request.path}?{urlencode(query)}",
                headers=dict(request.headers),
                data=request.body,
                timeout=60,
            )
        except requests.ConnectionError:
            return None
        return response.status_code, response.content

    def handle_error(self, *_: object) -> None:
        """A client that has given up is no fault of the relay's."""

    def waits(self, name: str = "") -> list[Request]:
        return [one for one in self.requests if "wait" in one.query and name in one.path]

    def await_wait(self, name: str = "", count: int = 1) -> None:
        wait_until(lambda: len(self.waits(name)) >= count, f"a request that waits for {name}")
