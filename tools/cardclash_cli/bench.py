"""`cardclash bench`."""

import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli.games import GAMES_HELP, MODES_HELP
from cardclash_cli.output import FAILED_CHECK, fail, print_json, printable
from cardclash_cli.play_options import (
    CaFileOption,
    FeeOption,
    PlaintextOption,
    ServerOption,
    find_target,
    parse_modes,
)
from cardclash_cli.stack_errors import reporting_stack_errors
from cardclash_runtime.numbers import AS_TYPED

if TYPE_CHECKING:
    from cardclash_bench import Report

_SECONDS = r"\s*([0-9]{1,4}(?:\.[0-9]*)?|\.[0-9]+)\s*"
_MOST_MATCHES = 10**9
_MOST_AT_ONCE = 100_000


def bench(
    matches: Annotated[
        int, AS_TYPED, typer.Option(min=1, max=_MOST_MATCHES, help="How many to measure.")
    ] = 200,
    concurrency: Annotated[
        int, AS_TYPED, typer.Option(min=1, max=_MOST_AT_ONCE, help="Matches at once.")
    ] = 50,
    think: Annotated[str, typer.Option(help="Seconds before each move, like 0.5-2.5 or 1.")] = "0",
    game: Annotated[str | None, typer.Option(help=f"{GAMES_HELP} or mix.")] = None,
    mode: Annotated[
        str | None, typer.Option(help=f"{MODES_HELP}; several with commas; or mix.")
    ] = None,
    fee: FeeOption = None,
    transport: Annotated[
        str, typer.Option(help="grpc for the SDK's calls; websocket or connect for the web page's.")
    ] = "grpc",
    old_page: Annotated[
        bool, typer.Option("--old-page", help="With connect: the calls of version 0.1.0's page.")
    ] = False,
    idle: Annotated[
        int,
        AS_TYPED,
        typer.Option(min=0, max=_MOST_AT_ONCE, help="Players who connect and never queue."),
    ] = 0,
    unary: Annotated[
        bool, typer.Option("--unary", help="Use Watch and unary commands, in place of Attach.")
    ] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Check every shuffle.")] = False,
    warm_up: Annotated[
        int,
        AS_TYPED,
        typer.Option(min=0, max=_MOST_MATCHES, help="Matches to play first, unmeasured."),
    ] = 0,
    steady: Annotated[
        bool, typer.Option("--steady", help="Stagger the start, then measure while all lanes play.")
    ] = False,
    stagger: Annotated[
        str | None,
        typer.Option(help="Seconds to spread the start over. With --steady, one match's length."),
    ] = None,
    server: ServerOption = None,
    plaintext: PlaintextOption = False,
    ca_file: CaFileOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Play paid quick matches through the public API, and measure the server. Exit 1 on errors."""
    import gc

    import uvloop

    from cardclash_bench import BenchError, Crowd, Load, Transport, Window, measure

    modes, think_s = parse_modes(game, mode), _parse_think(think)
    if transport.lower() not in list(Transport):
        fail(f"--transport: choose from {', '.join(Transport)}, not {transport!r}")
    over = Transport(transport.lower())
    if stagger is not None and not re.fullmatch(_SECONDS, stagger):
        fail(f"--stagger: write seconds, like 27.5, not {stagger!r}")
    window = Window(matches, warm_up, steady, None if stagger is None else float(stagger))
    with reporting_stack_errors():
        target = find_target(server, plaintext, ca_file)
    if target is None:
        fail("no stack is up: start one with `cardclash up`, or name a gateway with --server")
    if not steady:
        concurrency = min(concurrency, max(matches, warm_up, len(modes)))

    async def run() -> "Report":
        load = Load(
            concurrency,
            modes,
            think_s,
            fee,
            unary,
            verify,
            transport=over,
            old_page=old_page,
            idle=idle,
        )
        addresses = target.addresses if over is Transport.GRPC else target.web_addresses
        async with Crowd(addresses, load, tls=target.tls) as crowd:
            # The players make almost no cycles, and a collection over all of them would show as
            # the server's latency.
            gc.freeze()
            gc.set_threshold(2_000_000)
            return await measure(crowd, window, target.stack)

    try:
        report = uvloop.run(run())
    except BenchError as error:
        fail(str(error))
    if as_json:
        print_json(asdict(report))
    else:
        _print_report(report)
    if report.gave_up:
        fail(f"the players gave up: {report.gave_up}", FAILED_CHECK)
    if report.errors:
        raise typer.Exit(FAILED_CHECK)


def _parse_think(text: str) -> tuple[float, float]:
    found = re.fullmatch(f"{_SECONDS}(?:[-–]{_SECONDS})?", text)
    if not found or float(found[1]) > float(found[2] or found[1]):
        fail(f"--think: write seconds, the shortest first, like 0.5-2.5, not {text!r}")
    return float(found[1]), float(found[2] or found[1])


def _print_report(report: "Report") -> None:
    def row(name: str, value: object, unit: str = "") -> None:
        typer.echo(f"{name:<24}{'-' if value is None else f'{value} {unit}'.rstrip()}")

    row("Completed", report.completed, f"in {report.wall_s} s")
    row("Voided", report.voided)
    row("Forfeits", report.forfeits)
    row("Picks lost to the clock", report.picks_lost_to_clock)
    row("Refused for overload", report.overload_refusals)
    row("Errors", report.errors)
    for reason, count in report.error_reasons.items():
        typer.echo(printable(f"  {count} × {reason}: {report.error_messages[reason]}"))
    row("Pick to reveal, p50", report.p50_ms, "ms")
    row("Pick to reveal, p99", report.p99_ms, "ms")
    row("Server CPU per match", report.cpu_ms_per_match, "ms")
    for name, cpu_ms in (report.cpu_ms_per_match_by_process or {}).items():
        row(f"  {name}", cpu_ms, "ms")
    row("Bench CPU per match", report.bench_cpu_ms_per_match, "ms")
