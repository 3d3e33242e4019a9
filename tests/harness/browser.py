"""Headless Chromium, for the dashboard."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from playwright.sync_api import Browser, ConsoleMessage, Dialog, Locator, expect, sync_playwright

from harness.clients import RestClient
from harness.clock import instant
from harness.tables import RawTable

PATIENCE_MS = 30_000

# Chromium calls home unless it is told not to. The last leaves it no name to call.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    program = (
        os.environ.get("FRESHBERG_TEST_CHROMIUM")
        # The same engine without the browser around it, which would double the tests' time.
        or shutil.which("chromium-headless-shell")
        or shutil.which("chromium")
    )
    assert program, "there is no chromium on PATH; FRESHBERG_TEST_CHROMIUM can name one"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


def table_link(table: RawTable) -> str:
    parts = [*table.identifier["namespace"], table.name]
    return "#/tables/" + "/".join(quote(part, safe="") for part in parts)


class Dashboard:
    """A browser with one tab and no past. `options` go to Playwright's `new_context`.

    Closing it fails the test on an exception, a request to anywhere else, or an error or warning on
    the console, where breaches of the content security policy go too. A test that makes requests
    fail says so with `tolerate`.
    """

    def __init__(self, browser: Browser, url: str, **options: Any) -> None:
        self.url = url
        self.context = browser.new_context(**options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.requests: list[str] = []
        self._complaints: list[str] = []
        self._tolerated: list[str] = []
        self._origins = [f"{url}/"]
        self._answers: list[bool] = []
        self.context.on("console", self._hear)
        self.context.on("weberror", lambda error: self._complaints.append(str(error.error)))
        self.context.on("dialog", self._answer)
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page = self.context.new_page()

    def _hear(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "warning"):
            self._complaints.append(f"{message.text} at {message.location['url']}")

    def _answer(self, dialog: Dialog) -> None:
        if not self._answers:
            self._complaints.append(dialog.message)
        elif self._answers.pop(0):
            dialog.accept()
        else:
            dialog.dismiss()

    def may_visit(self, url: str) -> None:
        self._origins.append(f"{url}/")

    def will_confirm(self, *answers: bool) -> None:
        self._answers += answers

    def tolerate(self, *causes: str) -> None:
        self._tolerated += causes

    def go(self, link: str = "") -> None:
        self.page.goto(f"{self.url}/{link}")

    def panel(self, name: str) -> Locator:
        return self.page.get_by_role("region", name=name, exact=True)

    def fact(self, name: str) -> Locator:
        return self.page.get_by_role("group", name=name)

    def overflows(self) -> bool:
        """Whether the page scrolls sideways."""
        return bool(self.page.evaluate("() => document.documentElement.scrollWidth > innerWidth"))

    def close(self) -> None:
        self.context.close()
        unexpected = [
            text
            for text in self._complaints
            if not text.startswith("Failed to load resource")
            or not any(cause in text.partition(" at ")[0] for cause in self._tolerated)
        ]
        assert not unexpected
        assert not [url for url in self.requests if not url.startswith(tuple(self._origins))]


def table_with_data(
    rest: RestClient, namespace: str | list[str], name: str, **policy: str
) -> RawTable:
    """Healthy, with one commit. Underscores in the policy's keys stand for hyphens."""
    properties = {f"freshness.{key.replace('_', '-')}": value for key, value in policy.items()}
    table = RawTable.create(rest, namespace, properties, name)
    # Another test may have moved the catalog's clock.
    now = instant(table.contract()["evaluated-at"])
    stamp: dict[str, Any] = {"timestamp-ms": int(now.timestamp() * 1000)}
    table.add_snapshot(**stamp)
    return table
