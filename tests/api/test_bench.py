"""The benchmark still runs, and notices a wrong answer. Nothing here looks at its figures."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bench.drive import Lane, Step, bench_program, drive
from harness import RawTable


@pytest.fixture(autouse=True)
def load_generator():
    if not bench_program("bench_drive").exists():
        pytest.skip("FRESHBERG_BINARY was built without the benchmarks' programs")


@pytest.mark.slow
def test_it_compares_with_any_catalog(start_server):
    command = [sys.executable, "-m", "bench", "load-10", "commit-100", "--no-peers", "--rounds=1"]
    other = start_server()
    command += [
        "--seconds=0.1",
        "--warm-up=0.1",
        f"--url={other.url}",
        f"--pid={other.process.pid}",
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    report = subprocess.check_output(command, env=environment, text=True)
    assert "| Work | Freshberg | Other | Floor |" in report
    assert "|  | Freshberg | Other |" in report
    assert report.count("| Commit, 100 snapshots |") == 2


@pytest.mark.parametrize(("suffix", "expected"), [("", b"another table"), ("_absent", b"")])
def test_a_wrong_answer_fails_a_round(server, rest, namespace, suffix, expected):
    path = RawTable.create(rest, namespace).path + suffix
    step = Step(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode(), expected)
    with pytest.raises(AssertionError, match="1 wrong answers"):
        drive(server.url, [Lane([step])], 30).checked("loads")


def test_a_round_that_is_over_before_it_starts_still_has_an_answer(server):
    step = Step(b"GET /v1/config HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert len(drive(server.url, [Lane([step], repeats=True)], 0).checked("loads").answers) == 1
