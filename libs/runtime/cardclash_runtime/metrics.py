"""The metrics that every service has. Each service's own are in its `metrics.py`."""

from prometheus_client import Counter, Gauge, Histogram

LATENCY_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

INFO = Gauge("cardclash_service_info", "Which service this process runs.", ["service", "version"])
READY = Gauge("cardclash_ready", "1 while this process can take new work.")
DEPENDENCY_UP = Gauge(
    "cardclash_dependency_up", "1 while this process has what it needs.", ["dependency"]
)
LOOP_LAG = Histogram(
    "cardclash_event_loop_lag_seconds",
    "How long work waits for its turn.",
    buckets=LATENCY_BUCKETS_S,
)
BUGS = Counter("cardclash_internal_errors_total", "Calls that failed on a bug.")
LATE_CALLS = Counter(
    "cardclash_late_calls_total", "Calls sent back because they came late, or the clocks differ."
)
OUTBOX_AGE = Gauge("cardclash_outbox_age_seconds", "Age of the oldest overdue outbox row, or 0.")
PUBLISH_FAILURES = Counter(
    "cardclash_publish_failures_total", "Events that JetStream did not take."
)
CONSUMER_LAG = Gauge("cardclash_consumer_lag_events", "Events not yet handled.", ["consumer"])
STALLED_CONSUMERS = Gauge("cardclash_stalled_consumers", "Consumers that deliver nothing.")
REDELIVERIES = Counter("cardclash_redeliveries_total", "Events delivered again.", ["consumer"])
SET_ASIDE = Gauge("cardclash_set_aside_events", "Events that could not be handled.")
SWEPT = Counter("cardclash_swept_total", "Unfinished work that a sweep announced again.")
SPANS_RECORDED = Counter("cardclash_spans_recorded_total", "Spans that were queued for export.")
SPANS_EXPORTED = Counter("cardclash_spans_exported_total", "Spans that the collector has taken.")
