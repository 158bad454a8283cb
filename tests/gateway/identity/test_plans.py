"""The plans that PostgreSQL makes as it runs the store's own statements."""

from datetime import timedelta

import pytest

from cardclash_gateway.identity import store
from cardclash_gateway.identity.model import Link
from cardclash_gateway.identity.sessions import store as session_store
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import LAST_ID

# A day without any sign-in key, wallet to open or revocation.
QUIET_DAY = """
    WITH guests AS (
        INSERT INTO gateway.accounts (id, name)
        SELECT gen_random_uuid(), 'Guest' FROM generate_series(1, 20000) RETURNING id
    )
    INSERT INTO gateway.sessions SELECT id, id, uuid_send(id), now() + '1 day' FROM guests;
    ANALYZE gateway.accounts, gateway.sessions"""
EXPLAIN_ALL = """
    LOAD 'auto_explain';
    SET auto_explain.log_min_duration = 0;
    SET auto_explain.log_level = notice"""
DAY = timedelta(days=1)


@pytest.fixture(scope="module")
def url(servers):
    servers.admin_sql(QUIET_DAY)
    return servers.admin_database_url


async def plans_of(url, mode, run):
    plans, db = [], Database(url, "gateway", connections=1)
    try:
        async with db.connection() as sql:
            await sql.driver.execute(f"{EXPLAIN_ALL}; SET plan_cache_mode = {mode}", prepare=False)
            sql.driver.add_notice_handler(lambda notice: plans.append(notice.message_primary))
            await run(sql)
    finally:
        await db.close()
    return "\n".join(plans)


READERS = {
    "accounts_sign_in_key_key": lambda sql: store.account_by_sign_in_key(sql, b"key"),
    "accounts_by_link": lambda sql: store.account_by_link(sql, Link("portal", "ana")),
    "accounts_with_sign_in_key": store.purge,
    "accounts_awaiting_wallet": store.awaited_wallets,
    "accounts_with_stale_skeletons": lambda sql: sql.fetch(store._STALE),
    "accounts_by_skeleton": lambda sql: store._claim(sql, "ana"),
    "sessions_revoked": lambda sql: session_store.revoked_within(sql, DAY),
    "sessions_refresh_digest_key": lambda sql: session_store.extend_session(sql, b"digest", DAY),
    "sessions_by_account": lambda sql: session_store.revoke_sessions_of(sql, LAST_ID),
}


@pytest.mark.parametrize("mode", ["force_custom_plan", "force_generic_plan"])
@pytest.mark.parametrize("index", READERS)
async def test_a_statement_uses_its_own_index_after_a_quiet_day(url, mode, index):
    plans = await plans_of(url, mode, READERS[index])
    assert index in plans
    assert "Seq Scan on accounts" not in plans
