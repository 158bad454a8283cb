"""Restores a backup, and leaves its undecided matches for the services to void."""

import asyncio
import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import nats.errors
import psycopg
from nats.js.errors import NotFoundError
from psycopg import sql

from cardclash_ops import losses
from cardclash_ops.archive import dump_file, run_client
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.client import Client
from cardclash_runtime.database.migrating import create_roles
from cardclash_runtime.database.schema import role_of
from cardclash_stack.database import connected, migrate_service, require_sessions
from cardclash_stack.errors import StackError

# A service has data worth keeping if this has a row. A new wallet has only the house.
_SIGN_OF_USE = {
    "gateway": "gateway.accounts",
    "matchmaker": "matchmaker.tickets",
    "match": "match.log",
    "wallet": "wallet.accounts WHERE account <> 'house'",
}
_PAIRINGS = {"matchmaker": "matchmaker.pairings", "wallet": "wallet.open_pots"}
_PAIRING_SUBJECTS = [subjects.PAIRED, subjects.PAIRED_FREE, subjects.POT_OPENED]


class Restored(NamedTuple):
    matches_under_way: int
    lost: losses.Lost


def restore(
    folder: Path,
    taken_at: datetime,
    urls: Mapping[str, str],
    nats_url: str,
    pg_restore: Path,
    *,
    nats_ca_file: Path | None = None,
    replace: bool = False,
) -> Restored:
    """Restore a backup that `read_backup` has passed."""
    require_sessions(urls.values())
    for service, url in urls.items():
        with connected(url) as connection:
            _refuse_if_in_use(connection, service, replace)
        # A restore of nothing, before anything is dropped. It fails if the archive is too new for
        # this pg_restore, or this pg_restore for the server.
        file = dump_file(folder, service).absolute()
        run_client(pg_restore, url, "--single-transaction", f"--use-list={os.devnull}", file)
    # A later event, such as an ending, would contradict the restored logs.
    asyncio.run(_empty_nats(nats_url, nats_ca_file))
    # All go before any comes back, so that a failure cannot leave old and new side by side.
    for service, url in urls.items():
        with connected(url) as connection, connection.transaction():
            losses.set_aside(connection, service)
            drop = sql.SQL("DROP SCHEMA IF EXISTS {} CASCADE").format(sql.Identifier(service))
            connection.execute(drop)
            connection.execute(create_roles(service))
    under_way: set[str] = set()
    for service, url in urls.items():
        file = dump_file(folder, service).absolute()
        run_client(pg_restore, url, "--single-transaction", "--no-owner", file)
        migrate_service(url, service)
        with connected(url) as connection:
            with connection.transaction():
                under_way |= _abandon_matches(connection, service)
                losses.skip_used_ids(connection, service, taken_at)
                if service in ("match", "wallet"):
                    # Under its old origin, the log would contradict checkpoints since the backup.
                    connection.execute(f"UPDATE {service}.seal_state SET restored = true")
            connection.execute("ANALYZE")
    return Restored(len(under_way), losses.record(urls, taken_at))


def _refuse_if_in_use(connection: psycopg.Connection, service: str, replace: bool) -> None:
    if connection.execute(
        "SELECT FROM pg_stat_activity WHERE usename = %s AND datname = current_database()",
        [role_of(service)],
    ).fetchall():
        raise StackError(f"the {service} service is running; stop all four services first")
    with suppress(psycopg.errors.UndefinedTable):
        used = connection.execute(f"SELECT 1 FROM {_SIGN_OF_USE[service]} LIMIT 1").fetchall()
        if used and not replace:
            raise StackError(f"the {service} database is not empty; --replace discards its data")


async def _empty_nats(url: str, ca_file: Path | None) -> None:
    problems: list[Exception] = []

    async def note(error: Exception) -> None:
        problems.append(error)

    client = Client()
    try:
        await client.connect(
            [node.strip() for node in url.split(",")],
            tls=ssl.create_default_context(cafile=ca_file) if ca_file else None,
            inbox_prefix=subjects.inbox_prefix(subjects.RESTORER),
            max_reconnect_attempts=1,
            reconnect_time_wait=0.2,  # type: ignore[arg-type]
            error_cb=note,
        )
        try:
            with suppress(NotFoundError):
                await client.jsm().delete_stream(subjects.STREAM)
        finally:
            await client.close()
    except (nats.errors.Error, OSError) as error:
        cause = problems[-1] if problems else error
        raise StackError(f"cannot empty NATS, so nothing was restored: {cause}") from None


def _abandon_matches(connection: psycopg.Connection, service: str) -> set[str]:
    """Only the match service may end a match, so this only takes away what would let one go on."""
    if service == "match":
        # With no lease, a live match is taken over, and voided unless its log has decided it.
        connection.execute("DELETE FROM match.workers")
        # However fresh the backup, its players may have seen what came next, and the seed.
        connection.execute("UPDATE match.live SET hosted_at = NULL")
    if service == "matchmaker":
        # So may a running tournament's. One that has been left for too long is called off.
        connection.execute("UPDATE matchmaker.tournaments SET tended_at_ms = 0")
    if service not in _PAIRINGS:
        return set()
    # An expired pairing is voided as it starts. The sweeps announce these in the old ones' place.
    table = _PAIRINGS[service]
    connection.execute(f"DELETE FROM {service}.outbox WHERE subject = ANY(%s)", [_PAIRING_SUBJECTS])
    expired = []
    for match_id, body in connection.execute(f"SELECT match_id::text, pairing FROM {table}"):
        pairing = Pairing.FromString(body)
        pairing.expires_at_ms = 0
        expired.append((pairing.SerializeToString(), match_id))
    connection.cursor().executemany(f"UPDATE {table} SET pairing = %s WHERE match_id = %s", expired)
    return {match_id for _, match_id in expired}
