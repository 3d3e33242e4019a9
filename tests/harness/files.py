"""The files of a warehouse."""

import gzip
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

# How to put an object, given its key, into each bucket that a test has made.
BUCKETS: dict[str, Callable[[str, bytes], object]] = {}


def local_path(location: str) -> Path:
    return Path("/" + location.removeprefix("file:").lstrip("/"))


def write_file(location: str, content: bytes) -> None:
    """Nothing is written to a bucket that is not in `BUCKETS`, such as a mock's."""
    if location.startswith(("/", "file:")):
        local_path(location).parent.mkdir(parents=True, exist_ok=True)
        local_path(location).write_bytes(content)
        return
    _, _, bucket, key = location.split("/", 3)
    if bucket in BUCKETS:
        BUCKETS[bucket](key, content)


def files_under(location: str | Path) -> set[Path]:
    return {path for path in local_path(str(location)).rglob("*") if path.is_file()}


def read_metadata(location: str) -> Any:
    """Like engines, it goes by the name to tell whether the file is compressed."""
    content = local_path(location).read_bytes()
    return json.loads(gzip.decompress(content) if ".gz" in local_path(location).name else content)


def write_metadata(metadata: Any, name: str = "00007-copy.metadata.json") -> str:
    """Puts it in the folder of its own location, and gives the file's."""
    location = f"{metadata['location']}/metadata/{name}"
    write_file(location, json.dumps(metadata).encode())
    return location
