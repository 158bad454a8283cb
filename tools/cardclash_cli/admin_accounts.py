"""`cardclash admin rename` and `reset-code`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, with_remote
from cardclash_cli.admin_output import print_fields

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin


@with_remote
def rename(
    remote: Remote,
    who: options.Player,
    reason: options.Reason,
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="By default, a made-up one.")] = "",
    as_json: options.AsJson = False,
) -> None:
    """Change the name that others see. The player cannot change it again for a week."""
    from cardclash_proto.v1.own_account_pb2 import RenamePlayerRequest

    options.require_text(reason=reason, name=name)

    async def work(admin: "Admin") -> None:
        player_id = (await options.find_player(admin, who)).id
        request = RenamePlayerRequest(player_id=player_id, name=name, reason=reason)
        done = await admin.call(lambda s: s.RenamePlayer, request)
        print_fields({"player_id": player_id, "name": done.name}, as_json)

    remote.run(work)


@with_remote
def reset_code(
    remote: Remote, who: options.Player, reason: options.Reason, as_json: options.AsJson = False
) -> None:
    """Issue a code with which a player sets a new password, once and within a day."""
    from cardclash_log.review.times import iso
    from cardclash_proto.v1.own_account_pb2 import IssueResetCodeRequest

    options.require_text(reason=reason)

    async def work(admin: "Admin") -> None:
        account = await options.find_player(admin, who)
        request = IssueResetCodeRequest(player_id=account.id, reason=reason)
        done = await admin.call(lambda s: s.IssueResetCode, request)
        fields = {"username": account.username, "code": done.code}
        print_fields(fields | {"expires_at": iso(done.expires_at_ms)}, as_json)

    remote.run(work)


COMMANDS = (rename, reset_code)
