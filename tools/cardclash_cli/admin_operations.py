"""`cardclash admin pause`, `resume`, `pauses`, `fees`, `stuck`, `void` and `rebuild`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, with_remote
from cardclash_cli.admin_output import print_fields, print_table
from cardclash_cli.output import FAILED_CHECK, fail, print_json
from cardclash_runtime.numbers import AS_TYPED, MAX_FEE, whole_number

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin
    from cardclash_proto.v1.admin_pb2 import PauseScope


@with_remote
def pause(
    remote: Remote,
    game: options.Game = None,
    fee: options.Fee = None,
    as_json: options.AsJson = False,
) -> None:
    """Start no new matches: of one game, at one fee, or at all. Those in play go on."""
    _set_paused(remote, game, fee, True, as_json)


@with_remote
def resume(
    remote: Remote,
    game: options.Game = None,
    fee: options.Fee = None,
    as_json: options.AsJson = False,
) -> None:
    """Lift every pause of that game or fee, or all of them."""
    _set_paused(remote, game, fee, False, as_json)


@with_remote
def pauses(remote: Remote, as_json: options.AsJson = False) -> None:
    """List what is paused."""
    from cardclash_proto.v1.admin_pb2 import GetPausesRequest

    found = remote.run(lambda admin: admin.call(lambda s: s.GetPauses, GetPausesRequest()))
    _print_pauses(found.pauses, as_json)


def _set_paused(
    remote: Remote, game: str | None, fee: int | None, paused: bool, as_json: bool
) -> None:
    from cardclash_log.games import BY_NAME
    from cardclash_proto.v1.admin_pb2 import PauseScope, SetPausedRequest

    scope = PauseScope(game=BY_NAME[game].api_game if game else None, fee=fee)
    request = SetPausedRequest(scope=scope, paused=paused)
    _print_pauses(
        remote.run(lambda admin: admin.call(lambda s: s.SetPaused, request)).pauses, as_json
    )


def _print_pauses(scopes: "Iterable[PauseScope]", as_json: bool) -> None:
    from cardclash_audit.listings import pause_row

    rows = [pause_row(scope) for scope in scopes]
    if as_json:
        print_json({"pauses": rows})
        return
    for row in rows:
        fee = "every fee" if row["fee"] is None else f"fee {row['fee']:,}"
        typer.echo(f"Paused: {row['game'] or 'every game'}, {fee}")
    if not rows:
        typer.echo("Nothing is paused.")


@with_remote
def fees(
    remote: Remote,
    new: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FEE]...", help="The whole new list, with spaces between."),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to CARDCLASH_FEES.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Show the fees on offer, or replace them at once. Matches in play keep their fee."""
    from cardclash_proto.v1.fees_pb2 import GetFeesRequest, SetFeesRequest

    if new and reset:
        fail("give either fees or --reset")
    if new or reset:
        request = SetFeesRequest(fees=map(_read_fee, new or ()), use_setting=reset)
        offer = remote.run(lambda admin: admin.call(lambda s: s.SetFees, request)).offer
    else:
        offer = remote.run(lambda admin: admin.call(lambda s: s.GetFees, GetFeesRequest())).offer
    if as_json:
        print_json({"fees": list(offer.fees), "set_by_operator": offer.set_by_operator})
    else:
        source = "set by an operator" if offer.set_by_operator else "from CARDCLASH_FEES"
        typer.echo(f"Fees on offer, {source}: {' '.join(map(str, offer.fees))}")


def _read_fee(typed: str) -> int:
    # The setting is a list with commas, so 100,500 could be meant as one fee or as two.
    if "," in typed:
        fail(f"{typed!r} has a comma; write fees without, and with spaces between: 100 2500")
    try:
        fee = whole_number(typed)
    except ValueError as error:
        fail(str(error).removesuffix(" or 2,500"))
    assert isinstance(fee, int)
    if not 1 <= fee <= MAX_FEE:
        fail(f"each fee must be 1 to {MAX_FEE:,}")
    return fee


@with_remote
def stuck(
    remote: Remote,
    redrive: Annotated[
        bool, typer.Option("--redrive", help="First try the events that were set aside again.")
    ] = False,
    older_than: Annotated[
        int,
        AS_TYPED,
        typer.Option(min=0, max=10**8, metavar="SECONDS", help="For pairings and pots."),
    ] = 60,
    as_json: options.AsJson = False,
) -> None:
    """List events set aside, unreadable matches, and overdue pairings and pots. Exit 1 if any."""
    from cardclash_audit.listings import stuck_row
    from cardclash_proto.v1.admin_pb2 import ListStuckRequest, RedriveRequest

    async def work(admin: "Admin") -> None:
        redriven = (
            (await admin.call(lambda s: s.Redrive, RedriveRequest())).redriven if redrive else 0
        )
        found = await admin.call(lambda s: s.ListStuck, ListStuckRequest(older_than_s=older_than))
        rows = [stuck_row(one) for one in found.stuck]
        if as_json:
            print_json({"redriven": redriven, "stuck": rows})
        else:
            if redrive:
                typer.echo(f"Events handled on this try: {redriven}")
            print_table(rows, "Nothing is stuck.")
        if rows:
            raise typer.Exit(FAILED_CHECK)

    remote.run(work)


@with_remote
def void(
    remote: Remote,
    match: Annotated[str, typer.Argument(metavar="MATCH", help="An id.")],
    reason: options.Reason,
    as_json: options.AsJson = False,
) -> None:
    """End a live match and refund its fees, even if its log cannot be read. Safe to repeat."""
    from cardclash_audit.listings import void_row
    from cardclash_proto.v1.admin_pb2 import VoidMatchRequest

    options.require_text(reason=reason)
    request = VoidMatchRequest(match_id=options.match_id_of(match), reason=reason)
    voided = remote.run(lambda admin: admin.call(lambda s: s.VoidMatch, request))
    print_fields(void_row(voided.match), as_json)


@with_remote
def rebuild(remote: Remote, as_json: options.AsJson = False) -> None:
    """Derive history, XP, ratings and the leaderboard again, while matches go on."""
    from cardclash_audit import progress
    from cardclash_proto.v1.admin_pb2 import RebuildHistoryRequest

    async def work(admin: "Admin") -> int:
        request, done = RebuildHistoryRequest(), 0
        with progress.shown() as tell:
            while True:
                step = await admin.call(lambda s: s.RebuildHistory, request)
                done += step.matches
                tell(f"{done:,} matches", None)
                if not step.next_page_token:
                    return done
                request.page_token = step.next_page_token

    print_fields({"matches": remote.run(work)}, as_json)


COMMANDS = (pause, resume, pauses, fees, stuck, void, rebuild)
