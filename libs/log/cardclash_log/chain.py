"""The hash chain over a log's stored bytes."""

import hashlib
from collections.abc import Iterable

# The hash that comes before a log's first event.
ORIGIN = bytes(32)


def link(previous: bytes, stored: bytes) -> bytes:
    return hashlib.sha256(previous + stored).digest()


def head_of(events: Iterable[bytes]) -> bytes:
    head = ORIGIN
    for stored in events:
        head = link(head, stored)
    return head
