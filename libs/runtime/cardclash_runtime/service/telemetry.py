"""JSON log lines, and the HTTP endpoint for /metrics, /livez and /readyz."""

import asyncio
import logging
import sys
from collections.abc import Callable
from contextlib import suppress

import prometheus_client
import structlog

from cardclash_runtime.service.ports import cannot_listen, listen
from cardclash_runtime.settings import host_port
from cardclash_runtime.tracing.process import add_trace_id

_REQUEST_TIMEOUT_S = 10


def configure_logging(service: str, instance: str, level: str) -> None:
    def identify(
        _: object, __: str, line: structlog.typing.EventDict
    ) -> structlog.typing.EventDict:
        return {**line, "service": service, "instance": instance}

    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        identify,
        add_trace_id,
        # Plain tracebacks: the structured kind prints local variables, such as a live seed.
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.processors.JSONRenderer()],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(sys.stderr)
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(), foreign_pre_chain=shared
        )
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)


async def serve_probes(address: str, is_ready: Callable[[], bool]) -> asyncio.Server:
    """Served from the event loop itself, so that /livez fails when the loop is stuck."""

    def respond(path: bytes) -> tuple[str, bytes]:
        if path == b"/metrics":
            return "200 OK", prometheus_client.generate_latest()
        if path == b"/livez" or (path == b"/readyz" and is_ready()):
            return "200 OK", b"ok\n"
        if path == b"/readyz":
            return "503 Service Unavailable", b"not ready\n"
        return "404 Not Found", b"try /metrics, /livez or /readyz\n"

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.LimitOverrunError):
            async with asyncio.timeout(_REQUEST_TIMEOUT_S):
                request = await reader.readuntil(b"\r\n\r\n")
                target = request.partition(b" ")[2].partition(b" ")[0]
                status, body = respond(target.partition(b"?")[0])
                writer.write(
                    f"HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8"
                    f"\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode()
                    + body
                )
                await writer.drain()
        writer.close()

    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    host, port = host_port(address)
    # asyncio opens every address of a name, but would leave IPv4 out of [::].
    if host == "::":
        return await asyncio.start_server(answer, sock=listen("metrics_address", address))
    try:
        return await asyncio.start_server(answer, host, port)
    except OSError as error:
        raise cannot_listen("metrics_address", address, error.strerror) from None
