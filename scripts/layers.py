"""Checks that the folders under server/ depend on each other in one direction only, and that api/
reaches the database only through operations that check access.

docs/reference/architecture.md says what each folder is for. Prints each fault, and exits with 1 if
there is any.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself and those before it.
FOLDERS = """
    base base/time base/json base/system
    iceberg iceberg/metadata iceberg/manifest iceberg/commit
    lineage
    freshness/policy freshness/ledger freshness/manifests freshness/contract freshness/output
    maintenance
    alerts
    storage storage/s3 storage/gcs storage/azure
    db db/catalog db/alerts db/freshness db/follow db/maintenance db/auth db/admin
    auth
    remote
    catalog catalog/read catalog/write catalog/follow catalog/operations catalog/policy
    catalog/lineage catalog/alerts
    jobs
    http
    api api/freshness api/rest api/admin api/mcp api/metrics
    cli cli/serve cli/commands cli/admin cli/alerts
    .
""".split()  # noqa: SIM905

# These do no I/O and read no clock, so their rules can be tested without either.
PURE_LAYERS = ("iceberg", "lineage", "freshness", "maintenance", "alerts")
MAX_MODULES = 22

# What api/ may call with a database but with no actor.
UNCHECKED = (
    "authenticator_",  # Finds out who the actor is.
    "catalog_delete_with_ticket",  # The ticket stands for an actor who was checked.
    "db_in_a_hurry",  # These three read no row.
    "db_pool_statistics",
    "db_check_writable",
)

PROTOTYPE = re.compile(r"(\w+)\(([^;{}()]*)\);")
CALL = re.compile(r"(\w+)\(")
INCLUDE = re.compile(r'^#include "(.+)/[^/"]+"', re.MULTILINE)
COMMENT_OR_TEXT = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)


def code_of(source: str) -> str:
    return COMMENT_OR_TEXT.sub("", source)


def include_faults(folder: str, source: str) -> Iterator[str]:
    for included in sorted(set(INCLUDE.findall(source))):
        if included not in FOLDERS[: FOLDERS.index(folder) + 1]:
            yield f"includes {included}/, which does not come before {folder}/"
        elif included == "base/system" and folder.startswith(PURE_LAYERS):
            yield "includes base/system/, but must do no I/O and read no clock"


def unchecked_functions(server: Path) -> set[str]:
    """Those that reach the database with no actor, and with no row that was found for one."""
    names = set()
    for header in server.rglob("*.h"):
        layer = header.relative_to(server).parts[0]
        for name, parameters in PROTOTYPE.findall(code_of(header.read_text())):
            is_checked = layer != "db" and re.search(
                r"\b(Actor|Relation|Run) \*(?!out)", parameters
            )
            if layer != "api" and "Db *" in parameters and not is_checked:
                names.add(name)
    return {name for name in names if not name.startswith(UNCHECKED)}


def faults(server: Path) -> Iterator[str]:
    unchecked = unchecked_functions(server)
    modules: dict[str, set[str]] = {}
    for file in sorted(server.rglob("*.[ch]")):
        folder = file.parent.relative_to(server).as_posix()
        modules.setdefault(folder, set()).add(file.stem)
        if folder not in FOLDERS:
            yield f"{file}: give {folder}/ its place in the order in scripts/layers.py"
            continue
        source = file.read_text()
        for fault in include_faults(folder, source):
            yield f"{file}: {fault}"
        if folder.startswith("api"):
            for name in sorted(unchecked.intersection(CALL.findall(code_of(source)))):
                yield f"{file}: calls {name}; use an operation that checks the actor's access"
    for folder, names in modules.items():
        if len(names) > MAX_MODULES:
            yield f"{server / folder}: holds {len(names)} modules; split it past {MAX_MODULES}"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1])))
    print(*found, sep="\n", end="\n" if found else "")
    sys.exit(1 if found else 0)
