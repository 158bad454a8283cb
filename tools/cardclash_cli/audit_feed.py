"""`cardclash audit feed`: every finished match or every transfer, in order, as JSON Lines."""

import math
import time
from contextlib import aclosing
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, with_remote
from cardclash_cli.audit_seals import LOST_IN_RESTORE
from cardclash_cli.output import fail, print_json, printable

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin
    from cardclash_proto.v1.seal_pb2 import SealedLog

_COMPLAIN_EVERY_S = 60


class LogName(StrEnum):
    MATCHES = "matches"
    LEDGER = "ledger"

    @property
    def number(self) -> "SealedLog.ValueType":
        from cardclash_proto.v1.seal_pb2 import SealedLog

        return SealedLog.Value(f"SEALED_LOG_{self.name}")


@with_remote
def feed(
    remote: Remote,
    log: Annotated[LogName, typer.Option(help="Which log.")],
    after: Annotated[
        str, typer.Option(metavar="CURSOR|now", help="Go on from here, and not from the start.")
    ] = "",
    follow: Annotated[
        bool, typer.Option("--follow", help="Wait for more, and outlast any outage.")
    ] = False,
) -> None:
    """Print every finished match or every transfer, in order, one JSON object a line.

    Exit 4 if a restore or a fail-over has undone the cursor's event.
    """
    from cardclash import CardClashError, Retry
    from cardclash_log.feed import event_json

    if after:
        options.require_text(cursor=after)

    complained_at_s = -math.inf

    def complain(error: CardClashError) -> None:
        nonlocal complained_at_s
        if time.monotonic() - complained_at_s > _COMPLAIN_EVERY_S:
            complained_at_s = time.monotonic()
            typer.echo(f"cardclash: trying again: {printable(str(error))}", err=True)

    async def work(admin: "Admin") -> CardClashError | None:
        retry = Retry(on_retry=complain) if follow else None
        events = admin.client.read_feed(log.value, after=after, follow=follow, retry=retry)
        try:
            async with aclosing(events):
                async for event in events:
                    print_json(event_json(event))
        except CardClashError as error:
            if error.reason != "CURSOR_LOST":
                raise
            return error
        return None

    if lost := remote.run(work):
        fail(str(lost), LOST_IN_RESTORE)
