"""The checker of tests/chaos passes a sound history, and names each way of breaking it."""

from dataclasses import replace

import pytest

from chaos.checker import INVARIANTS, check
from chaos.history import Attempt, Commit, Contract, Entry, Failure, History, Read, Version

APPEND, TRANSACTION, COMPACTION, UPDATE, CONFLICT, LOST = range(1, 7)

A0 = Version("a0")
A1 = Version("a1", (APPEND,))
A2 = Version("a2", (APPEND, TRANSACTION))
A3 = Version("a3", (APPEND, TRANSACTION, COMPACTION))
B0 = Version("b0")
B1 = Version("b1", (TRANSACTION,))
B2 = Version("b2", (TRANSACTION,), frozenset([UPDATE]))


def read(version, at_ms, status="stale", as_of_ms=None, lasts_ms=10):
    contract = Contract(status, version.main[-1] if version.main else None, as_of_ms)
    return Read(version.location[0], at_ms, at_ms + lasts_ms, version, contract)


def attempts(at_ms, *statuses):
    return [Attempt(at_ms + 20 * n, at_ms + 20 * n + 15, s) for n, s in enumerate(statuses)]


@pytest.fixture
def history():
    """The transaction took effect with its answer lost, and the last commit did not."""
    return History(
        stale_after_ms=100,
        commits=[
            Commit(APPEND, ("a",), "data", attempts(100, 200)),
            Commit(TRANSACTION, ("a", "b"), "data", attempts(200, 500)),
            Commit(COMPACTION, ("a",), "maintenance", attempts(400, 503, 200)),
            Commit(UPDATE, ("b",), "metadata", attempts(500, None, 200), has_key=True),
            Commit(CONFLICT, ("a",), "data", attempts(600, 409)),
            Commit(LOST, ("b",), "data", attempts(700, None)),
        ],
        reads=[
            read(A0, 50, "unknown"),
            read(B0, 50, "unknown"),
            read(A1, 150, "fresh", 110),
            read(A2, 250, "fresh", 210),
            read(B1, 280, "fresh", 210),
            read(A3, 900, "stale", 210),
            read(B2, 900, "stale", 210),
        ],
        failures=[Failure("a", 409, "CommitFailedException"), Failure("b", None, "Timeout")],
        final={"a": A3, "b": B2},
        ledgers={
            "a": [
                Entry("data", APPEND, None, 110),
                Entry("data", TRANSACTION, APPEND, 210),
                Entry("maintenance", COMPACTION, TRANSACTION, 430),
            ],
            "b": [Entry("data", TRANSACTION, None, 210), Entry("metadata", TRANSACTION, None, 510)],
        },
        files={version.location: version for version in [A0, A1, A2, A3, B0, B1, B2]},
    )


def sees(*arguments, **options):
    return lambda history: history.reads.append(read(*arguments, **options))


def answers(number, *statuses):
    def change(history):
        commit = history.commits[number - 1]
        commit.attempts = attempts(commit.attempts[0].sent_ms, *statuses)

    return change


def edits_entry(table, index, **fields):
    def change(history):
        history.ledgers[table][index] = replace(history.ledgers[table][index], **fields)

    return change


def names_wrong_head(history):
    history.reads.append(replace(read(A2, 300), contract=Contract("stale", APPEND, 110)))


BREAKAGES = {
    "no_acknowledged_commit_is_lost": {
        "gone for good": answers(LOST, 200),
        "missing for a moment": sees(A0, 120),
        "a property missing": sees(B1, 800),
    },
    "no_refused_commit_appears": {
        "after 409": answers(APPEND, 409),
        "after 503": answers(TRANSACTION, 503, 503),
        "after 409 to its resend": answers(TRANSACTION, 500, 409),
        "for a moment": sees(Version("a9", (*A3.main, CONFLICT)), 650),
        "off the main branch": sees(replace(A3, strays=frozenset([CONFLICT])), 650),
        "never sent": sees(Version("a9", (*A3.main, 99)), 950),
        "sent to another table": sees(Version("a9", (*A3.main, LOST)), 950),
    },
    "no_pointer_dangles": {
        "no file": lambda history: history.files.pop("a2"),
        "another file": lambda history: history.files.update(a2=replace(A1, location="a2")),
    },
    "no_transaction_is_torn": {
        "in the end": lambda history: history.final.update(b=B0),
        "for a reader": sees(B0, 265),
    },
    "no_reader_goes_back_in_time": {
        "to an older version": sees(A1, 270),
        "to another order": sees(Version("a9", (TRANSACTION, APPEND)), 300),
    },
    "the_ledger_matches_the_metadata": {
        "an entry missing": lambda history: history.ledgers["a"].pop(),
        "an entry too many": lambda h: h.ledgers["b"].append(Entry("data", LOST, TRANSACTION, 710)),
        "an update made twice": lambda h: h.ledgers["b"].append(h.ledgers["b"][-1]),
        "a wrong parent": edits_entry("a", 2, parent=APPEND),
        "a wrong kind": edits_entry("a", 2, kind="data"),
    },
    "the_ledger_tells_true_times": {
        "too late": edits_entry("a", 0, at_ms=140),
        "too early": edits_entry("a", 0, at_ms=80),
        "backwards": edits_entry("b", 1, at_ms=150),
        "two for a transaction": edits_entry("b", 0, at_ms=212),
    },
    "no_contract_exceeds_its_evidence": {
        "fresh past the limit": sees(A2, 330, "fresh", 210),
        "fresh with no data": sees(A0, 60, "fresh"),
        "fresh from a compaction": sees(A3, 450, "fresh", 210),
        "as of a compaction": sees(A3, 450, "stale", 430),
        "as of a time with no data": sees(A0, 60, "stale", 10),
        "about another head": names_wrong_head,
    },
    "every_error_is_a_documented_one": {
        "a missing file": lambda h: h.failures.append(Failure("a", 404, "NotFoundException")),
        "an internal error": lambda h: h.failures.append(Failure("a", 500, "InternalServerError")),
    },
}

ALLOWED = {
    "nothing odd": lambda history: None,
    "an old version in a read that began before the acknowledgement": sees(A0, 110, lasts_ms=500),
    "half a transaction in reads that overlap": sees(B0, 255),
    "a commit whose resend got 503": answers(TRANSACTION, 500, 503),
    "fresh in a slow answer": sees(A2, 300, "fresh", 210, lasts_ms=500),
}


@pytest.mark.parametrize("case", ALLOWED)
def test_a_sound_history_passes(history, case):
    ALLOWED[case](history)
    assert check(history) == {}


@pytest.mark.parametrize(
    ("invariant", "case"),
    [(rule.__name__, case) for rule in INVARIANTS for case in BREAKAGES[rule.__name__]],
)
def test_a_broken_history_fails_its_invariant(history, invariant, case):
    BREAKAGES[invariant][case](history)
    assert invariant in check(history)


def test_a_table_that_cannot_be_loaded_in_the_end_is_not_taken_for_a_torn_transaction(history):
    del history.final["b"], history.ledgers["b"]
    history.failures.append(Failure("b", 404, "NotFoundException"))
    assert list(check(history)) == ["every_error_is_a_documented_one"]
