"""Each worker shares one catalog with authentication on. Each test has a namespace of its own."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from freshberg import Client
from harness import Server
from harness.access import ADMIN_SECRET, SignedIn
from harness.storage import config_file
from python.real_airflow import Airflow
from python.relay import Relay
from python.shop import Shop


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in ["URL", "CREDENTIAL", "CREDENTIAL_FILE", "TOKEN", "TOKEN_FILE", "CA_CERT"]:
        monkeypatch.delenv(f"FRESHBERG_{name}", raising=False)


@pytest.fixture(scope="session")
def server(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("server")
    config = config_file(folder, prod={"warehouse": f"{folder}/prod"})
    flags = [f"--admin-secret={ADMIN_SECRET}", config]
    with Server(folder, *flags, database=postgres.new_database()) as running:
        yield running


@pytest.fixture
def admin(server):
    return SignedIn(server.url)


@pytest.fixture
def shop(admin):
    return Shop(admin)


@pytest.fixture
def client(server, shop):
    return Client(server.url, credential=shop.monitor.credential)


@pytest.fixture
def relay(server):
    with Relay(server.url) as running:
        yield running


@pytest.fixture
def relayed(relay, shop):
    return Client(relay.url, credential=shop.monitor.credential)


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    with Airflow(tmp_path_factory.mktemp("airflow")) as running:
        yield running


def pytest_configure(config):
    config.addinivalue_line("markers", "thorough: runs only with FRESHBERG_TEST_THOROUGH=1")


def pytest_collection_modifyitems(items):
    if not os.environ.get("FRESHBERG_TEST_THOROUGH"):
        for item in items:
            if item.get_closest_marker("thorough"):
                item.add_marker(pytest.mark.skip("it needs FRESHBERG_TEST_THOROUGH=1"))
