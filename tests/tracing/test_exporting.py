"""A process's settings, and what it does when its collector fails."""

import itertools
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from opentelemetry.trace import get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from cardclash_runtime.settings import SettingsError
from cardclash_runtime.tracing.calls import read_traceparent
from cardclash_runtime.tracing.options import chosen_protocol
from tests.support.collector import PROTOCOLS, Collector
from tests.support.environment import standardise
from tests.web.wire import until

ON = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318"}

# Records as many spans as each line of its input says, and at the end leaves as a service does.
SENDER = """
import os, sys
from cardclash_runtime.service.telemetry import configure_logging
from cardclash_runtime.tracing import process, spans

configure_logging("wallet", "one", "info")
process.start("wallet", "one")
for line in sys.stdin:
    for _ in range(int(line)):
        spans.Span("step", "INTERNAL", spans.root_of(spans.new_key())).end()
    print(flush=True)
process.flush()
os._exit(0)
"""


@contextmanager
def sender(variables, log):
    """Gives a function that returns once so many spans have been recorded."""
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [sys.executable, "-c", SENDER],
            env=os.environ | {"OTEL_BSP_SCHEDULE_DELAY": "20"} | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process,
    ):

        def record(count):
            print(count, file=process.stdin, flush=True)
            assert process.stdout.readline()

        try:
            yield record
            process.stdin.close()
            assert process.wait(60) == 0
        finally:
            process.kill()


def events(log):
    return [json.loads(line)["event"] for line in log.read_text().splitlines()]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_outage_is_logged_once_and_a_hang_holds_up_no_span_and_no_exit(protocol, tmp_path):
    log = tmp_path / "log"
    with Collector(protocol) as collector:
        patient = collector.variables(
            exporter_otlp_timeout=100_000, exporter_otlp_headers="api-key=hush", traces_sampler=""
        )
        with sender(patient, log) as record:
            collector.refuses = True
            for asked in range(1, 6):
                record(1)
                until(lambda: collector.asked >= asked)  # noqa: B023
            collector.refuses = False
            record(1)
            until(lambda: "spans are being exported again" in log.read_text())
            assert collector.headers[0]["api-key"] == "hush"
            assert collector.spans()[0].resource["service.name"] == "cardclash-wallet"

            collector.answers.clear()
            asked = collector.asked
            record(1)
            until(lambda: collector.asked > asked)
            record(3000)  # more than the queue holds
    assert events(log) == ["tracing", "spans cannot be exported", "spans are being exported again"]
    assert "hush" not in log.read_text()


def test_a_collector_that_is_down_is_named_as_the_cause(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{unused.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "2",
            "OTEL_EXPORTER_OTLP_HEADERS": "hush",
        }
        with sender(variables, log := tmp_path / "log") as record:
            record(1)
            until(lambda: "spans cannot be exported" in log.read_text())
    assert events(log) == ["a tracing setting was ignored", "tracing", "spans cannot be exported"]
    assert "refused" in log.read_text() and "hush" not in log.read_text()


def test_with_tracing_off_no_service_loads_opentelemetry():
    script = """
import sys
import cardclash_gateway.main, cardclash_match.main
import cardclash_matchmaker.main, cardclash_wallet.main
from cardclash_runtime.tracing import process
process.start("gateway", "one")
print([name for name in sys.modules if name.startswith(("opentelemetry.sdk", "opentelemetry.exp"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("variables", "protocol"),
    [
        ({}, None),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": " ", "OTEL_TRACES_SAMPLER": "always_on"}, None),
        (ON | {"OTEL_SDK_DISABLED": "TRUE"}, None),
        (ON | {"OTEL_TRACES_EXPORTER": "none"}, None),
        (ON, "http/protobuf"),
        ({"OTEL_TRACES_EXPORTER": "otlp"}, "http/protobuf"),
        (
            {
                "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "127.0.0.1:4317",
                "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "grpc",
                "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
            },
            "grpc",
        ),
    ],
)
def test_what_turns_tracing_on(variables, protocol):
    assert chosen_protocol(variables) == protocol


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1:4318"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:port"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://me:hush@127.0.0.1"),
        ("OTEL_TRACES_SAMPLER", "trace_id_ratio"),
        ("OTEL_TRACES_SAMPLER_ARG", "5%"),
        ("OTEL_TRACES_SAMPLER_ARG", "10"),
        ("OTEL_TRACES_SAMPLER_ARG", "nan"),
    ],
)
def test_a_bad_variable_is_named_and_not_quoted(name, value):
    with pytest.raises(SettingsError, match=f"^{name}: ") as caught:
        chosen_protocol(ON | {"OTEL_TRACES_SAMPLER": "traceidratio", name: value})
    assert value not in str(caught.value)


def test_a_traceparent_is_read_as_the_standards_own_library_reads_it():
    versions, ends = ("00", "01", "ff", "0", ""), ("00", "01", "1", "01-", "01-more", "01,00", "zz")
    traces, spans = ("a1" * 16, "0" * 32, "A1" * 16, "1" * 31), ("b2" * 8, "0" * 16, "2" * 17)
    for header in map("-".join, itertools.product(versions, traces, spans, ends)):
        context = TraceContextTextMapPropagator().extract({"traceparent": header})
        theirs = get_current_span(context).get_span_context()
        expected = (theirs.trace_id, theirs.span_id) if theirs.is_valid else None
        assert read_traceparent(header) == expected, header


def test_the_tests_ignore_a_developers_collector():
    standardise(environment := ON | {"PATH": ""})
    assert not ON.keys() & environment.keys()
