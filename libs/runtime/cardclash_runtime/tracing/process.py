"""Starts and ends a process's tracing, and ties its log lines to it."""

import os

from structlog.typing import EventDict

from cardclash_runtime.tracing import calls, options, spans


def start(service: str, instance: str) -> None:
    if protocol := options.chosen_protocol(os.environ):
        from cardclash_runtime.tracing.export import SdkRecorder

        spans.recorder = SdkRecorder(service, instance, protocol)


def flush() -> None:
    if spans.recorder:
        spans.recorder.flush()


def add_trace_id(_: object, __: str, line: EventDict) -> EventDict:
    """To a line of a sampled call, or about a sampled match."""
    if spans.recorder:
        if (match_id := line.get("match_id")) and (root := spans.root_of(str(match_id))):
            line.update(root.for_the_log())
        line.update(calls.for_the_log())
    return line
