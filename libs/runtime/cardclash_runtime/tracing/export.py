"""Hands spans to OpenTelemetry's SDK. Only a service with tracing on imports this."""

import logging
import math
import os
import threading
import time
from collections.abc import Sequence
from importlib.metadata import version

import structlog
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Decision

from cardclash_runtime import metrics
from cardclash_runtime.settings import SettingsError
from cardclash_runtime.tracing import options
from cardclash_runtime.tracing.spans import Place, Span

FLUSH_S = 2.0
_FLUSH_WHILE_FAILING_S = 0.1
_WARN_EVERY_S = 60
_MAX_CAUSE_CHARS = 300
_SAMPLED = trace.TraceFlags(trace.TraceFlags.SAMPLED)

log = structlog.get_logger()


class SdkRecorder:
    def __init__(self, service: str, instance: str, protocol: str) -> None:
        _tidy_variables()
        complaints = _Complaints()
        self._ids = _GivenIds()
        try:
            # The sampler is asked once for each trace, before any of its spans is made.
            self._sampler = TracerProvider(shutdown_on_exit=False).sampler
            self._provider = TracerProvider(
                ALWAYS_ON, _resource(service, instance), False, id_generator=self._ids
            )
            self._exporter = _Watched(_otlp_exporter(protocol), complaints)
            self._provider.add_span_processor(BatchSpanProcessor(self._exporter))
        except Exception as error:  # noqa: BLE001 - the SDK has many kinds, some of them private
            raise SettingsError(f"an {options.PREFIX} variable is invalid: {error}") from None
        self._tracer = self._provider.get_tracer("cardclash", version("cardclash"))
        if complaints.first:
            # Without its arguments, which may quote a header.
            log.warning("a tracing setting was ignored", cause=str(complaints.first.msg))
        log.info("tracing", protocol=protocol, sampler=self._sampler.get_description())

    def is_sampled(self, trace_id: int) -> bool:
        result = self._sampler.should_sample(None, trace_id, "")
        return result.decision is Decision.RECORD_AND_SAMPLE

    def record(self, span: Span, end_ns: int) -> None:
        self._ids.next = span.place
        parent = Context()
        if span.parent.span_id:
            parent = trace.set_span_in_context(
                trace.NonRecordingSpan(_context_of(span.parent)), parent
            )
        made = self._tracer.start_span(
            span.name,
            parent,
            trace.SpanKind[span.kind],
            span.attributes,
            [trace.Link(_context_of(place)) for place in span.links],
            span.start_ns,
        )
        if span.failed:
            made.set_status(trace.StatusCode.ERROR)
        made.end(end_ns)
        metrics.SPANS_RECORDED.inc()

    def flush(self) -> None:
        """The last thing that a process does."""
        # In a thread, since the SDK's own flush ignores its time limit.
        last = threading.Thread(target=self._provider.force_flush, daemon=True)
        last.start()
        last.join(_FLUSH_WHILE_FAILING_S if self._exporter.is_failing else FLUSH_S)


class _GivenIds(IdGenerator):
    next = Place(0, 0)

    def generate_trace_id(self) -> int:
        return self.next.trace_id

    def generate_span_id(self) -> int:
        return self.next.span_id


class _Complaints(logging.Handler):
    """Takes the SDK's log lines, of which there is one for each retry."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.first: logging.LogRecord | None = None
        for name in ("opentelemetry", "urllib3"):
            logging.getLogger(name).addHandler(self)
            logging.getLogger(name).propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        self.first = self.first or record


class _Watched(SpanExporter):
    """Counts what arrives, and logs an outage once. It runs in the SDK's thread."""

    def __init__(self, exporter: SpanExporter, complaints: _Complaints) -> None:
        self._exporter = exporter
        self._complaints = complaints
        self._began_s = math.inf
        self._warned_at_s = -math.inf
        self._has_failed = self._has_warned = False

    @property
    def is_failing(self) -> bool:
        return self._has_failed or time.monotonic() - self._began_s > FLUSH_S

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self._complaints.first, self._began_s = None, time.monotonic()
        try:
            result = self._exporter.export(spans)
        except Exception as error:  # noqa: BLE001 - it is logged below
            result, cause = SpanExportResult.FAILURE, type(error).__name__
        else:
            cause = first.getMessage() if (first := self._complaints.first) else ""
        self._has_failed, self._began_s = result is not SpanExportResult.SUCCESS, math.inf
        if self._has_failed:
            self._warn(cause)
        else:
            metrics.SPANS_EXPORTED.inc(len(spans))
            if self._has_warned:
                self._has_warned = False
                log.info("spans are being exported again")
        return result

    def _warn(self, cause: str) -> None:
        if not self._has_warned and time.monotonic() - self._warned_at_s > _WARN_EVERY_S:
            self._has_warned, self._warned_at_s = True, time.monotonic()
            log.warning("spans cannot be exported", cause=cause[:_MAX_CAUSE_CHARS])


def _tidy_variables() -> None:
    """The standard takes an empty variable for an unset one, but this SDK does not."""
    for name in [name for name in os.environ if name.startswith(options.PREFIX)]:
        if value := os.environ.pop(name).strip():
            os.environ[name] = value


def _resource(service: str, instance: str) -> Resource:
    ours = {
        "service.name": f"cardclash-{service}",
        "service.version": version("cardclash"),
        "service.instance.id": instance,
        "cardclash.service": service,
    }
    return Resource.create(ours).merge(OTELResourceDetector().detect())


def _otlp_exporter(protocol: str) -> SpanExporter:
    if protocol == options.GRPC:
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

    return over_http.OTLPSpanExporter()


def _context_of(place: Place) -> trace.SpanContext:
    return trace.SpanContext(place.trace_id, place.span_id, is_remote=False, trace_flags=_SAMPLED)
