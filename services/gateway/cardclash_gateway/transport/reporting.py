"""Counts and logs how calls end."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.edge.limits import Rate
from cardclash_gateway.transport.status import code_name
from cardclash_runtime.errors import ApiError
from cardclash_runtime.metrics import BUGS

# For each reason, so that a flood of one kind hides no other.
REFUSALS_LOGGED_A_MINUTE = 60

log = structlog.get_logger()


class Reporter:
    def __init__(self, now_s: Callable[[], float] = time.monotonic) -> None:
        self._lines = Rate(REFUSALS_LOGGED_A_MINUTE, 60, "log lines", now_s)
        self._unlogged: Counter[str] = Counter()

    @contextmanager
    def call(self, method: str, trace_id: str) -> Iterator[None]:
        """Also turns a bug into INTERNAL."""
        code = "CANCELLED"
        try:
            yield
            code = "OK"
        except ApiError as error:
            code = code_name(error.reason)
            self._refused(method, trace_id, error.reason)
            raise
        except Exception as error:
            code = "INTERNAL"
            BUGS.inc()
            log.exception("a call failed", method=method, request_id=trace_id)
            raise ApiError("INTERNAL", f"the server has a bug; quote request {trace_id}") from error
        finally:
            metrics.RPCS.labels(method, code).inc()

    def _refused(self, method: str, trace_id: str, reason: str) -> None:
        metrics.REFUSALS.labels(reason).inc()
        if self._lines.wait_or_spend_s(reason):
            self._unlogged[reason] += 1
            return
        more = {"unlogged": count} if (count := self._unlogged.pop(reason, 0)) else {}
        log.info("call refused", method=method, request_id=trace_id, reason=reason, **more)
