"""`cardclash status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli.output import FAILED_CHECK, fail, print_json
from cardclash_cli.stack_errors import reporting_stack_errors

if TYPE_CHECKING:
    from cardclash_stack.status import Status

NOT_RUNNING = {
    "ready": False,
    "pid": None,
    "grpc": None,
    "web": None,
    "database_url": None,
    "processes": (),
}


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show the local stack's addresses and processes. Exit 1 unless all of it is ready."""
    from cardclash_runtime.settings import load_settings
    from cardclash_stack.status import read_status

    with reporting_stack_errors():
        data_dir = load_settings().data_dir
        found = read_status(data_dir)
    if found is None:
        if as_json:
            print_json(NOT_RUNNING)
        fail(f"no stack is up in {data_dir}; start one with `cardclash up`", FAILED_CHECK)
    if as_json:
        private = {"credentials": True, "processes": {"__all__": {"health"}}}
        print_json(found.model_dump(exclude=private))  # type: ignore[arg-type]
    else:
        _print_table(found)
    if not found.ready:
        raise typer.Exit(FAILED_CHECK)


def _print_table(found: "Status") -> None:
    typer.echo("Ready" if found.ready else "Not ready")
    for name, value in (("gRPC", found.grpc), ("Web", found.web), ("SQL", found.database_url)):
        if value:
            typer.echo(f"  {name:<5} {value}")
    row = "{:<14}{:<11}{:>8}{:>10}  {}".format
    typer.echo("\n" + row("PROCESS", "STATE", "PID", "RESTARTS", "METRICS OR ADDRESS"))
    for process in found.processes:
        state = "ready" if process.ready else "not ready" if process.pid else "down"
        where = process.metrics or process.address
        typer.echo(row(process.label, state, process.pid or "-", process.restarts, where))
