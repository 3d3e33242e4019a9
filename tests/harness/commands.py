"""Commands that call a running server: to their end, in the background, or on a terminal."""

import json
import os
import pty
import select
import subprocess
import termios
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from harness.mocks import MockServer, Reply, Request
from harness.processes import wait_until
from harness.server import SANITIZER_REPORT, Server, _environment, freshberg_binary, run_freshberg

# Tests that run as a background job inherit SIGINT ignored.
HEEDING_CTRL_C = ["env", "--default-signal=INT"]


class Running:
    """A program whose standard output and error are gathered in `said`."""

    def __init__(self, process: subprocess.Popen[bytes], channel: int) -> None:
        self.process = process
        self._channel = channel
        self._bytes = b""

    @property
    def said(self) -> str:
        """Since the last `forget`."""
        # A terminal whose program has ended gives an error in place of an end.
        with suppress(OSError):
            while select.select([self._channel], [], [], 0)[0]:
                if not (more := os.read(self._channel, 65536)):
                    break
                self._bytes += more
        return self._bytes.decode(errors="replace").replace("\r\n", "\n")

    def forget(self) -> None:
        assert not SANITIZER_REPORT.search(self.said), self.said
        self._bytes = b""

    def type(self, keys: str) -> None:
        os.write(self._channel, keys.encode())

    def wait_for(self, text: str) -> None:
        try:
            wait_until(lambda: text in self.said or self.process.poll() is not None, repr(text))
        finally:
            assert text in self.said, self.said

    def finish(self) -> int:
        wait_until(lambda: (self.said, self.process.poll())[1] is not None, "its end", timeout=60)
        assert not SANITIZER_REPORT.search(self.said), self.said
        return self.process.returncode


@contextmanager
def running(
    command: Sequence[str], env: Mapping[str, str], size: tuple[int, int] | None = None
) -> Iterator[Running]:
    """With a `size` of rows and columns, it runs on a terminal."""
    ours, theirs = pty.openpty() if size else os.pipe()
    if size:
        termios.tcsetwinsize(theirs, size)
    with subprocess.Popen(
        # A shell needs the terminal to be its controlling one.
        [*HEEDING_CTRL_C, "setsid", "--ctty", *command] if size else [*HEEDING_CTRL_C, *command],
        env=_environment({"TERM": "xterm", "NO_COLOR": "", **env}),
        stdin=theirs if size else subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
    ) as process:
        os.close(theirs)
        try:
            yield Running(process, ours)
        finally:
            process.kill()
            os.close(ours)


class Commands:
    """`freshberg`, with the variables that lead it to one server."""

    def __init__(self, url: str, **variables: str) -> None:
        self.env = {"FRESHBERG_URL": url, **variables}

    def __call__(self, *arguments: str, status: int = 0) -> str:
        """Standard output, followed after a failure by standard error."""
        result = run_freshberg(*arguments, env=self.env)
        assert result.returncode == status, result
        return result.stdout + result.stderr if status else result.stdout

    def json(self, *arguments: str, status: int = 0) -> Any:
        return json.loads(self(*arguments, "--json", status=status).split("\n")[0])

    @contextmanager
    def start(self, *arguments: str, size: tuple[int, int] | None = None) -> Iterator[Running]:
        with running([freshberg_binary(), *arguments], self.env, size) as program:
            yield program


def relay_to(server: Server, edit: Callable[[dict[str, str]], dict[str, str]] = dict) -> MockServer:
    """Passes on each request that has no body, with the query that `edit` makes of its own."""

    def answer(request: Request) -> Reply:
        reply = server.client().send(request.method, request.path, params=edit(request.query))
        return reply.status_code, reply.content

    return MockServer(answer)
