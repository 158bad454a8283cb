"""Counts and logs how calls end."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import structlog
from google.protobuf.message import Message

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Rate
from cardclash_gateway.transport.status import code_name
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import is_id
from cardclash_runtime.metrics import BUGS

# For each reason, so that a flood of one kind hides no other.
REFUSALS_LOGGED_A_MINUTE = 60

log = structlog.get_logger()


@dataclass(slots=True)
class Call:
    """What is known of a call so far."""

    method: str
    request_id: str
    transport: str = ""
    player_id: str = ""
    match_id: str = ""

    def note_request(self, request: Message) -> None:
        """It need not be valid."""
        match_id = getattr(request, "match_id", "")
        self.match_id = match_id if match_id and is_id(match_id) else ""

    def for_the_log(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


class Reporter:
    def __init__(self, now_s: Callable[[], float] = time.monotonic) -> None:
        self._lines = Rate(REFUSALS_LOGGED_A_MINUTE, 60, "log lines", now_s)
        self._unlogged: Counter[str] = Counter()

    @contextmanager
    def call(self, call: Call) -> Iterator[None]:
        """Also turns a bug into INTERNAL."""
        code = "CANCELLED"
        try:
            yield
            code = "OK"
        except ApiError as error:
            code = code_name(error.reason)
            metrics.REFUSALS.labels(error.reason).inc()
            self.log_refusal(call, error.reason)
            raise
        except Exception as error:
            code = "INTERNAL"
            BUGS.inc()
            log.exception("a call failed", **call.for_the_log())
            advice = f"quote request {call.request_id}"
            raise ApiError("INTERNAL", f"the server has a bug; {advice}") from error
        finally:
            metrics.RPCS.labels(call.method, code).inc()

    def command_refused(self, client: Client, request: AttachRequest | None, reason: str) -> None:
        """On a stream. `request` is None if it could not be read."""
        call = Call("Attach", client.request_id, client.transport, client.identity.player_id)
        if request and (kind := request.WhichOneof("command")):
            command = getattr(request, kind)
            call.method = command.DESCRIPTOR.name.removesuffix("Request")
            call.note_request(command)
        self.log_refusal(call, reason)

    def log_refusal(self, call: Call, reason: str) -> None:
        if self._lines.wait_or_spend_s(reason):
            self._unlogged[reason] += 1
            return
        more = {"unlogged": count} if (count := self._unlogged.pop(reason, 0)) else {}
        log.info("call refused", **call.for_the_log(), reason=reason, **more)
