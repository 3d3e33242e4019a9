"""A server whose purges run when the test says so, and a look at the files that they leave."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.access import SignedIn
from harness.minio import Minio
from harness.processes import wait_until
from harness.server import Server

if TYPE_CHECKING:
    from pyiceberg.table import Table


class Warehouse:
    """The catalog's clock stands still, so nothing dropped is purged before `pass_deadline`."""

    flags = ("--purge-after", "1s")

    def __init__(
        self, server: Server, minio: Minio | None = None, admin: SignedIn | None = None
    ) -> None:
        self.server = server
        self.rest = admin or server.rest
        self.catalog = (
            admin.catalog()
            if admin
            else server.catalog(minio.catalog_properties if minio else None)
        )
        self.root = server.warehouse if minio else f"file://{server.warehouse}"
        self._s3 = minio.client() if minio else None
        self.advance(0)

    def advance(self, seconds: float) -> None:
        """Moves the clock on, and at least to the real time, which writers put in snapshots."""
        [(now_ms,)] = self.server.sql(
            "SELECT greatest(freshberg.now_ms(), extract(epoch FROM now()) * 1000)::bigint"
        )
        self.server.sql(
            "CREATE OR REPLACE FUNCTION freshberg.now_ms() RETURNS bigint LANGUAGE sql VOLATILE"
            f" AS 'SELECT {now_ms + round(seconds * 1000)}'"
        )

    def pass_deadline(self) -> None:
        """Returns once every purge has finished or failed, and nothing can be restored."""
        self.advance(2)
        unfinished = (
            "SELECT id FROM freshberg.relations WHERE namespace IS NULL AND expired_at_ms IS NULL"
            " AND to_jsonb(relations) ->> 'purge_failed_at_ms' IS NULL"
        )
        self.server.wait_for_no_rows(unfinished)

    def purge(self, table: "Table") -> None:
        self.catalog.purge_table(table.name())
        self.pass_deadline()

    def fail_purge(self, namespace: str) -> Any:
        """Moves the clock past each pause until a purge is given up, and gives its entry."""
        # Only while no attempt runs: its lease would lapse.
        is_paused = (
            "SELECT subject_id FROM freshberg.work"
            " WHERE kind = 'purge' AND due_at_ms > freshberg.now_ms()"
        )

        def failed() -> list[Any]:
            if self.server.sql(is_paused):
                self.advance(3601)
            return [entry for entry in self.dropped(namespace) if "purge-failure" in entry]

        self.advance(2)
        return wait_until(failed, "the purge to fail")[0]

    def forget_history(self) -> None:
        """Has the rows of all tables that are past restoring pruned."""
        self.server.sql(
            "UPDATE freshberg.relations SET dropped_at_ms = 0, expired_at_ms = 0"
            " WHERE expired_at_ms IS NOT NULL"
        )
        self.server.restart()
        old = "SELECT id FROM freshberg.relations WHERE expired_at_ms = 0"
        self.server.wait_for_no_rows(old)

    def wait_for_manifests(self) -> None:
        """Until the server has read the manifests of every table's head."""
        pending = (
            "SELECT table_id FROM freshberg.changed_tables UNION ALL"
            " SELECT subject_id FROM freshberg.work"
            " WHERE kind = 'manifests' AND due_at_ms <= freshberg.now_ms()"
        )
        # With the clock standing still, the rest between two surveys would never end.
        end_rests = (
            "UPDATE freshberg.head_stats SET rest_until_ms = 0"
            " WHERE rest_until_ms > freshberg.now_ms()"
        )
        wait_until(
            lambda: not self.server.sql(end_rests) and not self.server.sql(pending),
            "the manifests to be read",
        )

    def files(self, location: str) -> set[str]:
        """The locations of the files under a folder, without the catalog's own."""
        return {file for file in self._all_files(location) if "/.freshberg/" not in file}

    def _all_files(self, location: str) -> set[str]:
        if not self._s3:
            found = Path(location.removeprefix("file://")).rglob("*")
            return {f"file://{path}" for path in found if path.is_file()}
        _, _, bucket, key = location.split("/", 3)
        listing = self._s3.list_objects_v2(Bucket=bucket, Prefix=f"{key}/")
        return {f"s3://{bucket}/{item['Key']}" for item in listing.get("Contents", [])}

    def dropped(self, namespace: str) -> list[Any]:
        entries = self.rest.get("/v1/dropped")["dropped"]
        return [entry for entry in entries if entry["identifier"]["namespace"] == [namespace]]
