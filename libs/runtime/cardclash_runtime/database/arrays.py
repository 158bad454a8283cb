"""Sends the hot path's arrays in PostgreSQL's binary format.

psycopg's own dumper works out a list's type and shape, and quotes each item, in Python. That costs
more than the rest of a batch's statement. A compiled statement knows the type already.
"""

import struct
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from psycopg import postgres, pq
from psycopg.adapt import AdaptersMap, Dumper

_HEAD = struct.Struct("!5i")  # dimensions, whether any is null, items' type, length, first index
_LENGTH = struct.Struct("!i").pack
_NULL = _LENGTH(-1)


def _uuid(text: str) -> bytes:
    return bytes.fromhex(text.replace("-", ""))


# By the name that SQLAlchemy compiles a type to.
_ITEMS: dict[str, Callable[[Any], bytes]] = {
    "uuid": _uuid,
    "text": str.encode,
    "bytea": bytes,
    "boolean": struct.Struct("?").pack,
    "smallint": struct.Struct("!h").pack,
    "integer": struct.Struct("!i").pack,
    "bigint": struct.Struct("!q").pack,
}


class Packed(NamedTuple):
    array_oid: int
    data: bytes


def packer(item_type: str) -> Callable[[Iterable[Any]], Packed] | None:
    """None for a type that is left to psycopg."""
    if (encode := _ITEMS.get(item_type.lower())) is None:
        return None
    info = postgres.types[item_type.lower()]

    def pack(items: Iterable[Any]) -> Packed:
        parts = [_NULL if i is None else _LENGTH(len(b := encode(i))) + b for i in items]
        head = _HEAD.pack(1, _NULL in parts, info.oid, len(parts), 1)
        return Packed(info.array_oid, head + b"".join(parts))

    return pack


class _PackedDumper(Dumper):
    format = pq.Format.BINARY

    def get_key(self, obj: Packed, format: object) -> Any:
        return Packed, obj.array_oid

    def upgrade(self, obj: Packed, format: object) -> Dumper:
        dumper = _PackedDumper(Packed)
        dumper.oid = obj.array_oid
        return dumper

    def dump(self, obj: Packed) -> bytes:
        return obj.data


def register(adapters: AdaptersMap) -> None:
    adapters.register_dumper(Packed, _PackedDumper)
