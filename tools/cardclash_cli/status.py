"""`cardclash status`."""

import math
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from cardclash_cli.output import FAILED_CHECK, fail, print_json, printable
from cardclash_cli.stack_errors import reporting_stack_errors

if TYPE_CHECKING:
    from cardclash_ops.overview import Replica
    from cardclash_stack.status import Process

_WAL_FILE_BYTES = 16 * 2**20
WATCH_EVERY_S = 2.0
NOT_RUNNING = {
    "ready": False,
    "pid": None,
    "grpc": None,
    "web": None,
    "database_url": None,
    "processes": (),
    "figures": None,
}

# Each part is shown if its figures are known.
_SUMMARY = {
    "Coins": (
        "{open_pots:,} open pots hold {pot_coins:,}, the oldest for {oldest_pot_s:,} s",
        "the house has {house_coins:,}",
    ),
    "Play": (
        "{live_matches:,} live matches",
        "{waiting_players:,} waiting",
        "{open_streams:,} open streams",
        "{pauses:,} pauses",
    ),
    "Bus": (
        "{consumer_lag_events:,} events behind",
        "{set_aside_events:,} set aside",
        "outbox {outbox_age_s:,} s late",
    ),
}


class Report(NamedTuple):
    json: Mapping[str, Any]
    # Empty if there is nothing to look at, for the reason in `absence`.
    lines: list[str]
    absence: str = ""


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Show it afresh until Ctrl-C.")] = False,
    prometheus: Annotated[
        str | None, typer.Option(metavar="URL", help="Show the deployment that this one scrapes.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show whether coins are safe, and each replica's health. Exit 1 on a fault in either."""
    from cardclash_stack.settings import load_settings

    if watch and as_json:
        fail("--json prints one object, so it does not go with --watch")
    with reporting_stack_errors():
        look = partial(_local, load_settings().data_dir)
        if prometheus is not None:
            look = partial(_deployed, prometheus)
        report = look()
    if watch:
        _watch(report, look)
        return
    if as_json:
        print_json(report.json)
    elif report.lines:
        typer.echo("\n".join(report.lines))
    if report.absence:
        fail(report.absence, FAILED_CHECK)
    if not report.json["ready"] or report.json["figures"]["ledger_faults"]:
        raise typer.Exit(FAILED_CHECK)


def _watch(report: Report, look: Callable[[], Report]) -> None:
    from rich.console import Console

    from cardclash_stack.errors import StackError

    console = Console()
    with suppress(KeyboardInterrupt):
        while True:
            console.clear()
            lines = report.lines or [printable(report.absence)]
            typer.echo("\n".join([time.strftime("%H:%M:%S"), *lines, ""]))
            time.sleep(WATCH_EVERY_S)
            try:
                report = look()
            except StackError as error:
                report = Report(NOT_RUNNING, [], str(error))


def _local(data_dir: Path) -> Report:
    from cardclash_ops import overview
    from cardclash_stack.status import read_status

    found = read_status(data_dir)
    if found is None:
        absence = f"no stack is up in {data_dir}; start one with `cardclash up`"
        return Report(NOT_RUNNING, [], absence)
    replicas = overview.scrape(found.processes)
    figures = overview.figures(replicas.values())
    # A gateway stays ready through faults that an operator still has to hear of.
    found.ready = found.ready and not any(replica.lacks for replica in replicas.values())
    lines = _headlines(found.ready, figures)
    for name, value in (("gRPC", found.grpc), ("Web", found.web), ("SQL", found.database_url)):
        if value:
            lines.append(f"  {name:<7}{value}")
    row = "{:<14}{:<26}{:>8}{:>10}  {}".format
    lines += ["", row("PROCESS", "STATE", "PID", "RESTARTS", "METRICS OR ADDRESS")]
    for process in found.processes:
        state = _state(process, replicas.get(process.label))
        where = process.metrics or process.address
        lines.append(row(process.label, state, process.pid or "-", process.restarts, where))
    private: Any = {"credentials": True, "processes": {"__all__": {"health"}}}
    return Report({**found.model_dump(exclude=private), "figures": figures}, lines)


def _state(process: "Process", replica: "Replica | None") -> str:
    if process.pid and replica and (replica.lacks or not process.ready):
        return replica.state
    if process.ready:
        return "ready"
    # With no room for its WAL it cannot start, so no service can be told why.
    if process.name == "postgres" and _free_bytes(Path(process.health).parent) < _WAL_FILE_BYTES:
        return "down: its disk is full"
    return "not ready" if process.pid else "down"


def _free_bytes(folder: Path) -> float:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return math.inf


def _deployed(url: str) -> Report:
    from cardclash_ops import overview

    replicas = overview.ask_prometheus(url)
    ready = all(replica.ready and not replica.lacks for replica in replicas)
    figures = overview.figures(replicas)
    row = "{:<14}{:<26}{}".format
    lines = [*_headlines(ready, figures), "", row("SERVICE", "STATE", "INSTANCE")]
    lines += [row(r.service, r.state, printable(r.where)) for r in replicas]
    processes = [{"name": r.service, "instance": r.where, "ready": r.ready} for r in replicas]
    return Report({"ready": ready, "processes": processes, "figures": figures}, lines)


def _headlines(ready: bool, figures: Mapping[str, int | None]) -> list[str]:
    known = {name: value for name, value in figures.items() if value is not None}
    if "ledger_faults" not in known:
        ledger = "unknown: no wallet is checking it"
    elif faults := known["ledger_faults"]:
        ledger = f"WRONG: {faults:,} transfers or accounts fail the check"
    else:
        ledger = "balanced"
    lines = ["Ready" if ready else "Not ready", f"  {'Ledger':<7}{ledger}"]
    for topic, parts in _SUMMARY.items():
        said = []
        for part in parts:
            with suppress(KeyError):
                said.append(part.format_map(known))
        lines.append(f"  {topic:<7}{'; '.join(said) or 'unknown'}")
    return lines
