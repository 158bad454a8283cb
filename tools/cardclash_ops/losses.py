"""Carries over a restore what must outlive it: staff's calls, ended access and the ids in use.

What the old schemas held is set aside in the transaction that drops them, in the schema
`restoring`. So a restore that fails midway and is run again still has it.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime

import psycopg

from cardclash_runtime.periods import floor_ms
from cardclash_stack.database import connected

RESTORE = "Restore"  # in place of a method, in the record of staff calls

# With their times, since an unrelated database has the same small ids.
_ROWS = {
    "gateway": (
        "gateway.admin_outcomes",
        "SELECT id, at, changes, caller, role, method, request, outcome, "
        # The replaced schema may be older than that column.
        "(to_jsonb(answer) ->> 'player_id')::uuid AS player_id "
        "FROM gateway.admin_calls LEFT JOIN gateway.admin_outcomes answer USING (id)",
    ),
    "match": ("match.endings", "SELECT match_id AS id, ended_at AS at FROM match.endings"),
    "wallet": ("wallet.entries", "SELECT DISTINCT transfer_id AS id, at FROM wallet.entries"),
}
# A restore cannot know what ids a lost server gave out, so it goes on from the time: these many for
# each millisecond since 1970. Both must stay below `paging.MAX_KEY`, or lists would leave them out.
_SEQUENCES = {
    "gateway": ("gateway.admin_calls_id_seq", 1),
    "wallet": ("wallet.transfer_ids", 10),
}


@dataclass(frozen=True)
class Lost:
    """Each is None if the replaced databases were not the backup's, and so cannot tell."""

    matches: int | None
    transfers: int | None
    staff_changes: int | None


def set_aside(connection: psycopg.Connection, service: str) -> None:
    if service not in _ROWS:
        return
    table, rows = _ROWS[service]
    if _exists(connection, table):
        connection.execute("CREATE SCHEMA IF NOT EXISTS restoring")
        connection.execute(f"CREATE TABLE IF NOT EXISTS restoring.{service} AS {rows} LIMIT 0")
        connection.execute(
            f"INSERT INTO restoring.{service} {rows} EXCEPT TABLE restoring.{service}"
        )


def skip_used_ids(connection: psycopg.Connection, service: str, taken_at: datetime) -> None:
    if service not in _SEQUENCES:
        return
    sequence, each_ms = _SEQUENCES[service]
    has_rows = _exists(connection, f"restoring.{service}")
    replaced = f"(SELECT max(id) FROM restoring.{service})" if has_rows else "NULL"
    by_time = "(extract(epoch FROM greatest(clock_timestamp(), %s)) * 1000)::bigint * %s"
    connection.execute(
        f"SELECT setval('{sequence}', greatest(last_value, {replaced}, {by_time})) FROM {sequence}",
        [taken_at, each_ms],
    )


def record(urls: Mapping[str, str], taken_at: datetime) -> Lost:
    """Once every service is restored. It puts back the lost staff calls, and adds the restore's."""
    counts = {service: _count(urls[service], service) for service in _ROWS}
    is_related = any(count.shared for count in counts.values())
    known = {
        service: count.lost if count.shared or (is_related and count.was_empty) else None
        for service, count in counts.items()
    }
    lost = Lost(known["match"], known["wallet"], known["gateway"])
    request = json.dumps({"backup_at_ms": floor_ms(taken_at), "lost": asdict(lost)})
    with connected(urls["gateway"]) as connection, connection.transaction():
        if _exists(connection, "restoring.gateway"):
            connection.execute(_REMOVE_AGAIN)
            connection.execute(_PUT_BACK)
            connection.execute(_REVOKE_AGAIN)
        connection.execute(_RECORD, [RESTORE, request])
    for url in set(urls.values()):
        with connected(url) as connection:
            connection.execute("DROP SCHEMA IF EXISTS restoring CASCADE")
    return lost


# A call keeps its id, unless the backup has another call under it.
_PUT_BACK = """
    WITH lost AS (
        SELECT *, CASE WHEN copy > 1 OR id IN (SELECT id FROM gateway.admin_calls)
            THEN nextval('gateway.admin_calls_id_seq') ELSE id END AS new_id
        FROM (
            SELECT *, row_number() OVER (PARTITION BY id ORDER BY at) AS copy FROM (
                SELECT DISTINCT ON (at, method, request) * FROM restoring.gateway old
                WHERE NOT EXISTS (
                    SELECT FROM gateway.admin_calls
                    WHERE (at, method, request) = (old.at, old.method, old.request)
                )
                ORDER BY at, method, request, outcome
            ) distinct_calls ORDER BY at
        ) numbered
    ), calls AS (
        INSERT INTO gateway.admin_calls (id, at, changes, caller, role, method, request)
        OVERRIDING SYSTEM VALUE SELECT new_id, at, changes, caller, role, method, request FROM lost
    )
    INSERT INTO gateway.admin_outcomes (id, outcome, player_id)
    SELECT new_id, outcome, player_id FROM lost WHERE outcome NOTNULL"""
# Or events would go to an address that the operator has withdrawn. Before the calls are put back.
_REMOVE_AGAIN = """
    DELETE FROM gateway.webhooks USING restoring.gateway old
    WHERE old.method = 'RemoveWebhook' AND old.role = 'operator'
        AND coalesce(old.outcome, 'OK') = 'OK'
        AND old.request::json ->> 'name' = name AND old.at > created_at
        AND NOT EXISTS (SELECT FROM gateway.admin_calls WHERE (id, at) = (old.id, old.at))"""
# Or a key that has leaked would work again. A call whose outcome is not known was meant to revoke.
_REVOKE_AGAIN = """
    UPDATE gateway.api_keys SET revoked_at = old.at FROM restoring.gateway old
    WHERE old.method = 'RevokeKey' AND old.role = 'operator' AND coalesce(old.outcome, 'OK') = 'OK'
        AND old.request::json ->> 'name' = name AND old.at > created_at AND revoked_at ISNULL"""
_RECORD = """
    WITH call AS (
        INSERT INTO gateway.admin_calls (changes, caller, role, method, request)
        VALUES (true, 'restore', 'operator', %s, %s) RETURNING id
    )
    INSERT INTO gateway.admin_outcomes SELECT id, 'OK' FROM call"""


@dataclass(frozen=True)
class _Count:
    shared: int = 0
    lost: int = 0
    was_empty: bool = False  # in the backup


def _count(url: str, service: str) -> _Count:
    _, rows = _ROWS[service]
    # A call whose outcome is not known may have been carried out. An API key is no staff.
    matters = f"changes AND method <> '{RESTORE}' AND coalesce(outcome, 'OK') = 'OK'"
    matters += " AND role = 'operator'"
    matters = matters if service == "gateway" else "true"
    with connected(url) as connection:
        if not _exists(connection, f"restoring.{service}"):
            return _Count()
        [counted] = connection.execute(f"""
            SELECT count(new.id), count(*) FILTER (WHERE new.id ISNULL AND {matters}),
                NOT EXISTS ({rows})
            FROM restoring.{service}
            LEFT JOIN (SELECT id, at FROM ({rows}) found) new USING (id, at)
        """).fetchall()
    return _Count(*counted)


def _exists(connection: psycopg.Connection, table: str) -> bool:
    return connection.execute("SELECT to_regclass(%s) NOTNULL", [table]).fetchone() == (True,)
