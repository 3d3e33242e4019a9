"""One control plane serves the whole run, and each test has a namespace in it."""

import os
from pathlib import Path

import pytest

from helm.chart import Release
from helm.cluster import Cluster, Tools


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    programs = os.environ.get("FRESHBERG_TEST_KUBERNETES")
    assert programs, "FRESHBERG_TEST_KUBERNETES must name helm's folder; scripts/test helm sets it"
    return Tools(Path(programs).absolute(), tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def cluster(tools, tmp_path_factory):
    with Cluster(tools, tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def release(cluster):
    return Release(cluster)
