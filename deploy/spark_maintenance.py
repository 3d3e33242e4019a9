"""Runs the maintenance that Freshberg says is due, on Spark. Start it with spark-submit.

The catalog's address and credential are those of Spark's own catalog, spark.sql.catalog.NAME.*.
"""

from __future__ import annotations

import argparse
import http.client
import json
import logging
import os
import signal
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from datetime import datetime
from typing import Any

from pyspark.java_gateway import ensure_callback_server_started  # type: ignore[import-not-found]
from pyspark.sql import SparkSession  # type: ignore[import-not-found]

CALL_TIMEOUT_SECONDS = 10
TICK_SECONDS = 0.2
# For a report to get through, and for a job that is to exit to reach the catalog at all.
OUTAGE_PATIENCE_SECONDS = 60
CANCEL_PATIENCE_SECONDS = 20
# One answer of "nothing" may only mean that the catalog has yet to read the last run's manifests.
IDLE_ANSWERS = 3
RAW_STRINGS = "spark.sql.parser.escapedStringLiterals"

log = logging.getLogger("freshberg")


class Unavailable(Exception):
    """Asking again may work."""


class Refused(Exception):
    """Asking again will not work."""

    def __init__(self, message: str, status: int = 0):
        super().__init__(message)
        self.status = status


class Ending(Exception):
    """A run ends before its work is done."""

    def __init__(self, outcome: str, message: str):
        super().__init__(message)
        self.outcome = outcome


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the token to another host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def reason_in(body: bytes) -> str:
    """The message of an Iceberg or OAuth error."""
    try:
        reply = json.loads(body)
        error = reply.get("error_description") or reply["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, KeyError, AttributeError):
        return "no reason given"


def post(url: str, body: str, headers: dict[str, str]) -> Any:
    request = urllib.request.Request(url, body.encode(), headers, method="POST")
    opener = urllib.request.build_opener(NoRedirects)
    try:
        try:
            with opener.open(request, timeout=CALL_TIMEOUT_SECONDS) as reply:
                return json.loads(reply.read() or "{}")
        except urllib.error.HTTPError as error:
            message = f"{url} answered {error.code}: {reason_in(error.read())}"
            if error.code >= 500 or error.code in (408, 429):
                raise Unavailable(message) from None
            raise Refused(message, error.code) from None
    except (OSError, http.client.HTTPException) as error:
        raise Unavailable(f"could not reach {url}: {error}") from None
    except json.JSONDecodeError:
        raise Unavailable(f"{url} did not answer in JSON") from None


class Catalog:
    """Freshberg's routes for workers. `setting` gives a property of Spark's catalog, or ""."""

    def __init__(self, setting: Callable[[str], str]):
        self._url = setting("uri").rstrip("/")
        self._credential = setting("credential")
        self._token = setting("token")
        self._token_url = setting("oauth2-server-uri") or f"{self._url}/v1/oauth/tokens"
        self._scope = setting("scope") or "catalog"

    def call(self, path: str, **fields: str) -> Any:
        if self._token or not self._credential:
            try:
                return self._send(path, fields)
            except Refused as refusal:
                if refusal.status != 401 or not self._credential:
                    raise
        self._sign_in()
        return self._send(path, fields)

    def _send(self, path: str, fields: dict[str, str]) -> Any:
        headers = {"Content-Type": "application/json", "User-Agent": "freshberg-spark-maintenance"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        return post(f"{self._url}/v1/maintenance/{path}", json.dumps(fields), headers)

    def _sign_in(self) -> None:
        form = {"grant_type": "client_credentials", "scope": self._scope}
        if ":" in self._credential:
            form["client_id"], form["client_secret"] = self._credential.split(":", 1)
        else:
            form["client_secret"] = self._credential
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        self._token = post(self._token_url, urllib.parse.urlencode(form), headers)["access_token"]


class Statement(threading.Thread):
    """It runs on a thread of its own so that the lease can be kept meanwhile."""

    def __init__(self, session: SparkSession, text: str):
        super().__init__(daemon=True)
        self._session = session
        self._text = text
        self.has_succeeded = False
        self.error = ""

    def run(self) -> None:
        try:
            self._session.sql(self._text).collect()
            self.has_succeeded = True
        except Exception as error:
            # Without the Java stack, which would crowd the cause out of the catalog's record.
            lines = [line for line in str(error).splitlines() if not line.startswith("\t")]
            self.error = " ".join(lines).encode(errors="replace").decode()[:1000] or repr(error)

    def cancel(self) -> None:
        """A procedure starts job after job, in job groups of its own, so this cancels them all."""
        give_up_at = time.monotonic() + CANCEL_PATIENCE_SECONDS
        while self.is_alive() and time.monotonic() < give_up_at:
            self._session.sparkContext.cancelAllJobs()
            self.join(TICK_SECONDS)


class StopRequest:
    """SIGTERM or SIGINT, to this process or to the JVM that spark-submit turns into."""

    def __init__(self, spark: SparkSession):
        self.is_made = False
        # Left alone, the JVM would exit under us, and its run would look like a failure.
        gateway: Any = spark.sparkContext._gateway
        ensure_callback_server_started(gateway)
        java_signal = gateway.jvm.sun.misc.Signal
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.handle)
            java_signal.handle(java_signal(number.name.removeprefix("SIG")), self)

    def handle(self, *_: object) -> None:
        self.is_made = True

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self.is_made and time.monotonic() < end:
            time.sleep(min(seconds, TICK_SECONDS))

    class Java:
        implements = ("sun.misc.SignalHandler",)


class Lease:
    """The right to do one run. `asked_at` and its other times are on the monotonic clock."""

    def __init__(self, catalog: Catalog, answer: Any, asked_at: float):
        self.run = answer["run"]
        self._catalog = catalog
        self._seconds = answer["lease-ms"] / 1000
        self._renewed_at = self._renew_at = asked_at
        start, end = (
            datetime.fromisoformat(self.run[key].replace("Z", "+00:00"))
            for key in ("started-at", "deadline")
        )
        self._deadline = asked_at + (end - start).total_seconds()

    def _renew(self) -> bool:
        """False if the catalog is away."""
        now = time.monotonic()
        try:
            self._catalog.call(f"runs/{self.run['id']}/renew")
        except Unavailable as error:
            log.warning("run %s: %s", self.run["id"], error)
            self._renew_at = now + 1
            return False
        except Refused as refusal:
            raise Ending("cancelled", str(refusal)) from None
        self._renewed_at, self._renew_at = now, now + self._seconds / 6
        return True

    def keep(self) -> bool:
        """Whether it has just been renewed."""
        now = time.monotonic()
        if now >= self._deadline:
            raise Ending("failed", "it timed out; freshness.maintenance.timeout can allow more")
        if now >= self._renewed_at + self._seconds:
            raise Ending("failed", "its Spark job could not renew the lease")
        return now >= self._renew_at and self._renew()

    def renew_soon(self) -> None:
        self._renew_at = 0


class Worker:
    def __init__(self, spark: SparkSession, catalog_name: str):
        self._spark = spark
        self._catalog_name = catalog_name
        self._prefix = f"spark.sql.catalog.{catalog_name}"
        self._session = self._new_session()
        self._stop = StopRequest(spark)
        if not self._setting("uri").startswith(("http://", "https://")):
            raise Refused(f"{self._prefix}.uri must be Freshberg's address; or use --catalog")
        self._catalog = Catalog(self._setting)

    def work(self, poll_seconds: float, exits_when_idle: bool) -> bool:
        """Whether no run failed."""
        has_failed, idle_answers, heard_at = False, 0, time.monotonic()
        while not self._stop.is_made and not (exits_when_idle and idle_answers == IDLE_ANSWERS):
            self._require_spark()
            asked_at = time.monotonic()
            try:
                answer = self._catalog.call("leases", engine="spark", catalog=self._catalog_name)
            except Unavailable as error:
                if exits_when_idle and asked_at > heard_at + OUTAGE_PATIENCE_SECONDS:
                    raise
                log.warning("%s", error)
                self._stop.wait(poll_seconds)
                continue
            if answer["run"]:
                has_failed |= self._do(Lease(self._catalog, answer, asked_at)) == "failed"
                idle_answers = 0
            else:
                idle_answers = 0 if answer["has-more"] else idle_answers + 1
                self._stop.wait(poll_seconds)
            heard_at = time.monotonic()
        return not has_failed

    def _setting(self, key: str) -> str:
        return (self._session.conf.get(f"{self._prefix}.{key}", None) or "").strip()

    def _new_session(self) -> SparkSession:
        session = self._spark.newSession()
        # A cached table lacks the files that were committed since it was loaded.
        session.conf.set(f"{self._prefix}.cache-enabled", "false")
        # Under this setting, the catalog's quoting would not hold.
        if session.conf.get(RAW_STRINGS, "false").strip().lower() != "false":
            session.conf.set(RAW_STRINGS, "false")
        credential = os.environ.get("FRESHBERG_CREDENTIAL", "").strip()
        if credential:
            session.conf.set(f"{self._prefix}.credential", credential)
        return session

    def _require_spark(self) -> None:
        """This process outlives a killed JVM, and must not take work that it cannot do."""
        context: Any = self._spark.sparkContext
        if context._jsc.sc().isStopped():
            raise Refused("Spark has stopped")

    def _do(self, lease: Lease) -> str:
        run = lease.run
        table = ".".join([*run["identifier"]["namespace"], run["identifier"]["name"]])
        log.info("run %s: %s on %r", run["id"], run["operation"], table)
        statements = [Statement(self._session, text) for text in run["statements"]]
        outcome, message = "succeeded", ""
        try:
            for statement in statements:
                self._execute(statement, lease)
        except Ending as ending:
            log.warning("run %s: %r", run["id"], str(ending))
            statement.cancel()
            # The last one may have committed before it could be cancelled.
            if not statements[-1].has_succeeded:
                outcome, message = ending.outcome, str(ending)
        log.info("run %s: %s", run["id"], outcome)
        self._report(run, outcome, message)
        if any(statement.is_alive() for statement in statements):
            raise Refused(f"run {run['id']} could not be cancelled, so Spark is being stopped")
        if outcome == "failed":
            # Iceberg's client stops renewing its token after an outage. A new one signs in again.
            self._require_spark()
            self._session = self._new_session()
        return outcome

    def _execute(self, statement: Statement, lease: Lease) -> None:
        # A statement goes by name, and a renewal checks that the name is still this table's.
        lease.renew_soon()
        while not self._keep(lease):
            time.sleep(TICK_SECONDS)
        statement.start()
        while statement.is_alive():
            self._keep(lease)
            statement.join(TICK_SECONDS)
        if not statement.has_succeeded:
            raise Ending("failed", statement.error)

    def _keep(self, lease: Lease) -> bool:
        if self._stop.is_made:
            raise Ending("cancelled", "its Spark job was stopped")
        return lease.keep()

    def _report(self, run: Any, outcome: str, message: str) -> None:
        """If it never gets through, the lease lapses and the catalog plans the work anew."""
        fields = {"outcome": outcome} | ({"message": message.replace("\0", "")} if message else {})
        give_up_at = time.monotonic() + OUTAGE_PATIENCE_SECONDS
        while time.monotonic() < give_up_at:
            try:
                self._catalog.call(f"runs/{run['id']}/finish", **fields)
                return
            except (Unavailable, Refused) as error:
                log.warning("run %s: not reported: %s", run["id"], error)
                if isinstance(error, Refused):
                    return
            if self._stop.is_made:
                give_up_at = min(give_up_at, time.monotonic() + CALL_TIMEOUT_SECONDS)
            time.sleep(1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catalog", default="lake", help="Spark's name for it (%(default)s)")
    parser.add_argument(
        "--poll-seconds", type=float, default=5, help="the pause when nothing is due (%(default)s)"
    )
    parser.add_argument("--exit-when-idle", action="store_true", help="exit once nothing is due")
    arguments = parser.parse_args()
    if not 0 < arguments.poll_seconds <= 3600:
        parser.error("--poll-seconds must be over 0, and at most 3600")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    log.setLevel(logging.INFO)
    spark = SparkSession.builder.getOrCreate()
    # At INFO, a busy Spark logs its jobs' settings, with the credential among them.
    spark.sparkContext.setLogLevel(spark.conf.get("spark.log.level", None) or "WARN")
    try:
        worker = Worker(spark, arguments.catalog)
        log.info("started")
        has_no_failure = worker.work(arguments.poll_seconds, arguments.exit_when_idle)
        return 0 if has_no_failure or not arguments.exit_when_idle else 1
    except (Refused, Unavailable) as error:
        log.error("%s", error)
        return 1
    finally:
        spark.stop()


if __name__ == "__main__":
    sys.exit(main())
