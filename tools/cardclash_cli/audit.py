"""`cardclash audit`: find, replay, export and verify matches and tournaments."""

import os
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, reporting_bad_input, with_remote
from cardclash_cli.admin_output import one_format, print_lines, print_rows
from cardclash_cli.output import FAILED_CHECK, fail, print_json
from cardclash_engine.table.events import EndReason
from cardclash_log.lateness import MAX_LATE_MS
from cardclash_runtime.numbers import AS_TYPED

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin
    from cardclash_audit.exporter import Exporter
    from cardclash_log.export import Chained, ExportedTournament

app = typer.Typer(
    help="Replay, verify and reconcile matches and tournaments.", no_args_is_help=True
)

Source = Annotated[
    str,
    typer.Argument(
        metavar="ID|FILE",
        help="A match's or a tournament's id, an export, or - for standard input.",
    ),
]
InFile = Annotated[
    str | None, typer.Option("--match", metavar="MATCH", help="One of several in the file.")
]


@app.command()
@with_remote
def find(
    remote: Remote,
    player: Annotated[str | None, typer.Option(help="An id, a username or a name.")] = None,
    start: options.From = None,
    end: options.To = None,
    during: options.During = None,
    game: options.Game = None,
    fee: options.Fee = None,
    ending: Annotated[
        list[EndReason] | None, typer.Option(case_sensitive=False, help="It may be repeated.")
    ] = None,
    limit: options.Limit = 50,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
) -> None:
    """List finished matches, newest first."""
    from cardclash_audit import listings
    from cardclash_log.enums import END_REASONS
    from cardclash_log.games import BY_NAME
    from cardclash_proto.v1.admin_pb2 import FindMatchesRequest
    from cardclash_proto.v1.common_pb2 import GAME_UNSPECIFIED

    one_format(as_json, as_csv)
    request = FindMatchesRequest(
        period=options.period_of(start, end, during),
        game=BY_NAME[game].api_game if game else GAME_UNSPECIFIED,
        fee=fee,
        endings=[END_REASONS.number[reason] for reason in ending or ()],
    )

    async def work(admin: "Admin") -> None:
        if player is not None:
            request.player_id = (await options.find_player(admin, player, by_name=True)).id
        found = await listings.first(
            limit, admin, lambda s: s.FindMatches, request, lambda page: page.matches
        )
        print_rows("matches", [listings.match_row(match) for match in found], as_json, as_csv)

    remote.run(work)


@app.command()
@with_remote
def replay(
    remote: Remote,
    source: Source,
    at: Annotated[
        int | None, AS_TYPED, typer.Option(min=0, metavar="N", help="Stop at event N.")
    ] = None,
    as_seat: Annotated[
        int | None,
        AS_TYPED,
        typer.Option(min=0, metavar="SEAT", help="Show only what this seat could see."),
    ] = None,
    match: InFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Tell a tournament or a match event by event, and a match with lines for the player."""
    from cardclash_audit import replay as replays
    from cardclash_audit.files import read_match_or_tournament
    from cardclash_log.export import ExportedTournament

    names: dict[str, str] = {}
    match_id = None if os.path.exists(source) else options.as_id(source)
    if match_id:
        exported, names = _fetch(remote, match_id)
    elif source != "-" and not os.path.exists(source):
        fail(f"{source!r} is neither a match id nor a file")
    with reporting_bad_input():
        if not match_id:
            exported = read_match_or_tournament(source, match and options.match_id_of(match))
        if isinstance(exported, ExportedTournament):
            if (at, as_seat) != (None, None):
                fail("--at and --as-seat are for a match, and this is a tournament")
            _replay_tournament(exported, as_json)
            return
        told = replays.replay(exported, at, as_seat, names)
    if as_json:
        print_json(told.as_json())
    else:
        print_lines(told.lines())
    if told.problem:
        fail(f"the match does not verify: {told.problem}", FAILED_CHECK)


def _replay_tournament(exported: "ExportedTournament", as_json: bool) -> None:
    from cardclash_log.tournament import story
    from cardclash_log.tournament.verify import verify_exported
    from cardclash_log.verify import WrongEventError

    try:
        record = verify_exported(exported)
    except WrongEventError as error:
        fail(f"the tournament does not verify: {error}", FAILED_CHECK)
    if as_json:
        events = [line.readable for line in exported.events]
        print_json({"tournament_id": record.id, "head": record.head.hex(), "events": events})
    else:
        print_lines(story.lines(record))


def _fetch(remote: Remote, either_id: str) -> tuple["Chained", dict[str, str]]:
    from cardclash_audit import records
    from cardclash_log.export import Chained, first_line, last_line, read_parts
    from cardclash_log.tournament.export import tournament_lines

    found = remote.run(lambda admin: records.match_or_tournament(admin, either_id))
    if isinstance(found, tuple):
        log, _ = found
        text, names = tournament_lines(either_id, log.events, None, log.head) + last_line(0), {}
    else:
        text = records.lines_of(found) + last_line(1)
        names = {player.id: player.name for player in found.result.summary.players}
    parts = read_parts((first_line() + text).splitlines())
    return next(part for part in parts if isinstance(part, Chained)), names


@app.command()
@with_remote
def export(
    remote: Remote,
    match: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A match or a tournament.")
    ] = None,
    start: options.From = None,
    end: options.To = None,
    during: options.During = None,
    everything: Annotated[bool, typer.Option("--all", help="Every finished match.")] = False,
    mine: Annotated[bool, typer.Option("--mine", help="Only those that you played.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file.", show_default="standard output")
    ] = None,
    no_proofs: Annotated[
        bool, typer.Option("--no-proofs", help="Leave out what the sealed logs hold.")
    ] = False,
) -> None:
    """Write a match, a tournament or a period as JSON Lines (docs/auditors/log-format.md)."""
    if (match is None) != (everything or mine or (start, end, during) != (None, None, None)):
        fail("name either one match, or a period with --from, --to, --during, --mine or --all")
    if mine and not remote.logs_in:
        fail("--mine needs a player: give --username, or an access token in CARDCLASH_TOKEN")
    match_id = None if match is None else options.match_id_of(match)
    period = options.period_of(start, end, during)

    if match_id:
        _export(remote, output, lambda exporter: exporter.one(match_id), not no_proofs)
    else:
        _export(remote, output, lambda e: (e.own if mine else e.whole)(period), not no_proofs)


def _export(
    remote: Remote,
    output: Path | None,
    write: Callable[["Exporter"], Awaitable[None]],
    with_proofs: bool = True,
) -> None:
    from cardclash_audit import progress
    from cardclash_audit.exporter import Exporter
    from cardclash_audit.files import writing

    async def work(admin: "Admin") -> list[str]:
        with writing(output) as out, progress.shown() as tell:
            exporter = Exporter(admin, out, tell, with_proofs)
            await write(exporter)
        return exporter.warnings

    for warning in remote.run(work):
        typer.echo(f"Warning: {warning}.", err=True)


@contextmanager
def _as_file(remote: Remote, source: str) -> Iterator[str]:
    """`source` itself, or an export of the match or tournament that it names."""
    either_id = None if os.path.exists(source) else options.as_id(source)
    if either_id is None:
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, either_id)
        _export(remote, path, lambda exporter: exporter.one(either_id))
        yield str(path)


@app.command()
@with_remote
def verify(
    remote: Remote,
    source: Source,
    head: Annotated[
        str | None, typer.Option(metavar="HEX", help="The head that the player got at the end.")
    ] = None,
    fingerprint: Annotated[
        str | None, typer.Option(metavar="HEX", help="The one that the player got at the start.")
    ] = None,
    match: InFile = None,
    keys: Annotated[
        str | None, typer.Option(metavar="FILE", help="Require proofs, signed with these keys.")
    ] = None,
    allow_late: Annotated[
        int,
        AS_TYPED,
        typer.Option(min=0, metavar="SECONDS", help="How late a move may have been accepted."),
    ] = MAX_LATE_MS // 1000,
    as_json: options.AsJson = False,
) -> None:
    """Check an export offline, or an id on the server. Exit 1 names what is wrong or missing."""
    from cardclash_audit import progress
    from cardclash_audit.files import read_keys
    from cardclash_audit.verification import read_hash, verify_file

    with reporting_bad_input():
        pins = read_hash("--head", head), read_hash("--fingerprint", fingerprint)
        trusted = None if keys is None else read_keys(keys)
        match_id = match and options.match_id_of(match)
        with _as_file(remote, source) as file, progress.shown() as tell:
            verdict = verify_file(file, match_id, *pins, tell, trusted, allow_late * 1000)
    if as_json:
        print_json(verdict.as_json())
    else:
        print_lines(verdict.lines())
    if not verdict.ok:
        raise typer.Exit(FAILED_CHECK)
