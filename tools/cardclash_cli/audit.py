"""`cardclash audit`: find, replay, export and verify matches."""

import os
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
    from cardclash_log.export import ExportedMatch

app = typer.Typer(help="Replay, verify and reconcile finished matches.", no_args_is_help=True)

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
    source: Annotated[str, typer.Argument(metavar="MATCH|FILE", help="An id, or an export.")],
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
    """Tell a finished match event by event, with lines to paste to the player."""
    from cardclash_audit import replay as replays
    from cardclash_audit.files import read_one

    names: dict[str, str] = {}
    match_id = None if os.path.exists(source) else options.as_id(source)
    if match_id:
        exported, names = _fetch(remote, match_id)
    elif source != "-" and not os.path.exists(source):
        fail(f"{source!r} is neither a match id nor a file")
    with reporting_bad_input():
        if not match_id:
            exported = read_one(source, match and options.match_id_of(match))
        told = replays.replay(exported, at, as_seat, names)
    if as_json:
        print_json(told.as_json())
    else:
        print_lines(told.lines())
    if told.problem:
        fail(f"the match does not verify: {told.problem}", FAILED_CHECK)


def _fetch(remote: Remote, match_id: str) -> tuple["ExportedMatch", dict[str, str]]:
    from cardclash_audit import records
    from cardclash_log.export import export_one, read_export

    record = remote.run(lambda admin: records.finished(admin, match_id))
    [exported] = read_export(export_one(records.lines_of(record)).splitlines())
    return exported, {player.id: player.name for player in record.result.summary.players}


@app.command()
@with_remote
def export(
    remote: Remote,
    match: Annotated[str | None, typer.Argument(metavar="[MATCH]", help="An id.")] = None,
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
    """Write a match, or a period's matches, as JSON Lines (docs/auditors/log-format.md)."""
    from cardclash_audit import progress
    from cardclash_audit.exporter import Exporter
    from cardclash_audit.files import writing

    if (match is None) != (everything or mine or (start, end, during) != (None, None, None)):
        fail("name either one match, or a period with --from, --to, --during, --mine or --all")
    if mine and not remote.logs_in:
        fail("--mine needs a player: give --username, or an access token in CARDCLASH_TOKEN")
    match_id = None if match is None else options.match_id_of(match)
    period = options.period_of(start, end, during)

    async def work(admin: "Admin") -> list[str]:
        with writing(output) as out, progress.shown() as tell:
            exporter = Exporter(admin, out, tell, with_proofs=not no_proofs)
            if match_id:
                await exporter.one(match_id)
            else:
                await (exporter.own if mine else exporter.whole)(period)
        return exporter.warnings

    for warning in remote.run(work):
        typer.echo(f"Warning: {warning}.", err=True)


@app.command()
def verify(
    file: Annotated[str, typer.Argument(metavar="FILE", help="An export; - for standard input.")],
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
    """Check an export offline. Exit 1 names what is wrong or missing."""
    from cardclash_audit import progress
    from cardclash_audit.files import read_keys
    from cardclash_audit.verification import read_hash, verify_file

    with reporting_bad_input(), progress.shown() as tell:
        pins = read_hash("--head", head), read_hash("--fingerprint", fingerprint)
        trusted = None if keys is None else read_keys(keys)
        match_id = match and options.match_id_of(match)
        verdict = verify_file(file, match_id, *pins, tell, trusted, allow_late * 1000)
    if as_json:
        print_json(verdict.as_json())
    else:
        print_lines(verdict.lines())
    if not verdict.ok:
        raise typer.Exit(FAILED_CHECK)
