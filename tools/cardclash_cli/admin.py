"""`cardclash admin`: players, their coins and their roles."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, with_remote
from cardclash_cli.admin_output import one_format, print_fields, print_rows, print_table
from cardclash_cli.output import fail, print_json
from cardclash_runtime.numbers import AS_TYPED, MAX_COINS

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin

app = typer.Typer(help="Look after players, coins and the running server.", no_args_is_help=True)

Coins = Annotated[int, AS_TYPED, typer.Argument(min=1, max=MAX_COINS, metavar="COINS")]
ShownReason = Annotated[
    str | None,
    typer.Option(help="Why. The player reads it. It is kept for ever, so name nobody in it."),
]
_KEY = typer.Option(help="Such as a ticket's number. With the same key, a repeat moves nothing.")
Key = Annotated[str, _KEY]
PlayersKey = Annotated[str | None, _KEY]
Order = Annotated[
    str | None,
    typer.Option(
        metavar="ID",
        help="A portal's order id, in place of --reason and --key. An API key can do this.",
    ),
]


class Role(StrEnum):
    PLAYER = "player"
    SUPPORT = "support"
    AUDITOR = "auditor"
    OPERATOR = "operator"


@app.command()
@with_remote
def player(
    remote: Remote,
    who: Annotated[str, typer.Argument(metavar="PLAYER", help="An id, a username or a name.")],
    as_json: options.AsJson = False,
) -> None:
    """Show a player's coins, activity, cooldown and recent matches."""
    from cardclash_audit.listings import player_row
    from cardclash_proto.v1.admin_pb2 import GetPlayerRequest, GetPlayerResponse

    async def work(admin: "Admin") -> GetPlayerResponse:
        account = await options.find_player(admin, who, by_name=True)
        return await admin.call(lambda s: s.GetPlayer, GetPlayerRequest(player_id=account.id))

    found = player_row(remote.run(work))
    if as_json:
        print_json(found)
        return
    lists = {
        "Recent matches": found.pop("recent_matches"),
        "Recent coins": found.pop("recent_entries"),
    }
    print_fields(found, as_json=False)
    for title, rows in lists.items():
        typer.echo(f"\n{title}")
        print_table(rows)


@app.command()
@with_remote
def players(
    remote: Remote,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="By default, the staff.")
    ] = None,
    limit: options.Limit = 50,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
) -> None:
    """List the accounts with a name or username, or the staff."""
    from cardclash_audit import listings
    from cardclash_proto.v1.admin_pb2 import FindPlayersRequest

    one_format(as_json, as_csv)
    if name is not None:
        options.require_text(name=name)
    request = FindPlayersRequest(query=name or "")
    found = remote.run(
        lambda admin: listings.first(
            limit, admin, lambda s: s.FindPlayers, request, lambda page: page.players
        )
    )
    print_rows("players", [listings.account_row(account) for account in found], as_json, as_csv)


@app.command()
@with_remote
def credit(
    remote: Remote,
    who: options.Player,
    coins: Coins,
    reason: ShownReason = None,
    key: PlayersKey = None,
    order: Order = None,
    as_json: options.AsJson = False,
) -> None:
    """Give a player coins, as a new ledger entry."""
    _move(remote, who, coins, reason, key, order, as_json)


@app.command()
@with_remote
def debit(
    remote: Remote,
    who: options.Player,
    coins: Coins,
    reason: ShownReason = None,
    key: PlayersKey = None,
    order: Order = None,
    as_json: options.AsJson = False,
) -> None:
    """Take coins from a player, as a new ledger entry."""
    _move(remote, who, -coins, reason, key, order, as_json)


@app.command()
@with_remote
def fund_house(
    remote: Remote,
    coins: Coins,
    reason: options.Reason,
    key: Key,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take them instead.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Give the house coins to play with."""
    _adjust(remote, None, -coins if withdraw else coins, reason, key, as_json)


def _move(
    remote: Remote,
    who: str,
    amount: int,
    reason: str | None,
    key: str | None,
    order: str | None,
    as_json: bool,
) -> None:
    if order is None and reason is not None and key is not None:
        _adjust(remote, who, amount, reason, key, as_json)
    elif order is not None and reason is None and key is None:
        _place_order(remote, who, amount, order, as_json)
    else:
        fail("give both --reason and --key for an adjustment, or only --order for a portal's order")


def _place_order(remote: Remote, who: str, amount: int, order_id: str, as_json: bool) -> None:
    from cardclash_audit.listings import order_row
    from cardclash_proto.v1.orders_pb2 import CreditRequest, DebitRequest
    from cardclash_proto.v1.portal_pb2_grpc import PortalServiceStub as Stub

    options.require_text(order=order_id)

    async def work(admin: "Admin") -> None:
        # An API key cannot look a player up, so an id goes as it is.
        player_id = options.as_id(who) or (await options.find_player(admin, who)).id
        fields: dict[str, Any] = {
            "order_id": order_id,
            "coins": abs(amount),
            "player_id": player_id,
        }
        call = admin.client.call
        done = (
            await call(Stub, lambda s: s.Credit, CreditRequest(**fields))
            if amount > 0
            else await call(Stub, lambda s: s.Debit, DebitRequest(**fields))
        )
        print_fields(order_row(done.order) | {"is_repeat": done.is_repeat}, as_json)

    remote.run(work)


def _adjust(
    remote: Remote, who: str | None, amount: int, reason: str, key: str, as_json: bool
) -> None:
    from cardclash_engine.table.events import HOUSE_ACCOUNT, Occupant
    from cardclash_proto.v1.admin_pb2 import AdjustBalanceRequest

    options.require_text(reason=reason, key=key)

    async def work(admin: "Admin") -> None:
        account = HOUSE_ACCOUNT
        if who is not None:
            account = Occupant((await options.find_player(admin, who)).id).account
        request = AdjustBalanceRequest(key=key, account=account, amount=amount, reason=reason)
        done = await admin.call(lambda s: s.AdjustBalance, request)
        moved = {"account": account, "amount": amount, "transfer_id": done.transfer_id}
        print_fields(moved | {"balance": done.balance}, as_json)

    remote.run(work)


@app.command()
@with_remote
def erase(
    remote: Remote,
    who: options.Player,
    reason: options.Reason,
    yes: Annotated[bool, typer.Option("--yes", help="Required: it cannot be undone.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Remove an account's personal data for good. Its logs and ledger entries still verify."""
    from cardclash_audit.listings import account_row
    from cardclash_proto.v1.admin_pb2 import ErasePlayerRequest

    options.require_text(reason=reason)

    async def work(admin: "Admin") -> None:
        account = await options.find_player(admin, who)
        if not yes:
            fail(f"erasing {account.name!r} ({account.id}) cannot be undone; add --yes to do it")
        request = ErasePlayerRequest(player_id=account.id, reason=reason)
        done = await admin.call(lambda s: s.ErasePlayer, request)
        print_fields(account_row(done.account), as_json)

    remote.run(work)


@app.command()
@with_remote
def role(
    remote: Remote,
    who: options.Player,
    new_role: Annotated[Role, typer.Argument(case_sensitive=False)],
    as_json: options.AsJson = False,
) -> None:
    """Give a registered account a role. `player` takes it away."""
    from cardclash_audit.listings import account_row
    from cardclash_proto.v1 import admin_pb2 as api

    async def work(admin: "Admin") -> None:
        player_id = (await options.find_player(admin, who)).id
        request = api.SetRoleRequest(
            player_id=player_id, role=api.Role.Value(f"ROLE_{new_role.name}")
        )
        done = await admin.call(lambda s: s.SetRole, request)
        print_fields(account_row(done.account), as_json)

    remote.run(work)


@app.command()
@with_remote
def add_staff(
    remote: Remote,
    new_username: str,
    new_role: Annotated[Role, typer.Argument(case_sensitive=False)],
    as_json: options.AsJson = False,
) -> None:
    """Make an account with a role, even where passwords are off.

    It asks for the new password, or with no terminal reads one line of its input.
    """
    from cardclash_audit.listings import account_row
    from cardclash_proto.v1 import admin_pb2 as api

    if sys.stdin.isatty():
        question = f"New password for {new_username}"
        password = typer.prompt(question, hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.buffer.readline(4096).decode(errors="surrogateescape").rstrip("\r\n")
    options.require_text(username=new_username, password=password)
    number = api.Role.Value(f"ROLE_{new_role.name}")
    request = api.AddStaffRequest(username=new_username, password=password, role=number)

    async def work(admin: "Admin") -> None:
        done = await admin.call(lambda s: s.AddStaff, request)
        print_fields(account_row(done.account), as_json)

    remote.run(work)
