"""`cardclash up`."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli.output import printable
from cardclash_cli.stack_errors import reporting_stack_errors

if TYPE_CHECKING:
    from cardclash_stack.status import Status


def up(
    port: Annotated[
        int | None,
        typer.Option(help="The gRPC port, 50051 by default. 0 picks free ports for everything."),
    ] = None,
    web_port: Annotated[
        int | None, typer.Option(help="The web port: 8080 by default, or the one after --port.")
    ] = None,
    replicas: Annotated[
        str, typer.Option(help="How many of each service to run, like match=2,gateway=2.")
    ] = "",
    nats_nodes: Annotated[int, typer.Option(help="1, or 3 for a NATS cluster.")] = 1,
    servers_only: Annotated[
        bool, typer.Option("--servers-only", help="Start and migrate only PostgreSQL and NATS.")
    ] = False,
    monitoring: Annotated[
        bool, typer.Option("--monitoring", help="Also run Prometheus, with the alert rules.")
    ] = False,
    stop_on_eof: Annotated[
        bool, typer.Option("--stop-on-eof", help="Stop when standard input closes.")
    ] = False,
) -> None:
    """Run PostgreSQL, NATS and the four services on this machine, until Ctrl-C."""
    from cardclash_runtime.tracing.options import chosen_protocol
    from cardclash_stack.plan import Plan, parse_replicas
    from cardclash_stack.settings import load_settings

    with reporting_stack_errors():
        plan = Plan(port, web_port, parse_replicas(replicas), nats_nodes, servers_only, monitoring)
        settings = load_settings()
        chosen_protocol(os.environ)  # a mistake is named before any server starts

        from cardclash_stack.up import run

        def announce(status: "Status") -> None:
            _say("Card Clash is ready. Ctrl-C stops it.")
            if status.grpc:
                _say(f"  gRPC  {status.grpc}")
                _say(f"  Web   {status.web}")
            for process in status.processes:
                if process.name == "prometheus":
                    _say(f"  Prometheus  http://{process.address}")
            _say(f"  Logs  {settings.data_dir / 'logs'}")

        run(plan, settings, say=_say, on_ready=announce, stop_on_eof=stop_on_eof)
    _say("Stopped.")


def _say(line: str) -> None:
    # A closed terminal or pipe is no reason to bring the stack down.
    with suppress(OSError):
        typer.echo(printable(line))
