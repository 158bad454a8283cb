"""The spans of a unary call: at the gateway, and at each service that the gateway asks."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, NamedTuple

from google.protobuf.descriptor import MethodDescriptor

from cardclash_proto.bus.v1.calls_pb2 import Caller, Trace
from cardclash_runtime.errors import ApiError
from cardclash_runtime.tracing import spans
from cardclash_runtime.tracing.spans import Attributes, Place, Span

# Each may become the root of a match's trace, which several players share and so no client owns.
_ROOTS_OF_MATCHES = ("JoinQueue", "StartPractice", "CreateLobby", "Rematch")
# Only a version after 00 may have more fields.
_TRACEPARENT = re.compile(
    r"(?!ff|00.{54})[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(?:-|\Z)"
)
_UNTRACED = nullcontext()


class _Call(NamedTuple):
    key: str
    span: Span | None  # None unless it is sampled


class Arrival(NamedTuple):
    at_ns: int
    client_span: Place | None


_call: ContextVar[_Call] = ContextVar("call", default=_Call("", None))  # noqa: B039
_arrival: ContextVar[Arrival] = ContextVar("arrival")


def note_arrival(traceparent: str) -> None:
    """A request has reached the gateway, and may have to wait for its turn."""
    if spans.recorder:
        _arrival.set(Arrival(time.time_ns(), read_traceparent(traceparent)))


def arrival() -> Arrival | None:
    return _arrival.get(None)


def read_traceparent(header: str) -> Place | None:
    """Its flags are left out: the server alone decides what is sampled."""
    if found := _TRACEPARENT.match(header):
        place = Place(int(found[1], 16), int(found[2], 16))
        return place if all(place) else None
    return None


def at_gateway(
    method: MethodDescriptor, transport: str, is_trusted: bool, has_room: Callable[[], bool]
) -> AbstractContextManager[None]:
    """A stranger's trace only gets a link, or it could put spans into anybody's."""
    if not spans.recorder or not (arrived := arrival()):
        return _UNTRACED
    key, span = spans.new_key(), None
    if (root := spans.root_of(key)) and has_room():
        span = server_span(method, transport, Place(root.trace_id, 0), arrived)
        span.id = root.span_id
        if arrived.client_span and is_trusted and method.name not in _ROOTS_OF_MATCHES:
            span.parent, span.links = arrived.client_span, ()
    return _during(_Call(key, span))


def server_span(method: MethodDescriptor, transport: str, parent: Place, arrived: Arrival) -> Span:
    service = method.containing_service.full_name
    attributes: Attributes = {"cardclash.transport": transport}
    links = [arrived.client_span] if arrived.client_span else []
    return Span(
        f"{service}/{method.name}", "SERVER", parent, attributes, arrived.at_ns, links=links
    )


def at_service(request_name: str, caller: Caller) -> AbstractContextManager[None]:
    if not spans.recorder or not caller.HasField("trace"):
        return _UNTRACED
    trace, span = caller.trace, None
    if trace.span_id:
        parent = Place(int.from_bytes(trace.trace_id), trace.span_id)
        span = Span(request_name.removesuffix("Request"), "SERVER", parent)
    return _during(_Call(trace.key, span))


@contextmanager
def _during(call: _Call) -> Iterator[None]:
    token, reason = _call.set(call), "CANCELLED"
    try:
        yield
        reason = ""
    except Exception as error:
        reason = error.reason if isinstance(error, ApiError) else "INTERNAL"
        raise
    finally:
        _call.reset(token)
        if call.span:
            if reason:
                call.span.refuse(reason)
            call.span.end()


def note_subject(player_id: str, match_id: str) -> None:
    if span := _call.get().span:
        ids = {"cardclash.player_id": player_id, "cardclash.match_id": match_id}
        span.attributes |= {name: id for name, id in ids.items() if id}


def note_response(response: Any) -> None:
    """Links a call that has joined somebody else's match or lobby to that one's trace."""
    if span := _call.get().span:
        fields = response.DESCRIPTOR.fields_by_name
        joined = response.ticket.match_id if "ticket" in fields else ""
        joined = response.lobby.id if "lobby" in fields else joined
        if joined and (root := spans.root_of(joined)) and root != span.place:
            span.links = [*span.links, root]


def current_key() -> str:
    return _call.get().key


def for_the_log() -> dict[str, str]:
    span = _call.get().span
    return span.place.for_the_log() if span else {}


def for_the_bus() -> Trace | None:
    key, span = _call.get()
    if span:
        return Trace(key=key, trace_id=span.parent.trace_id.to_bytes(16), span_id=span.id)
    # Or the ticket would draw a key of its own, and might be sampled without its Join.
    return Trace(key=key) if key else None
