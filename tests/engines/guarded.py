"""A second catalog, with authentication on and tokens that last a second."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engines import manual
from engines.lake import PATIENCE_SECONDS, Lake, Table
from harness import Minio, Postgres, Server, unique_name, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.issuer import Issuer


class Guarded:
    def __init__(self, server: Server, admin: SignedIn, lake: Lake, issuer: Issuer):
        self.server = server
        self.admin = admin
        self.lake = lake
        self.issuer = issuer

    def new_writer(self) -> "Writer":
        return Writer(self)


class Writer:
    """A client that may write in a namespace of its own, as may the issuer's user of that name."""

    def __init__(self, guarded: Guarded):
        self._guarded = guarded
        self.name = self.namespace = unique_name("etl")
        self.secret = guarded.admin.post("/v1/access/clients", {"name": self.name})["secret"]
        guarded.admin.post("/v1/namespaces", {"namespace": [self.namespace]})
        for principal in [self.name, f"user:{self.name}"]:
            guarded.admin.grant(principal, "write", self.namespace)

    def set_up(self, heading: str, language: str) -> str:
        """A block of the manual, for this client."""
        own = {
            "etl:": f"{self.name}:",
            "'etl'": f"'{self.name}'",
            '"etl"': f'"{self.name}"',
            "CLIENT-SECRET": self.secret,
            "https://login.example.com": self._guarded.issuer.url,
        }
        return manual.substitute(self._guarded.lake.set_up(heading, language), own)

    def table(self, name: str) -> Table:
        return Table(self._guarded.admin, self.namespace, name)

    def last_expiry_ms(self) -> int:
        """When every token that it has been given so far will have expired."""
        latest = "SELECT max(expires_at_ms) FROM freshberg.tokens WHERE client = %s"
        return int(self._guarded.server.sql(latest, self.name)[0][0])

    def outlive_tokens(self) -> None:
        end = self.last_expiry_ms() / 1000
        wait_until(lambda: time.time() > end, "the tokens to expire", PATIENCE_SECONDS)

    def logins(self) -> int:
        """How often it has shown its secret. An exchange of tokens is no login."""
        audit = self._guarded.admin.get("/v1/access/audit", params={"principal": self.name})
        return sum(entry["path"] == "/v1/oauth/tokens" for entry in audit["entries"])

    def assert_wrote(self, table: str) -> None:
        commits = self.table(table).snapshot_history()
        assert {commit["principal"] for commit in commits} == {self.name}


@contextmanager
def start_guarded(folder: Path, postgres: Postgres, minio: Minio) -> Iterator[Guarded]:
    with (
        Issuer(folder) as issuer,
        Server(
            folder,
            *minio.server_flags,
            *issuer.server_flags,
            f"--admin-secret={ADMIN_SECRET}",
            database=postgres.new_database(),
            warehouse=f"s3://{minio.new_bucket()}/warehouse",
            env=minio.server_environment,
        ) as server,
    ):
        # The tests' own token is from before the restart, so it lasts an hour.
        admin = SignedIn(server.url)
        server.flags.append("--token-lifetime=1s")
        server.restart()
        admin.session.close()
        lake = Lake(server.url, minio.endpoint, minio.access_key, minio.secret_key)
        yield Guarded(server, admin, lake, issuer)
