"""Asks until all the tables pass together, by the rules of `freshberg check`."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass

from freshberg._conditions import Conditions
from freshberg._contract import Contract, read_contract
from freshberg._errors import FreshbergError, StaleTableError, UnavailableError, printable
from freshberg._lookup import Target, find_exact, no_such_table
from freshberg._replies import Reply
from freshberg._session import Session
from freshberg._steps import Steps

log = logging.getLogger("freshberg")

# A long wait is many short ones, each within the server's limit and a proxy's usual timeout.
LONGEST_REQUEST_WAIT_SECONDS = 25.0
_RETRY_PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class _Answer:
    contract: Contract
    refusal: str | None


class Gate:
    def __init__(
        self,
        session: Session,
        targets: Mapping[str, Target],
        conditions: Conditions,
        seconds: float,
    ) -> None:
        self._session = session
        self.targets = dict(targets)
        self._conditions = conditions
        self._deadline = time.monotonic() + seconds

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def wait(self) -> Steps[dict[str, Contract]]:
        """Gives the contracts, or raises `StaleTableError` once the time is up."""
        awaited: str | None = None
        was_down = False
        while True:
            started = time.monotonic()
            try:
                answers = yield from self._ask_all(awaited)
            except UnavailableError as error:
                if self._seconds_left <= 0:
                    raise
                if not was_down:
                    log.warning("%s; trying again", error)
                was_down = True
                yield max(min(self._seconds_left, _RETRY_PAUSE_SECONDS), 0)
                continue
            was_down = False
            contracts = {name: answers[name].contract for name in self.targets}
            refusals = {name: why for name in self.targets if (why := answers[name].refusal)}
            if not refusals:
                return contracts
            if self._seconds_left <= 0:
                raise StaleTableError(" ".join(refusals.values()), refusals, contracts)
            if awaited in refusals:
                # Should a proxy drop `wait`, this keeps the loop from spinning.
                pause = started + _RETRY_PAUSE_SECONDS - time.monotonic()
                yield max(min(self._seconds_left, pause), 0)
            else:
                awaited = next(iter(refusals))
                log.info("waiting: %s", refusals[awaited])

    def _ask_all(self, awaited: str | None) -> Steps[dict[str, _Answer]]:
        """Only one table is waited for. The others are asked after it, so that a table which
        passed earlier and has since lapsed does not count."""
        answers = {}
        for name in sorted(self.targets, key=lambda name: name != awaited):
            answers[name] = yield from self._ask(name, is_awaited=name == awaited)
        return answers

    def _ask(self, name: str, is_awaited: bool) -> Steps[_Answer]:
        reply = yield from self._request(self.targets[name], is_awaited)
        parts = self.targets[name].parts
        # The name is free while its table is replaced, and a job may do that twice in a row.
        for _ in range(3):
            if not reply.is_unseen:
                break
            successor = yield from find_exact(self._session, parts, self._seconds_left)
            if not successor:
                raise no_such_table(parts)
            self.targets[name] = successor
            reply = yield from self._request(successor, is_awaited=False)
        if reply.status == 412 and "freshness" in reply.body:
            refusal = printable(reply.message) or f"{name} does not pass."
            return _Answer(read_contract(reply.body["freshness"]), refusal)
        contract = read_contract(reply.checked())
        # A 200 may come from a proxy that dropped the conditions, so the contract itself must pass.
        if not self._conditions.hold_for(contract):
            raise FreshbergError(
                f"the answer for {name} is no verdict on these conditions; is a proxy in the way?"
            )
        return _Answer(contract, None)

    def _request(self, target: Target, is_awaited: bool) -> Steps[Reply]:
        path, query = f"{target.path}/freshness", self._conditions.as_query()
        if self._seconds_left <= 0:
            return (yield from self._session.read(path, query))
        renewal = yield from self._session.keep_token_alive()
        held = min(self._seconds_left, LONGEST_REQUEST_WAIT_SECONDS, renewal) if is_awaited else 0
        return (yield from self._session.send("GET", path, held, params=query))
