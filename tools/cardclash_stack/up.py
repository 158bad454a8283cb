"""`cardclash up`: starts everything in order and looks after it until told to stop."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from cardclash_runtime.bus.subjects import PERMISSIONS, SERVICES
from cardclash_stack import database, nats_server, postgres
from cardclash_stack.archive import local_archive
from cardclash_stack.directory import DataDirectory
from cardclash_stack.errors import StackError
from cardclash_stack.plan import Plan
from cardclash_stack.ports import Ports
from cardclash_stack.programs import (
    NATS_SERVER,
    POSTGRES,
    PROMETHEUS,
    default_cache_dir,
    find_program,
)
from cardclash_stack.prometheus import prometheus_child
from cardclash_stack.services import reserve_gateway_addresses, service_children
from cardclash_stack.settings import Settings
from cardclash_stack.status import Credentials, Status, write_status
from cardclash_stack.supervisor import STOP_SIGNALS, StopRank, Supervisor, supervising

TEND_EVERY_S = 0.05
REFUND_TIMEOUT_S = 2.0

Say = Callable[[str], None]


def run(
    plan: Plan,
    settings: Settings,
    *,
    say: Say,
    on_ready: Callable[[Status], None],
    stop_on_eof: bool = False,
) -> None:
    """Returns once a signal, or with `stop_on_eof` the end of standard input, has stopped it."""
    directory = DataDirectory(settings.data_dir.absolute())
    for number in STOP_SIGNALS:
        # nohup asks for SIGHUP to be ignored. A shell ignores SIGINT for `&` without being asked.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        with Ports() as ports, supervising(directory) as supervisor:
            try:
                status = _start(plan, settings, directory, ports, supervisor, say)
                with suppress(KeyboardInterrupt):
                    on_ready(status)
                    _look_after(supervisor, directory, status, say, stop_on_eof)
            finally:
                _ignore_stop_signals()
            supervisor.stop(through=StopRank.MATCH_WORKER)
            if not plan.servers_only:
                # What the wallet has no time for now, it refunds on the next start.
                with suppress(StackError):
                    database.wait_for_settlement(status.database_url, REFUND_TIMEOUT_S)
    except KeyboardInterrupt:
        return
    except OSError as error:
        raise StackError(f"{error.filename or directory.path}: {error.strerror}") from None


def _interrupt(number: int, frame: object) -> NoReturn:
    _ignore_stop_signals()
    raise KeyboardInterrupt


def _ignore_stop_signals() -> None:
    # Stopping is bounded, and a second Ctrl-C in the middle of it would only cut the refunds short.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _start(
    plan: Plan,
    settings: Settings,
    directory: DataDirectory,
    ports: Ports,
    supervisor: Supervisor,
    say: Say,
) -> Status:
    gateways = reserve_gateway_addresses(plan, settings, ports)
    nats_urls = _provide_nats(plan, settings, directory, ports, supervisor, say)
    admin_url = _provide_database(settings, directory, ports, supervisor, say)
    for service in SERVICES:
        if not database.is_up_to_date(admin_url, service):
            database.migrate_service(admin_url, service)
    database_urls = database.allow_logins(admin_url, directory, [*SERVICES, "auditor", "archiver"])
    supervisor.wait_until_ready(supervisor.children)

    credentials = Credentials(
        admin_database_url=admin_url,
        database_urls={name: database_urls[name] for name in SERVICES},
        nats_urls=nats_urls,
        archiver_url=database_urls["archiver"],
        archive_url=settings.archive_url or local_archive(directory.path),
    )
    services = service_children(plan, directory, ports, gateways, credentials)
    for child in services:
        supervisor.start(child)
    if plan.monitoring:
        program = find_program(PROMETHEUS, settings.prometheus_path, _cache_dir(settings), say)
        watched = [child.process for child in services]
        supervisor.start(prometheus_child(directory, program, ports.reserve(), watched))
    supervisor.wait_until_ready(supervisor.children)
    status = Status(
        pid=os.getpid(),
        grpc=services[0].process.grpc if services else None,
        web=services[0].process.web if services else None,
        database_url=database_urls["auditor"],
        processes=[child.process for child in supervisor.children],
        credentials=credentials,
    )
    write_status(directory, status)
    return status


def _provide_nats(
    plan: Plan,
    settings: Settings,
    directory: DataDirectory,
    ports: Ports,
    supervisor: Supervisor,
    say: Say,
) -> dict[str, str]:
    """Each NATS user's URL."""
    if settings.nats_url:
        external = settings.nats_url.get_secret_value()
        if plan.nats_nodes > 1:
            raise StackError("--nats-nodes starts NATS, but CARDCLASH_NATS_URL names another")
        nats_server.check_reachable(external)
        return dict.fromkeys(SERVICES, external)
    program = find_program(NATS_SERVER, settings.nats_server_path, _cache_dir(settings), say)
    nodes = nats_server.start_nats(supervisor, directory, program, ports, plan.nats_nodes)
    return {service: nats_server.nats_url(directory, nodes, service) for service in PERMISSIONS}


def _provide_database(
    settings: Settings, directory: DataDirectory, ports: Ports, supervisor: Supervisor, say: Say
) -> str:
    """The administrator's URL."""
    if settings.database_url:
        return settings.database_url.get_secret_value()
    program = find_program(
        POSTGRES,
        settings.postgres_bin_dir / POSTGRES.name if settings.postgres_bin_dir else None,
        _cache_dir(settings),
        say,
        prefer=lambda path: postgres.can_open(path, directory),
    )
    port = ports.reserve()
    supervisor.wait_until_ready([postgres.start_postgres(supervisor, directory, program, port)])
    url = postgres.admin_url(directory, port)
    if postgres.has_statement_statistics(program):
        database.expose_statement_statistics(url)
    return url


def _cache_dir(settings: Settings) -> Path:
    return settings.cache_dir or default_cache_dir()


def _look_after(
    supervisor: Supervisor, directory: DataDirectory, status: Status, say: Say, stop_on_eof: bool
) -> None:
    watched = [sys.stdin.fileno()] if stop_on_eof else []
    # Python drops an interrupt that lands in a fork's hook or a finalizer, but its handler has run.
    while signal.getsignal(signal.SIGTERM) != signal.SIG_IGN:
        readable, _, _ = select.select(watched, [], [], TEND_EVERY_S)
        if readable and not os.read(readable[0], 4096):
            return
        if news := supervisor.tend():
            write_status(directory, status)
            for line in news:
                say(f"{time.strftime('%H:%M:%S')} {line}")
