"""A service's life cycle.

It waits for its database and NATS, serves until a signal, and exits. SIGTERM drains, and SIGINT or
a second SIGTERM stops at once. A bug in a background task ends the process: whatever it held is in
PostgreSQL, and another replica or its successor carries on from there.
"""

import asyncio
import os
import resource
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from importlib.metadata import version
from typing import Any, Generic, NoReturn, TypeVar

import psycopg
import structlog
import uvloop

from cardclash_proto.bus.v1 import calls_pb2
from cardclash_runtime import metrics
from cardclash_runtime.bus import cluster, consumers, outbox
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.subjects import ServiceName
from cardclash_runtime.database import failures, schema
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError, cause_of
from cardclash_runtime.ids import new_id
from cardclash_runtime.service import heap
from cardclash_runtime.service.database_checks import DatabaseChecks
from cardclash_runtime.service.dependencies import DEPENDENCIES, GATEWAY_NEEDS
from cardclash_runtime.service.health import POLL_S, Health
from cardclash_runtime.service.telemetry import configure_logging, serve_probes
from cardclash_runtime.settings import ServiceSettings, SettingsError, load, required, variable
from cardclash_runtime.tracing import process as tracing

_LAG_PROBE_S = 0.2
_RETRY_S = 0.25

S = TypeVar("S", bound=ServiceSettings)

log = structlog.get_logger()


class Service(Generic[S]):
    def __init__(self, name: ServiceName, settings: S, db: Database) -> None:
        self.name = name
        self.id = new_id()
        self.settings = settings
        self.db = db
        self.bus = Bus(name)
        self.calls = Calls(self.bus, settings.max_waiting_calls)
        self.outbox = outbox.Outbox(db, name)
        self.inbox = Inbox(db, name)
        self.health = Health()
        self.leaving = asyncio.Event()
        self.hurried = asyncio.Event()
        self.lag_s = 0.0  # how late the event loop has been running of late
        self.hidden_lag_s: Callable[[], float] = lambda: 0  # of work that has yet to reach the loop
        self.on_lag: Callable[[float], None] = lambda _: None  # told each measurement
        self.failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._consumers = consumers.Consumers(self.bus, self.inbox, settings)
        self._relay = outbox.Relay(self.outbox, self.bus)
        self._tasks: set[asyncio.Task[None]] = set()
        self._serving = False

    @property
    def is_ready(self) -> bool:
        needs = GATEWAY_NEEDS if self.name == "gateway" else DEPENDENCIES
        return self._serving and self.health.has(needs) and not self.leaving.is_set()

    @property
    def is_overloaded(self) -> bool:
        return self.lag_s > self.settings.overload_lag_s

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_done)

    def _task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self.failed.done():
            self.failed.set_exception(error)

    def every(self, interval_s: float, step: Callable[[], Awaitable[object]]) -> None:
        """Run `step` now and then again and again. An outage, or a peer's bug, only skips a run."""

        async def repeat() -> None:
            while True:
                try:
                    await step()
                except UnavailableError:
                    pass
                except ApiError as error:
                    log.error("another service refused a periodic call", reason=error.reason)
                await asyncio.sleep(interval_s)

        self.spawn(repeat())

    async def connect(self) -> None:
        metrics.INFO.labels(self.name, version("cardclash")).set(1)
        metrics.READY.set_function(lambda: self.is_ready)
        health = self.health
        health.mirror("database", lambda: False)
        health.mirror("nats", lambda: self.bus.client.is_connected)
        await wait_for("the database", self._check_schema)
        checks = DatabaseChecks(self.db, self.name, health, self.settings.sweep_s)
        failures.observers.append(checks.note)
        await self.bus.connect(self.settings)
        health.expect("nats_permissions")
        self.spawn(self._watch_bus())
        self.spawn(cluster.stay_with_the_most(self.bus.client))
        self.spawn(self._measure_lag())
        for check in (checks.ping, checks.inspect, self._check_permissions, health.poll):
            self.every(POLL_S, check)

    async def _check_schema(self) -> None:
        try:
            migrated = await schema.is_migrated(self.db, self.name)
        except psycopg.Error as error:
            raise SettingsError(f"{variable('database_url')}: {error}") from None
        except UnavailableError as error:
            if cause := failures.why_refused(error.__cause__):
                raise SettingsError(f"{variable('database_url')}: {cause}") from None
            raise
        if not migrated:
            raise UnavailableError("the schema is not up to date: run `cardclash migrate`")

    async def start_backend(self) -> None:
        """Start answering calls, consuming events and relaying the outbox."""
        await wait_for("JetStream", self._consumers.check)
        self.health.watch("jetstream", lambda: self._consumers.trouble or self._relay.trouble)
        self.every(consumers.CHECK_S, self._consumers.check)
        self.spawn(self._relay.run())
        self.every(outbox.SWEEP_S, self._relay.sweep)
        self.every(self.settings.sweep_s, self.inbox.measure)
        for subject in self.inbox.handlers:
            self.spawn(self._consumers.run(subject))
        self.calls.answer(calls_pb2.ListSetAside, self.inbox.list_set_aside)
        await self.calls.start()

    async def listen(self, wanted: bool) -> None:
        """Whether to take a share of the events and calls. A new connection to NATS does."""
        await self._consumers.listen(wanted)
        for subscription in tuple(self.calls.subscriptions):
            await self.bus.client.set_interest(subscription, wanted)

    async def until_signalled(self) -> None:
        self.every(heap.TIDY_S, heap.Heap().tidy)
        self._serving = True
        log.info("ready")
        await self.leaving.wait()
        log.info("stopping" if self.hurried.is_set() else "draining")
        await self._consumers.finish()

    async def finish_backend(self) -> None:
        await self.calls.finish()
        # Long enough for a last batch to be handled and relayed. The rest comes again anyway.
        await asyncio.sleep(2 * self.settings.batch_interval_s)
        await self.bus.flush()

    def signalled(self, number: int) -> None:
        if number == signal.SIGINT or self.leaving.is_set():
            self.hurried.set()
        self.leaving.set()
        if not self._serving and not self.failed.done():
            self.failed.set_result(None)

    async def _watch_bus(self) -> None:
        await self.bus.closed.wait()
        raise RuntimeError(f"the bus has closed for good: {self.bus.client.last_error}")

    async def _measure_lag(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            due = loop.time() + _LAG_PROBE_S
            await asyncio.sleep(_LAG_PROBE_S)
            lag_s = max(0.0, loop.time() - due) + self.hidden_lag_s()
            metrics.LOOP_LAG.observe(lag_s)
            self.on_lag(lag_s)
            # Capped, so that one long stall does not read as seconds of overload.
            self.lag_s += 0.2 * (min(lag_s, 3 * self.settings.overload_lag_s) - self.lag_s)

    async def _check_permissions(self) -> None:
        self.health.report("nats_permissions", await self.bus.check_permissions())


async def wait_for(what: str, attempt: Callable[[], Awaitable[object]]) -> None:
    """Try until `attempt` succeeds, with one log line for each different cause."""
    said = ""
    while True:
        try:
            await attempt()
            return
        except UnavailableError as error:
            if cause_of(error) != said:
                said = cause_of(error)
                log.warning(f"waiting for {what}", cause=said)
        await asyncio.sleep(_RETRY_S)


def run_service(
    name: ServiceName, kind: type[S], serve: Callable[[Service[S]], Awaitable[None]]
) -> NoReturn:
    try:
        settings = load(kind)
    except SettingsError as error:
        _exit(2, f"cardclash {name}: {error}")
    # A gateway needs a file for each client, and the usual soft limit is 1,024.
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    uvloop.run(_run(name, settings, serve))


async def _run(
    name: ServiceName, settings: S, serve: Callable[[Service[S]], Awaitable[None]]
) -> NoReturn:
    try:
        url = required(settings.database_url, "database_url")
        required(settings.nats_url, "nats_url")
        service = Service(name, settings, Database(url, name, settings.database_connections))
        configure_logging(name, service.id, settings.log_level)
        tracing.start(name, service.id)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, service.signalled, number)
        await serve_probes(settings.metrics_address, lambda: service.is_ready)

        async def live() -> None:
            await service.connect()
            await serve(service)

        ends = (asyncio.create_task(live()), service.failed)
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    except (SettingsError, schema.SchemaError) as error:
        _exit(2, f"cardclash {name}: {error}")
    except Exception:
        log.exception("crashed")
        _exit(1)
    log.info("stopped")
    _exit(0)


def _exit(code: int, message: str = "") -> NoReturn:
    if message:
        print(message, file=sys.stderr)
    tracing.flush()
    sys.stderr.flush()
    # Not a clean shutdown of the loop: nats-py swallows cancellation, and nothing is unsaved.
    os._exit(code)
