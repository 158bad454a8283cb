"""Options and arguments that the audit and admin commands share."""

import unicodedata
import uuid
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli.admin_access import reporting_bad_input
from cardclash_cli.games import GameName
from cardclash_cli.output import fail
from cardclash_runtime.numbers import AS_TYPED, MAX_FEE

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin
    from cardclash_proto.v1.admin_pb2 import Period, PlayerAccount

MAX_LIMIT = 100_000


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
From = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="The period's first moment, in UTC.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="DATE", help="The first moment after the period.")
]
During = Annotated[
    str | None, typer.Option("--during", metavar="DAY|MONTH", help="One whole UTC day or month.")
]
Game = Annotated[GameName | None, typer.Option(case_sensitive=False, help="Only this game.")]
Fee = Annotated[int | None, AS_TYPED, typer.Option(min=0, max=MAX_FEE, help="Only this fee.")]
Limit = Annotated[int, AS_TYPED, typer.Option(min=1, max=MAX_LIMIT, help="The most to list.")]
Reason = Annotated[str, typer.Option(help="Why. It is kept for ever, so name nobody in it.")]
Player = Annotated[str, typer.Argument(metavar="PLAYER", help="An id or a username.")]


def period_of(start: str | None, end: str | None, during: str | None) -> "Period":
    from cardclash_audit.dates import read_period

    with reporting_bad_input():
        return read_period(start, end, during)


def as_id(typed: str) -> str | None:
    """An id as it may have been pasted: in capitals, or with a ledger's prefix."""
    try:
        return str(
            uuid.UUID(
                typed.strip().removeprefix("player:").removeprefix("pot:").removeprefix("pool:")
            )
        )
    except ValueError:
        return None


def match_id_of(typed: str) -> str:
    return as_id(typed) or fail(f"{typed!r} is not a match id; `cardclash audit find` lists them")


def require_text(**options: str) -> None:
    """Bytes that are not UTF-8 reach a program as characters that cannot be sent."""
    for name, value in options.items():
        if not value.strip() or any("\ud800" <= character <= "\udfff" for character in value):
            fail(f"the {name} is empty, or is not valid text")


async def find_player(admin: "Admin", typed: str, *, by_name: bool = False) -> "PlayerAccount":
    """Names are not unique and anybody may take one, so only a look-up may go by name."""
    from cardclash_proto.v1.admin_pb2 import FindPlayersRequest

    require_text(player=typed)
    query = as_id(typed) or typed
    found = (await admin.call(lambda s: s.FindPlayers, FindPlayersRequest(query=query))).players
    if not found:
        fail(f"no player has the id, username or name {typed!r}")
    folded = unicodedata.normalize("NFKC", query).strip().casefold()
    is_exact = folded in (found[0].id, found[0].username.casefold())
    if not is_exact and not (by_name and len(found) == 1):
        ids = ", ".join(player.id for player in found[:5]) + (", ..." if found[5:] else "")
        fail(f"{typed!r} is a name, or only looks like a username; give a username or an id: {ids}")
    return found[0]
