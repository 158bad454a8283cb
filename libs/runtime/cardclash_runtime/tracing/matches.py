"""The spans of a match's life cycle. Most follow from its events, as they are sent and handled."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.message import DecodeError

from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing, PotRefused
from cardclash_proto.v1 import common_pb2, match_pb2
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.tracing import spans
from cardclash_runtime.tracing.spans import Attributes, Kind, Place, Span

# Both by the last token of the event's subject.
_EVENTS: dict[str, type[Pairing | PotRefused | MatchEnded]] = {
    "paired": Pairing,
    "paired_free": Pairing,
    "pot_opened": Pairing,
    "pot_refused": PotRefused,
    "ended": MatchEnded,
}
_STEPS = {
    ("wallet", "paired"): "open pot",
    ("match", "pot_opened"): "start match",
    ("match", "paired_free"): "start match",
    ("matchmaker", "pot_refused"): "undo pairing",
    ("wallet", "ended"): "settle pot",
    ("matchmaker", "ended"): "free players",
}
_UNTRACED = nullcontext()
_NS_PER_MS = 1_000_000


def match_span_of(match_id: str) -> Place | None:
    """Whichever worker ends the match records that span, from its log."""
    root = spans.root_of(match_id)
    return root and Place(root.trace_id, spans.hashed(match_id))


def left_queue(ticket_id: str, player_id: str, match_id: str, queued_at_ms: int) -> None:
    """The wait goes into the match's trace and the Join's. If they differ, each links the other."""
    roots = {root for id in (match_id, ticket_id) if (root := spans.root_of(id))}
    for root in roots:
        ids: Attributes = {"cardclash.player_id": player_id, "cardclash.match_id": match_id}
        links = list(roots - {root})
        Span("queue", "INTERNAL", root, ids, queued_at_ms * _NS_PER_MS, links=links).end()


def announcing(subject: str, body: bytes) -> AbstractContextManager[None]:
    name = subject.rpartition(".")[2]
    if not spans.recorder or name not in _EVENTS:
        return _UNTRACED
    try:
        event = _EVENTS[name].FromString(body)
    except DecodeError:
        return _UNTRACED
    return _announcing(name, event)


@contextmanager
def _announcing(name: str, event: Any) -> Iterator[None]:
    with _during(list(_spans_of([event], f"announce {name}", "PRODUCER")), "UNAVAILABLE"):
        yield
    if isinstance(event, MatchEnded):
        summary = event.summary
        for span in _spans_of([event], "match", "INTERNAL"):
            span.id, span.start_ns = spans.hashed(summary.id), summary.started_at_ms * _NS_PER_MS
            span.end(summary.ending.ended_at_ms * _NS_PER_MS)


def handling(service: str, subject: str, events: Sequence[Any]) -> AbstractContextManager[None]:
    """Each sampled match of a batch gets a span as long as the whole batch."""
    if not spans.recorder or not (step := _STEPS.get((service, subject.rpartition(".")[2]))):
        return _UNTRACED
    if step == "settle pot":
        events = [event for event in events if event.summary.format.fee]
    batch = list(_spans_of(events, step, "CONSUMER"))
    for span in batch:
        span.attributes["messaging.batch.message_count"] = len(events)
    return _during(batch, "INTERNAL")


@contextmanager
def _during(batch: list[Span], usual_failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for span in batch:
            span.refuse("UNAVAILABLE" if isinstance(error, UnavailableError) else usual_failure)
        raise
    finally:
        now_ns = time.time_ns()
        for span in batch:
            span.end(now_ns)


def _spans_of(events: Iterable[Any], name: str, kind: Kind) -> Iterator[Span]:
    for event in events:
        match_id = event.summary.id if isinstance(event, MatchEnded) else event.match_id
        if root := spans.root_of(match_id):
            yield Span(name, kind, root, {"cardclash.match_id": match_id, **_facts_of(event)})


def _facts_of(event: Pairing | PotRefused | MatchEnded) -> Attributes:
    if isinstance(event, PotRefused):
        return {}
    match = event.summary if isinstance(event, MatchEnded) else event
    facts: Attributes = {
        "cardclash.game": _word(common_pb2.Game.DESCRIPTOR, match.format.game, "GAME_"),
        "cardclash.mode": _word(common_pb2.Mode.DESCRIPTOR, match.format.mode, "MODE_"),
        "cardclash.kind": _word(common_pb2.MatchKind.DESCRIPTOR, match.kind, "MATCH_KIND_"),
        "cardclash.fee": match.format.fee,
        "cardclash.bots": sum(bool(player.bot) for player in match.players),
    }
    if isinstance(event, MatchEnded):
        reason = event.summary.ending.reason
        facts["cardclash.ending"] = _word(match_pb2.EndReason.DESCRIPTOR, reason, "END_REASON_")
        facts["cardclash.refunded"] = bool(match.format.fee) and not event.payouts
    return facts


def _word(enum: EnumDescriptor, number: int, prefix: str) -> str:
    # A later release may send a number that this one does not know.
    value = enum.values_by_number.get(number)
    return value.name.removeprefix(prefix).lower() if value else str(number)
