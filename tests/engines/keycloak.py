"""A real Keycloak, with one realm, one user, and the client that the manual gives."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from engines import manual
from engines.drivers import INSTALLED, PROGRAMS, QUICK_JVM, log_tail, running
from harness import wait_until
from harness.processes import free_port

USER, PASSWORD, GROUP = "ana", "correct horse", "checkout"


def realm(catalog_url: str) -> dict[str, object]:
    client = manual.code_block("Signing people in", "json", "secure/authentication.md")
    person = {"username": USER, "email": "ana@example.com", "firstName": "A", "lastName": "B"}
    password = {"type": "password", "value": PASSWORD}
    return {
        "realm": "data",
        "enabled": True,
        "revokeRefreshToken": True,
        "clients": [json.loads(client.replace("https://catalog.example.com", catalog_url))],
        "groups": [{"name": GROUP}],
        "users": [person | {"enabled": True, "credentials": [password], "groups": [GROUP]}],
    }


@contextmanager
def start_keycloak(folder: Path, catalog_url: str) -> Iterator[str]:
    """Gives the issuer."""
    home = shutil.copytree(INSTALLED / "keycloak" / "home", folder / "home")
    (home / "data" / "import").mkdir(parents=True)
    (home / "data" / "import" / "data-realm.json").write_text(json.dumps(realm(catalog_url)))
    port = free_port()
    issuer = f"http://127.0.0.1:{port}/realms/data"
    flags = ["--http-host=127.0.0.1", f"--http-port={port}", "--cache=local", "--import-realm"]
    environment = {
        "PATH": os.environ["PATH"],
        "JAVA": str(PROGRAMS / "java"),
        "JAVA_OPTS": " ".join(QUICK_JVM),
    }
    with running([home / "bin" / "kc.sh", "start-dev", *flags], folder, environment) as process:

        def is_up() -> bool:
            assert process.poll() is None, log_tail(folder)
            with suppress(requests.ConnectionError):
                return requests.get(issuer, timeout=30).ok
            return False

        wait_until(is_up, "Keycloak", timeout=300)
        yield issuer
