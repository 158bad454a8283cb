"""`cardclash admin`: suspensions, holds and refunds, which support may give too."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, reporting_bad_input, with_remote
from cardclash_cli.admin_output import print_fields
from cardclash_cli.output import FAILED_CHECK, fail
from cardclash_runtime.numbers import AS_TYPED

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin
    from cardclash_proto.v1.admin_pb2 import SetSuspendedRequest

_DAY_MS = 86_400_000
_LOCKS_OUT = (
    "warning: this is a guest, who has no password. A suspension ends its only log-in, so the "
    "player cannot come back, even when it ends. `cardclash admin hold` does no such harm."
)


@with_remote
def suspend(
    remote: Remote,
    who: options.Player,
    reason: options.Reason,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="When it ends by itself, in UTC.")
    ] = None,
    days: Annotated[
        int | None, AS_TYPED, typer.Option(min=1, max=3650, help="Or after this many days.")
    ] = None,
    after_match: Annotated[
        bool, typer.Option("--after-match", help="Let a live match finish first.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Lock a guest out without asking.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Lock a player out, and end its open streams. By default a live match goes on without it."""
    from cardclash_audit.dates import read_moment_ms
    from cardclash_proto.v1.admin_pb2 import SetSuspendedRequest
    from cardclash_runtime.ids import now_ms

    options.require_text(reason=reason)
    if until is not None and days is not None:
        fail("give either --until or --days")
    request = SetSuspendedRequest(suspended=True, reason=reason, after_match=after_match)
    if until is not None:
        with reporting_bad_input():
            request.until_ms = read_moment_ms(until, "--until")
        if request.until_ms <= now_ms():
            fail(f"--until: {until!r} is not in the future; a day stands for its start")
    elif days is not None:
        request.until_ms = now_ms() + days * _DAY_MS

    async def work(admin: "Admin") -> None:
        account = await options.find_player(admin, who)
        if account.suspension_locks_out and not account.suspended_at_ms:
            typer.echo(_LOCKS_OUT, err=True)
            if not yes and sys.stdin.isatty() and not typer.confirm("Suspend it?", err=True):
                fail("nothing was changed")
        request.player_id = account.id
        await _set_suspended(admin, request, as_json)

    remote.run(work)


@with_remote
def unsuspend(
    remote: Remote, who: options.Player, reason: options.Reason, as_json: options.AsJson = False
) -> None:
    """Let a suspended player log in again."""
    from cardclash_proto.v1.admin_pb2 import SetSuspendedRequest

    options.require_text(reason=reason)

    async def work(admin: "Admin") -> None:
        player_id = (await options.find_player(admin, who)).id
        request = SetSuspendedRequest(player_id=player_id, suspended=False, reason=reason)
        await _set_suspended(admin, request, as_json)

    remote.run(work)


async def _set_suspended(admin: "Admin", request: "SetSuspendedRequest", as_json: bool) -> None:
    from cardclash_audit.listings import account_row, suspension_row

    done = await admin.call(lambda s: s.SetSuspended, request)
    print_fields(account_row(done.account) | suspension_row(done.suspension), as_json)
    has_terms = done.HasField("suspension") or done.account.erased_at_ms
    if (request.until_ms or request.after_match) and not has_terms:
        fail("that gateway is too old for terms: it suspended at once, with no end", FAILED_CHECK)


@with_remote
def hold(
    remote: Remote, who: options.Player, reason: options.Reason, as_json: options.AsJson = False
) -> None:
    """Stop a player's paid play and withdrawals. It can still log in, and play for free."""
    _set_hold(remote, who, True, reason, as_json)


@with_remote
def unhold(
    remote: Remote, who: options.Player, reason: options.Reason, as_json: options.AsJson = False
) -> None:
    """Lift a hold. The player's own self-exclusion stays."""
    _set_hold(remote, who, False, reason, as_json)


def _set_hold(remote: Remote, who: str, held: bool, reason: str, as_json: bool) -> None:
    from cardclash_audit.listings import hold_row
    from cardclash_proto.v1.care_pb2 import SetHoldRequest

    options.require_text(reason=reason)

    async def work(admin: "Admin") -> None:
        player_id = (await options.find_player(admin, who)).id
        request = SetHoldRequest(player_id=player_id, held=held, reason=reason)
        done = await admin.call(lambda s: s.SetHold, request)
        print_fields({"player_id": player_id} | hold_row(done.hold), as_json)

    remote.run(work)


@with_remote
def refund(
    remote: Remote,
    match: Annotated[str, typer.Argument(metavar="MATCH", help="A finished match's id.")],
    reason: options.Reason,
    as_json: options.AsJson = False,
) -> None:
    """Give those who lost a match their fees back, from the house. A repeat moves nothing."""
    from cardclash_audit.listings import refund_row
    from cardclash_proto.v1.care_pb2 import RefundMatchRequest

    options.require_text(reason=reason)
    request = RefundMatchRequest(match_id=options.match_id_of(match), reason=reason)
    done = remote.run(lambda admin: admin.call(lambda s: s.RefundMatch, request))
    if done.is_repeat:
        typer.echo("The match had already been refunded, so no coins moved now.", err=True)
    print_fields(refund_row(request.match_id, done.refund) | {"repeat": done.is_repeat}, as_json)


COMMANDS = (suspend, unsuspend, hold, unhold, refund)
