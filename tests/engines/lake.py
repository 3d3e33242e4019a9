"""The catalog and store that engines share, and the checks on a table's contract."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from engines import manual
from harness import RawTable, RestClient, instant, namespace_path, wait_until

# Far more than any step needs, so that a busy machine is slow and not wrong.
PATIENCE_SECONDS = 180
WAREHOUSES = ["dev", "prod"]

Json = dict[str, Any]


class Lake:
    def __init__(self, catalog_url: str, s3_endpoint: str, access_key: str, secret_key: str):
        self.rest = RestClient(catalog_url)
        self.environment_texts = {
            "AWS_ACCESS_KEY_ID": access_key,
            "AWS_SECRET_ACCESS_KEY": secret_key,
            "AWS_ENDPOINT_URL": s3_endpoint,
        }
        self._in_place_of_documented = {
            "http://localhost:8181": catalog_url,
            "localhost:8333": s3_endpoint.removeprefix("http://"),
            "KEY_ID 'freshberg'": f"KEY_ID '{access_key}'",
            'key-id": "freshberg"': f'key-id": "{access_key}"',
            "freshberg-secret": secret_key,
        }

    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.environment_texts}

    def set_up(self, heading: str, language: str) -> str:
        """A block of the manual, with this run's addresses and keys."""
        return manual.substitute(manual.code_block(heading, language), self._in_place_of_documented)

    def pyiceberg(self) -> Any:
        return self.run_python("PyIceberg")["catalog"]

    def run_python(self, *headings: str) -> Json:
        """The names that these blocks of the manual define."""
        names: Json = {}
        for heading in headings:
            exec(self.set_up(heading, "python"), names)
        return names

    def set_namespace_policy(self, namespace: str) -> None:
        """Gives the namespace's tables a limit that no test reaches, so data makes them fresh."""
        updates = {"freshness.stale-after": "1h"}
        self.rest.post(f"{namespace_path(namespace)}/properties", {"updates": updates})

    def table(self, dotted_name: str) -> "Table":
        return Table(self.rest, *dotted_name.split("."))


class Table(RawTable):
    """What the catalog says of a table, which need not exist yet."""

    def exists(self) -> bool:
        status = self.rest.send("HEAD", self.path).status_code
        assert status in (204, 404)
        return status == 204

    def metadata(self) -> Any:
        return self.load()["metadata"]

    def snapshot_history(self) -> list[Json]:
        """The ledger's entries that added a snapshot, newest first."""
        commits, token = [], ""
        while token is not None:
            page = self.rest.get(f"{self.path}/freshness/history", params={"pageToken": token})
            commits += page["commits"]
            token = page.get("next-page-token")
        return [commit for commit in commits if commit["kind"] != "metadata"]

    def last_data_commit(self) -> Json:
        return next(commit for commit in self.snapshot_history() if commit["kind"] == "data")

    def await_contract(self, condition: Callable[[Json], bool], what: str) -> Json:
        def matching_contract() -> Json | None:
            contract: Json = self.contract()
            return contract if condition(contract) else None

        return wait_until(matching_contract, f"{self.name} to be {what}", PATIENCE_SECONDS)

    def settled_contract(self) -> Json:
        """Once the head's manifests are read, which a busy machine may not do in one request."""

        def is_settled(contract: Json) -> bool:
            return not any((contract[part] or {}).get("pending") for part in ["as-of", "watermark"])

        return self.await_contract(is_settled, "read")

    def assert_has_no_data(self) -> None:
        contract = self.contract()
        assert (contract["status"], contract["reasons"]) == ("unknown", ["no-data"])

    def assert_fresh_as_of(self, committed_at: str) -> None:
        """The contract speaks of the current head, whose newest data came at `committed_at`."""
        contract = self.contract()
        assert contract["as-of"]["snapshot-id"] == str(self.metadata()["current-snapshot-id"])
        assert contract["as-of"]["committed-at"] == committed_at
        assert contract["as-of"]["clock"] == "catalog"
        assert (contract["status"], contract["warning"]) == ("fresh", None)

    @contextmanager
    def recording(self, *kinds: str) -> Iterator[None]:
        """The block adds snapshots of exactly these kinds to the ledger, in this order."""
        known = self.snapshot_history() if self.exists() else []
        yield
        added = self.snapshot_history()[::-1][len(known) :]
        assert [commit["kind"] for commit in added] == list(kinds)

    @contextmanager
    def receiving_data(self) -> Iterator[None]:
        with self.recording("data"):
            yield
        self.assert_fresh_as_of(self.last_data_commit()["committed-at"])

    @contextmanager
    def keeping_its_age(self, *kinds: str) -> Iterator[None]:
        """The block commits snapshots of these kinds, and readers get no newer data from them."""
        committed_at = self.contract()["as-of"]["committed-at"]
        with self.recording(*kinds):
            yield
        self.assert_fresh_as_of(committed_at)

    def assert_newest_event(self, expected: datetime, *findings: str) -> None:
        """The catalog has read the head's manifests, found them sound, and found this time."""
        settled = self.settled_contract()
        assert settled["health"]["status"] == ("warning" if findings else "healthy")
        assert [finding["code"] for finding in settled["health"]["findings"]] == list(findings)
        assert settled["watermark"]["kind"] == "observed"
        assert instant(settled["watermark"]["newest-event-at"]) == expected

    def assert_written_by(self, prefix: str) -> None:
        writers = [commit["writer"] for commit in self.snapshot_history()]
        assert writers and all(writer.lower().startswith(prefix) for writer in writers), writers

    @contextmanager
    def stale(self) -> Iterator[str]:
        """Holds the table to a limit that it has broken. Gives a pattern for its warning."""
        self.set_properties({"freshness.stale-after": "1ms"})
        self.await_contract(lambda contract: contract["status"] == "stale", "stale")
        yield rf"{re.escape(self.dotted)} last received data .+ ago; its limit is 1 ms"
        self.set_properties({"freshness.stale-after": "1h"})
