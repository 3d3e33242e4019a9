"""As much of an Avro writer as manifests need."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

_SYNC = b"freshberg-tests!"


def _long(number: int) -> bytes:
    rest = (number << 1) ^ (number >> 63)
    encoded = bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def _sized(content: bytes) -> bytes:
    return _long(len(content)) + content


def _items(items: Sequence[bytes]) -> bytes:
    return (_long(len(items)) if items else b"") + b"".join(items) + b"\0"


def encode(schema: Any, value: Any) -> bytes:
    """A record is a dictionary, and every union is of null and one other type."""
    if isinstance(schema, list):
        return _long(0) if value is None else _long(1) + encode(schema[1], value)
    match schema if isinstance(schema, str) else schema["type"]:
        case "record":
            return b"".join(encode(one["type"], value.get(one["name"])) for one in schema["fields"])
        case "array":
            return _items([encode(schema["items"], item) for item in value])
        case "int" | "long":
            return _long(value)
        case "boolean":
            return bytes([value])
        case "string":
            return _sized(value.encode())
        case "bytes":
            return _sized(value)
    raise NotImplementedError(schema)


def _deflate(content: bytes) -> bytes:
    return zlib.compress(content, 1, wbits=-15)


def container(
    schema: Any,
    records: Sequence[bytes],
    metadata: Mapping[str, str],
    compress: Callable[[bytes], bytes] = _deflate,
) -> bytes:
    """A file that has the encoded records in one block."""
    header = {"avro.schema": json.dumps(schema), "avro.codec": "deflate", **metadata}
    pairs = [encode("string", key) + encode("string", text) for key, text in header.items()]
    block = _long(len(records)) + _sized(compress(b"".join(records))) + _SYNC
    return b"Obj\x01" + _items(pairs) + _SYNC + (block if records else b"")
