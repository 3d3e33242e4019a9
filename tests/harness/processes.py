"""Waiting, ports and the environment: what every started program needs."""

import os
import random
import socket
import subprocess
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

CLIENT_VARIABLES = (
    "AWS_",
    "AZURE_",
    "IDENTITY_",
    "GOOGLE_",
    "GCE_",
    "CLOUDSDK_",
    "STORAGE_EMULATOR_",
    "PG",
    "PYICEBERG_",
)


def wait_until(condition: Callable[[], T | None], what: str = "", timeout: float = 30) -> T:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s in vain for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


def free_port() -> int:
    """A loopback port below the range that the kernel hands out, so that it stays free."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def end_process(process: subprocess.Popen[bytes], signal_number: int, timeout: float = 60) -> int:
    """Signals the process and gives its exit code. One that stays is killed, and fails the test."""
    process.send_signal(signal_number)
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        raise


def isolate_environment() -> None:
    """Keeps the developer's proxies, databases, catalogs and cloud accounts out of the tests."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(CLIENT_VARIABLES):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        NO_GCE_CHECK="true",
        AZURE_TOKEN_CREDENTIALS="EnvironmentCredential",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
