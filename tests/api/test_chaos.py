"""A short round of tests/chaos: each kind of fault once, against three busy replicas."""

import pytest

from chaos.checker import check
from chaos.cluster import Cluster
from chaos.faults import FAULTS
from chaos.report import count, describe
from chaos.rounds import Round
from harness.clouds.stores import S3Store


@pytest.mark.slow
def test_no_kind_of_fault_breaks_an_invariant(tmp_path, minio):
    with Cluster(tmp_path, S3Store(minio)) as cluster:
        result = Round(cluster, seed=1, pause_s=0.08).run(len(FAULTS))
    history = result.history
    violations = check(history)
    print(describe(count(result, violations), violations))
    assert violations == {}
    assert set(result.hits) == {fault.name for fault in FAULTS}
    # The checks mean something only if the clients met the faults, and got work done among them.
    assert {failure.status for failure in history.failures} >= {None, 500, 503}
    acknowledged = [commit for commit in history.commits if commit.outcome == "acknowledged"]
    assert {len(commit.tables) > 1 for commit in acknowledged} == {False, True}
    assert {read.contract.status for read in history.reads} >= {"fresh", "stale"}
    assert any(entry.is_recovered for ledger in history.ledgers.values() for entry in ledger)
