"""Most tests share one server, and keep apart by each having its own namespace."""

from contextlib import ExitStack, closing

import pytest

from harness import CatalogClock, Server, unique_name
from harness.browser import Dashboard, chromium


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def lake(tmp_path_factory, postgres):
    with Server(tmp_path_factory.mktemp("lake"), database=postgres.new_database()) as server:
        yield server


@pytest.fixture(scope="session")
def clock(lake):
    return CatalogClock(lake)


@pytest.fixture
def sales(lake):
    """A new namespace."""
    name = unique_name("sales")
    lake.rest.post("/v1/namespaces", {"namespace": [name]})
    return name


@pytest.fixture
def open_dashboard(browser, new_server):
    """Asks for `new_server` so as to close before any private server stops."""
    with ExitStack() as cleanup:
        yield lambda server, **options: cleanup.enter_context(
            closing(Dashboard(browser, server.url, **options))
        )


@pytest.fixture
def dashboard(open_dashboard, lake):
    return open_dashboard(lake)
