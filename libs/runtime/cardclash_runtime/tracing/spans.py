"""Spans, and the traces that they belong to. Nothing here needs OpenTelemetry's SDK.

A trace has a *key*: the random end of an id. Its trace id, its root span's id and whether it is
sampled all follow from the key. A gateway draws a key for each call. A ticket or a lobby takes the
key of the call that made it, and a match that of its oldest ticket or its lobby. So whoever knows a
match's id knows its trace, and no row, event or log has to carry one.
"""

import hashlib
import random
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple, Protocol, TypeAlias

from cardclash_runtime.ids import is_id, new_id

# 60 bits. An id keeps its own time, and 12 random bits besides.
_KEY_CHARS = 16

Kind: TypeAlias = Literal["INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"]
Attributes: TypeAlias = dict[str, str | int | float | bool]


class Place(NamedTuple):
    """Names a span."""

    trace_id: int
    span_id: int

    def for_the_log(self) -> dict[str, str]:
        return {"trace_id": f"{self.trace_id:032x}"}


class Recorder(Hashable, Protocol):
    def is_sampled(self, trace_id: int) -> bool: ...

    def record(self, span: "Span", end_ns: int) -> None: ...

    def flush(self) -> None: ...


recorder: Recorder | None = None  # None while tracing is off


def new_span_id() -> int:
    return random.getrandbits(64) or 1


@dataclass(slots=True)
class Span:
    """Attributes are ids, amounts and names from fixed lists: never a request or a message."""

    name: str
    kind: Kind
    parent: Place  # a root's has the span id 0
    attributes: Attributes = field(default_factory=dict)
    start_ns: int = field(default_factory=time.time_ns)
    id: int = field(default_factory=new_span_id)
    links: Sequence[Place] = ()
    failed: bool = False

    @property
    def place(self) -> Place:
        return Place(self.parent.trace_id, self.id)

    def refuse(self, reason: str) -> None:
        self.attributes["cardclash.refusal"] = reason
        self.failed = reason in ("UNAVAILABLE", "INTERNAL")

    def end(self, at_ns: int | None = None) -> None:
        if recorder:
            # The start may be by another host's clock.
            recorder.record(self, max(self.start_ns, at_ns or time.time_ns()))


def key_of(id: str) -> str:
    return id[-_KEY_CHARS:]


def new_key() -> str:
    return key_of(new_id())


def with_key(id: str, key: str) -> str:
    """The new `id`, changed so that it belongs to that trace."""
    if recorder and len(key) == _KEY_CHARS and is_id(changed := id[:-_KEY_CHARS] + key):
        return changed
    return id


def root_of(id_or_key: str) -> Place | None:
    """None unless its trace is sampled."""
    return _sampled_root(recorder, key_of(id_or_key)) if recorder else None


@lru_cache(maxsize=8192)
def _sampled_root(recorder: Recorder, key: str) -> Place | None:
    trace_id = hashed(key, size=16)
    return Place(trace_id, hashed(key)) if recorder.is_sampled(trace_id) else None


def hashed(text: str, size: int = 8) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())
