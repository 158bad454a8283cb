"""The spans of a command in a match, such as a pick: its time at the gateway, bus and commit."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from cardclash_proto.bus.v1.link_pb2 import SeatRequest
from cardclash_proto.v1 import errors_pb2, play_pb2
from cardclash_runtime.tracing import calls, spans
from cardclash_runtime.tracing.calls import Arrival
from cardclash_runtime.tracing.matches import match_span_of
from cardclash_runtime.tracing.spans import Place, Span

_Answer: TypeAlias = Callable[[errors_pb2.Error | None], None]

# By their fields in an AttachRequest. Highlights are many, and show a player making up its mind.
_METHODS = {
    field.name: method
    for field in play_pb2.AttachRequest.DESCRIPTOR.fields
    for method in play_pb2.DESCRIPTOR.services_by_name["PlayService"].methods
    if field.message_type is method.input_type and field.name != "highlight"
}


def arrival_on_stream() -> Arrival | None:
    return Arrival(time.time_ns(), None) if spans.recorder else None


@dataclass(slots=True)
class Command:
    whole: Span
    bus_span_id: int
    answer: _Answer
    sent_ns: int = 0

    def answered(self, error: errors_pb2.Error | None) -> None:
        self.answer(error)
        whole, now_ns = self.whole, time.time_ns()
        if error:
            # The other reasons can tell what the move was.
            is_outage = error.reason == errors_pb2.ERROR_REASON_UNAVAILABLE
            whole.refuse("UNAVAILABLE" if is_outage else "REFUSED")
        Span("gateway", "INTERNAL", whole.place, {}, whole.start_ns).end(self.sent_ns or now_ns)
        if self.sent_ns:
            Span("bus", "CLIENT", whole.place, {}, self.sent_ns, self.bus_span_id).end(now_ns)
        whole.end(now_ns)


class CommandTraces:
    """A gateway's."""

    def __init__(self, has_room: Callable[[], bool]) -> None:
        self._has_room = has_room
        self._unsent: list[Command] = []

    def begin(
        self,
        request: play_pb2.AttachRequest,
        player_id: str,
        match_id: str,
        transport: str,
        arrived: Arrival,
        answer: _Answer,
    ) -> Command | None:
        """Only once the player is known to have a seat, or it could choose a sampled match."""
        parent = match_span_of(match_id)
        method = parent and _METHODS.get(request.WhichOneof("command") or "")
        if not (parent and method and self._has_room()):
            return None
        whole = calls.server_span(method, transport, parent, arrived)
        whole.attributes |= {"cardclash.player_id": player_id, "cardclash.match_id": match_id}
        self._unsent.append(Command(whole, spans.new_span_id(), answer))
        return self._unsent[-1]

    def sending(self) -> None:
        while self._unsent:
            self._unsent.pop().sent_ns = time.time_ns()


def at_worker(request: SeatRequest) -> list[Span]:
    """The span that `committing` ends, if this worker traces the command."""
    root = spans.root_of(request.match_id)
    return [Span("commit", "SERVER", Place(root.trace_id, request.span_id))] if root else []


@contextmanager
def committing(commands: list[Span], matches: int) -> Iterator[None]:
    began_ns = time.time_ns()
    yield
    now_ns = time.time_ns()
    for span in commands:
        span.attributes["cardclash.commit.matches"] = matches
        span.attributes["cardclash.commit.statement_ms"] = (now_ns - began_ns) / 1e6
        span.end(now_ns)
