"""An OTLP receiver on loopback, over gRPC or HTTP, that keeps the bytes it is sent."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock

import grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

PROTOCOLS = ("grpc", "http/protobuf")


class Collector:
    def __init__(self, protocol):
        self.protocol = protocol
        self.bodies, self.headers = [], []
        self.asked = 0
        self.refuses = False
        self.answers = threading.Event()  # cleared, every request hangs
        self.answers.set()
        self._spans, self._read = [], 0

    def __enter__(self):
        self.port, self._stop = (
            self._serve_grpc() if self.protocol == "grpc" else self._serve_http()
        )
        return self

    def __exit__(self, *_):
        self.answers.set()
        self._stop()

    def variables(self, **more):
        """`traces_sampler="x"` sets OTEL_TRACES_SAMPLER."""
        chosen = {
            "exporter_otlp_endpoint": f"http://127.0.0.1:{self.port}",
            "exporter_otlp_protocol": self.protocol,
            **more,
        }
        return {f"OTEL_{name.upper()}": str(value) for name, value in chosen.items()}

    @contextmanager
    def exported(self, **more):
        """A stack that starts in the block sends its spans here."""
        with mock.patch.dict(os.environ, self.variables(**more)):
            yield

    def spans(self, **wanted):
        while self._read < len(self.bodies):
            self._spans += _spans_in(self.bodies[self._read])
            self._read += 1
        return [s for s in self._spans if all(getattr(s, k) == v for k, v in wanted.items())]

    def _take(self, body, headers):
        self.asked += 1
        self.answers.wait()
        if self.refuses:
            return False
        self.headers.append({name.lower(): value for name, value in headers})
        self.bodies.append(body)
        return True

    def _serve_grpc(self):
        def export(body, context):
            if not self._take(body, context.invocation_metadata()):
                context.abort(grpc.StatusCode.PERMISSION_DENIED, "refused")
            return b""

        handler = grpc.method_handlers_generic_handler(
            "opentelemetry.proto.collector.trace.v1.TraceService",
            {"Export": grpc.unary_unary_rpc_method_handler(export)},
        )
        server = grpc.server(ThreadPoolExecutor(16), [handler], options=[("grpc.so_reuseport", 0)])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        return port, lambda: server.stop(0).wait()

    def _serve_http(self):
        take = self._take

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                is_taken = self.path == "/v1/traces" and take(body, self.headers.items())
                self.send_response(200 if is_taken else 403)
                self.send_header("content-length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None  # a sender that gave up waiting
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server.server_port, lambda: (server.shutdown(), server.server_close())


def _spans_in(body):
    for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
        resource = _values(batch.resource.attributes)
        for span in (span for scope in batch.scope_spans for span in scope.spans):
            attributes = _values(span.attributes)
            yield SimpleNamespace(
                name=span.name.rpartition("/")[2],
                service=resource["cardclash.service"],
                resource=resource,
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                links=[(link.trace_id.hex(), link.span_id.hex()) for link in span.links],
                start=span.start_time_unix_nano,
                end=span.end_time_unix_nano,
                failed=span.status.code == span.status.STATUS_CODE_ERROR,
                attributes=attributes,
                match=attributes.get("cardclash.match_id"),
                player=attributes.get("cardclash.player_id"),
            )


def _values(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}
