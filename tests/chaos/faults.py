"""The kinds of fault. Each does its harm, mends it, and tells whether it hit as its name says."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Literal

from chaos.cluster import Cluster
from chaos.rewinds import fail_over, restore, return_to_snapshot
from chaos.traps import Hit, Step
from harness import Server

# Whether the step is lost, takes effect unanswered, or arrives after the server has given up on it.
Moment = Literal["before", "after", "late"]

LONGEST_DELAY_S = 0.05
SERVER_RETRIES = 4


@dataclass(frozen=True)
class Fault:
    name: str
    weight: float
    inflict: Callable[[Cluster, Random], bool]


def _kill(server: Server) -> None:
    process = server.process
    assert server.is_running, f"a server ended by itself:\n{server.log[-8000:]}"
    server.kill()
    assert process.returncode == -signal.SIGKILL


def kill(cluster: Cluster, random: Random) -> bool:
    server = random.choice(cluster.servers)
    _kill(server)
    server.start()
    return True


def kill_at(step: Step, cluster: Cluster, _: Random) -> bool:
    """Between a step's effect and its answer."""

    def act(hit: Hit) -> bool:
        if hit.deliver():
            _kill(cluster.servers[hit.replica])
            killed.append(cluster.servers[hit.replica])
        return bool(killed)

    killed: list[Server] = []
    has_hit = cluster.traps.catch(step, act)
    for server in killed:
        server.start()
    return has_hit


def restart_database(crash: bool, cluster: Cluster, _: Random) -> bool:
    cluster.postgres.restart(crash)
    return True


def crash_database_at(step: Step, cluster: Cluster, _: Random) -> bool:
    """Between a step's effect and its answer, so that the server cannot look up the outcome."""

    def act(hit: Hit) -> bool:
        has_effect = hit.deliver()
        if has_effect:
            cluster.postgres.stop(crash=True)
        return has_effect

    has_hit = cluster.traps.catch(step, act)
    if has_hit:
        cluster.postgres.start()
    return has_hit


def cut(step: Step, moment: Moment, cluster: Cluster, random: Random) -> bool:
    def act(hit: Hit) -> bool:
        if moment == "late":
            hit.hang_up()
            time.sleep(delay_s)
            # Another commit may have come first, which is part of the fault.
            hit.deliver()
        return moment != "after" or hit.deliver()

    delay_s = random.uniform(0, LONGEST_DELAY_S)
    return cluster.traps.catch(step, act)


def fail_store(step: Step, moment: Moment, repeats: int, cluster: Cluster, random: Random) -> bool:
    def act(hit: Hit) -> bool:
        hit.reply, hit.repeats = reply, repeats
        return moment == "before" or hit.deliver()

    # libcurl itself retries after a dropped connection, which would upset the count of repeats.
    # So would a 503, which is repeated for as long as the server's patience lasts.
    errors = [cluster.store.error(500), cluster.store.error(503), None]
    reply = errors[0] if repeats else random.choice(errors)
    return cluster.traps.catch(step, act)


# One at a time, because a server does not start while the database is down.
PROCESS_FAULTS = [
    Fault("kill -9 at any moment", 3, kill),
    Fault("kill -9 after the file is written", 1, partial(kill_at, "write")),
    Fault("kill -9 after the swap", 1, partial(kill_at, "swap")),
    Fault("kill -9 inside a transaction", 1, partial(kill_at, "part")),
    Fault("kill -9 after COMMIT", 1, partial(kill_at, "commit")),
    Fault("database restart, fast", 1, partial(restart_database, False)),
    Fault("database restart, immediate", 1, partial(restart_database, True)),
    Fault("database crash after the swap", 1, partial(crash_database_at, "swap")),
    Fault("database crash after COMMIT", 1, partial(crash_database_at, "commit")),
    # Each of these takes seconds.
    Fault("failover, synchronous", 0.1, partial(fail_over, True, "running")),
    Fault("failover, asynchronous", 0.1, partial(fail_over, False, "running")),
    Fault("failover, asynchronous, servers killed", 0.1, partial(fail_over, False, "killed")),
    Fault("restore, servers stopped", 0.1, partial(restore, "stopped")),
    Fault("restore, servers running", 0.1, partial(restore, "running")),
    Fault("database disk put back to a snapshot", 0.1, return_to_snapshot),
]

# These run beside the others, so that faults overlap.
NETWORK_FAULTS = [
    Fault("swap cut before its effect", 2, partial(cut, "swap", "before")),
    Fault("swap cut after its effect", 2, partial(cut, "swap", "after")),
    Fault("swap cut and delivered late", 2, partial(cut, "swap", "late")),
    Fault("transaction cut between its tables", 1, partial(cut, "part", "after")),
    Fault("COMMIT cut before its effect", 2, partial(cut, "commit", "before")),
    Fault("COMMIT cut after its effect", 2, partial(cut, "commit", "after")),
    Fault("COMMIT cut and delivered late", 2, partial(cut, "commit", "late")),
    Fault("storage write fails before its effect", 1, partial(fail_store, "write", "before", 0)),
    Fault("storage write fails after its effect", 1, partial(fail_store, "write", "after", 0)),
    Fault("storage read fails", 1, partial(fail_store, "read", "before", 0)),
    Fault(
        "storage write and its retries fail before their effect",
        1,
        partial(fail_store, "write", "before", SERVER_RETRIES),
    ),
    Fault(
        "storage write and its retries fail after their effect",
        1,
        partial(fail_store, "write", "after", SERVER_RETRIES),
    ),
    Fault(
        "storage read and its retries fail",
        1,
        partial(fail_store, "read", "before", SERVER_RETRIES),
    ),
]

FAULTS = PROCESS_FAULTS + NETWORK_FAULTS
# So many network faults wait at once, and they are that much more frequent.
NETWORK_LANES = 3


def plan(count: int, random: Random) -> list[Fault]:
    """Every kind once, and then more by weight up to `count`."""
    weights = [fault.weight * (NETWORK_LANES if fault in NETWORK_FAULTS else 1) for fault in FAULTS]
    faults = FAULTS + random.choices(FAULTS, weights, k=max(count - len(FAULTS), 0))
    random.shuffle(faults)
    return faults
