"""OpenTelemetry traces, as docs/operators/tracing.md describes them."""
