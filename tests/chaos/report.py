"""A round's figures, as text."""

from collections import Counter

from chaos.faults import FAULTS
from chaos.history import Commit, History
from chaos.rounds import Result

SHOWN_VIOLATIONS = 5


def _fate(history: History, commit: Commit) -> str:
    if commit.outcome != "unknown":
        return commit.outcome
    final = history.final.get(commit.tables[0])
    return "unknown, applied" if final and commit.number in final.commits else "unknown, absent"


def _section(title: str, counts: dict[str, int]) -> list[str]:
    rows = [f"{count:>9,}  {name}" for name, count in counts.items()]
    return [f"{title}: {sum(counts.values()):,}", *rows]


def _tally(title: str, names: list[str]) -> list[str]:
    return _section(title, dict(sorted(Counter(names).items())))


def describe(result: Result, violations: dict[str, list[str]]) -> str:
    history = result.history
    commits = history.commits
    transactions = [commit for commit in commits if len(commit.tables) > 1]
    resent = [
        f"{'with' if commit.has_key else 'without'} a key: {_fate(history, commit)}"
        for commit in commits
        if len(commit.attempts) > 1
    ]
    failures = [f"{failure.status or 'no answer'}: {failure.type}" for failure in history.failures]
    lines = [
        *_section("Faults that hit", {fault.name: result.hits[fault.name] for fault in FAULTS}),
        *_tally("Commits", [_fate(history, commit) for commit in commits]),
        *_tally("Of those, transactions", [_fate(history, commit) for commit in transactions]),
        *_tally("Of those commits, sent more than once", resent),
        *_tally("Tables read, by status", [read.contract.status for read in history.reads]),
        *_tally("Failed requests", failures),
        f"Metadata files compared with the store: {len(history.files):,}",
        f"Ledger entries: {sum(map(len, history.ledgers.values())):,}",
        f"Seconds: {result.seconds:.0f}",
        *_section("Violations", {name: len(found) for name, found in violations.items()}),
    ]
    for found in violations.values():
        lines += found[:SHOWN_VIOLATIONS]
    return "\n".join(lines)
