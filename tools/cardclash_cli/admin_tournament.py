"""`cardclash admin tournament`: the operator's tournaments."""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, reporting_bad_input, with_remote
from cardclash_cli.admin_output import print_fields, print_lines, print_rows, print_table
from cardclash_cli.games import GAMES_HELP
from cardclash_cli.output import FAILED_CHECK, fail, print_json
from cardclash_cli.play_options import parse_duel_mode
from cardclash_runtime.numbers import AS_TYPED, MAX_FEE

if TYPE_CHECKING:
    from cardclash_proto.v1.tournaments_pb2 import ReviewTournamentResponse

app = typer.Typer(help="Schedule tournaments, follow them and call them off.", no_args_is_help=True)

TournamentId = Annotated[str, typer.Argument(metavar="TOURNAMENT", help="Its id, or its link.")]

_LISTED = ("id", "name", "mode", "state", "starts_at", "entrants", "size", "fee", "pool")


@app.command()
@with_remote
def create(
    remote: Remote,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Players read it.")],
    at: Annotated[
        str,
        typer.Option(metavar="TIME", help="The start, in UTC: 'tomorrow 19:30' or 'in 2 hours'."),
    ],
    size: Annotated[
        int, AS_TYPED, typer.Option(min=4, max=256, help="With so many entrants it starts at once.")
    ],
    fee: Annotated[int, AS_TYPED, typer.Option(min=0, max=MAX_FEE, help="What an entry costs.")],
    split: Annotated[
        str,
        typer.Option(
            metavar="PERCENTS",
            help="For the winner, the runner-up, the semi-finals' losers together, and so on.",
        ),
    ] = "70/30",
    house: Annotated[
        int, AS_TYPED, typer.Option(min=0, max=MAX_FEE, help="Coins that the house adds.")
    ] = 0,
    every: Annotated[
        str | None, typer.Option(metavar="INTERVAL", help="Repeat it: day, week or 90m.")
    ] = None,
    game: Annotated[str | None, typer.Option(help=f"One of {GAMES_HELP}.")] = None,
    mode: Annotated[str | None, typer.Option(help="A one-against-one mode of the game.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Schedule a tournament, once or repeatedly. It takes entries from now."""
    from cardclash_audit.tournament_rows import tournament_row
    from cardclash_audit.typed_terms import read_interval, read_split, read_start
    from cardclash_proto.v1.tournaments_pb2 import ScheduleTournamentRequest, TournamentTerms
    from cardclash_runtime.ids import unix_ms

    options.require_text(name=name)
    with reporting_bad_input():
        interval = timedelta() if every is None else read_interval(every, "--every")
        request = ScheduleTournamentRequest(
            request_id=str(uuid.uuid4()),
            terms=TournamentTerms(
                name=name,
                format=parse_duel_mode(game, mode).at_fee(fee),
                size=size,
                split=read_split(split, "--split"),
                house_coins=house,
            ),
            starts_at_ms=unix_ms(read_start(at, datetime.now(UTC), "--at")),
            every_s=round(interval.total_seconds()),
        )
    made = remote.run(lambda admin: admin.call(lambda s: s.ScheduleTournament, request))
    row = tournament_row(made.tournament)
    print_fields(row, as_json)
    if house and row["call_off_reason"] == "server":
        stays = ". Its repeat goes on until you stop it" * bool(every)
        fail(f"it is called off: the house could not pay {house:,} coins{stays}", FAILED_CHECK)


@app.command("list")
@with_remote
def list_tournaments(
    remote: Remote,
    ended: Annotated[bool, typer.Option("--ended", help="Those that are over.")] = False,
    limit: options.Limit = 50,
    as_json: options.AsJson = False,
) -> None:
    """List the open and running tournaments, soonest first, with those that players host."""
    from cardclash_audit import listings
    from cardclash_audit.tournament_rows import tournament_row
    from cardclash_proto.v1.tournaments_pb2 import FindTournamentsRequest

    request = FindTournamentsRequest(ended=ended)
    found = remote.run(
        lambda admin: listings.first(
            limit, admin, lambda s: s.FindTournaments, request, lambda page: page.tournaments
        )
    )
    rows = list(map(tournament_row, found))
    brief = [{column: row[column] for column in _LISTED} for row in rows]
    print_rows("tournaments", rows if as_json else brief, as_json)


@app.command()
@with_remote
def show(remote: Remote, tournament: TournamentId, as_json: options.AsJson = False) -> None:
    """Show a tournament with its entrants, its bracket and its prizes."""
    from cardclash_audit.tournament_rows import entrant_row, tie_row, tournament_row
    from cardclash_proto.v1.tournaments_pb2 import ReviewTournamentRequest

    request = ReviewTournamentRequest(tournament_id=_id_of(tournament, "tournament", "list"))
    found = remote.run(lambda admin: admin.call(lambda s: s.ReviewTournament, request))
    row = tournament_row(found.tournament)
    # Those who are still in have no place yet, and come first.
    players = list(map(entrant_row, sorted(found.entrants, key=lambda entrant: entrant.place)))
    if as_json:
        print_json(row | {"players": players, "ties": list(map(tie_row, found.ties))})
        return
    print_fields(row, as_json=False)
    typer.echo("\nPlayers")
    print_table(players)
    print_lines(_bracket(found))


def _bracket(found: "ReviewTournamentResponse") -> Iterator[str]:
    from cardclash_log.tournament.bracket import round_name, tie_in_words

    names = {one.player.id: one.player.name or one.player.id for one in found.entrants}
    for number, ties in groupby(found.ties, lambda tie: tie.round):
        yield from ("", round_name(number, found.tournament.rounds))
        for tie in ties:
            match_ids = ", ".join(filter(None, (*tie.match_ids, tie.live_match_id)))
            yield f"  {tie_in_words(tie, names)}" + f"  ({match_ids})" * bool(match_ids)


@app.command()
@with_remote
def call_off(
    remote: Remote,
    tournament: TournamentId,
    reason: options.Reason,
    as_json: options.AsJson = False,
) -> None:
    """Call a tournament off, even once it has started. Every entry is refunded."""
    from cardclash_audit.tournament_rows import tournament_row
    from cardclash_proto.v1.tournaments_pb2 import CallOffTournamentRequest

    options.require_text(reason=reason)
    request = CallOffTournamentRequest(
        tournament_id=_id_of(tournament, "tournament", "list"), reason=reason
    )
    ended = remote.run(lambda admin: admin.call(lambda s: s.CallOffTournament, request))
    print_fields(tournament_row(ended.tournament), as_json)


@app.command()
@with_remote
def repeats(remote: Remote, as_json: options.AsJson = False) -> None:
    """List the orders for a tournament at every interval."""
    from cardclash_audit.tournament_rows import repeat_row
    from cardclash_proto.v1.tournaments_pb2 import ListTournamentRepeatsRequest

    request = ListTournamentRepeatsRequest()
    found = remote.run(lambda admin: admin.call(lambda s: s.ListTournamentRepeats, request))
    print_rows("repeats", list(map(repeat_row, found.repeats)), as_json)


@app.command()
@with_remote
def stop_repeat(
    remote: Remote,
    repeat: Annotated[str, typer.Argument(metavar="REPEAT", help="Its id.")],
    as_json: options.AsJson = False,
) -> None:
    """Make no more of a repeat's tournaments. One that takes entries already goes ahead."""
    from cardclash_proto.v1.tournaments_pb2 import StopTournamentRepeatRequest

    request = StopTournamentRepeatRequest(repeat_id=_id_of(repeat, "repeat", "repeats"))
    remote.run(lambda admin: admin.call(lambda s: s.StopTournamentRepeat, request))
    print_fields({"stopped": request.repeat_id}, as_json)


def _id_of(typed: str, what: str, listing: str) -> str:
    found = options.as_id(typed.strip().rstrip("/").rpartition("/")[2].removeprefix("pool:"))
    return found or fail(
        f"{typed!r} is not a {what}'s id; `cardclash admin tournament {listing}` lists them"
    )
