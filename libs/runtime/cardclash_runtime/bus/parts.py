"""Splits a message that is a list into several that NATS takes."""

from collections.abc import Iterator
from typing import TypeVar

from google.protobuf.message import Message

# NATS refuses a message over 1 MiB.
MAX_PART_BYTES = 512 * 1024

M = TypeVar("M", bound=Message)


def in_parts(message: M) -> Iterator[M]:
    """For a message whose fields are all repeated. The items keep their order, and stay whole."""
    if message.ByteSize() <= MAX_PART_BYTES:
        yield message
        return
    items = [(field.name, item) for field, values in message.ListFields() for item in values]
    if len(items) == 1:
        yield message
        return
    for half in (items[: len(items) // 2], items[len(items) // 2 :]):
        part = type(message)()
        for name, item in half:
            getattr(part, name).append(item)
        yield from in_parts(part)
