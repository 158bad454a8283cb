"""What the store keeps true when calls come at once, or late."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from cardclash_gateway.admin.model import suspend
from cardclash_gateway.identity import store
from cardclash_gateway.identity.model import (
    Account,
    Credentials,
    NewAccount,
    Role,
    Session,
    WalletOpening,
    register,
)
from cardclash_gateway.identity.sessions import store as session_store
from cardclash_gateway.own_account.store import set_password
from cardclash_runtime.ids import new_id

DAY = timedelta(days=1)
AT_ONCE = 6


async def guest(db, sign_in_key=None):
    new = NewAccount("Guest", sign_in_key=sign_in_key)
    return await store.add_account(db, new, WalletOpening(new_id(), with_grant=True))


async def session_of(db, account, life=DAY):
    """Its digest is its id. None if it is refused."""
    session = Session(new_id(), account)
    return (
        session
        if await session_store.open_session(db, session, session.id.encode(), life)
        else None
    )


def registering(db, account, username):
    credentials = Credentials(username, username, "hash")
    return store.change_account(db, account.id, lambda a, _: register(a, credentials, None))


async def test_a_password_that_was_changed_while_it_was_being_checked_opens_no_session(db):
    proven = await registering(db, await guest(db), "overtaken")
    assert await session_of(db, proven)
    assert await set_password(db, proven, "another hash")
    assert not await session_of(db, proven)


async def test_a_code_sets_no_password_once_its_account_has_been_promoted(db):
    proven = await registering(db, await guest(db), "promoted")
    await store.change_account(db, proven.id, lambda a, _: replace(a, role=Role.OPERATOR))
    assert not await set_password(db, proven, "another hash")


async def test_a_guest_that_registers_many_times_at_once_does_so_once(db):
    account = await guest(db)
    tries = [registering(db, account, f"name{n}") for n in range(AT_ONCE)]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)

    [registered] = [outcome for outcome in outcomes if isinstance(outcome, Account)]
    assert {o.reason for o in outcomes if o is not registered} == {"ALREADY_REGISTERED"}
    assert await store.account_by_id(db, account.id) == registered


async def test_a_username_that_many_want_at_once_goes_to_one(db):
    tries = [registering(db, await guest(db), "wanted") for _ in range(AT_ONCE)]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)
    assert sum(isinstance(outcome, store.TakenError) for outcome in outcomes) == AT_ONCE - 1
    assert await store.account_by_username(db, "wanted") in outcomes


async def test_changes_made_at_once_are_all_kept(db):
    account = await guest(db)

    def lengthen(account, now):
        return replace(account, name=account.name + "!")

    await asyncio.gather(*(store.change_account(db, account.id, lengthen) for _ in range(AT_ONCE)))
    assert await store.names_by_id(db, [account.id]) == {account.id: "Guest" + "!" * AT_ONCE}


async def test_sign_ups_at_once_are_each_counted(db):
    counts = await asyncio.gather(*(store.count_sign_up(db, "192.0.2.1") for _ in range(AT_ONCE)))
    assert sorted(counts) == list(range(1, AT_ONCE + 1))


async def test_a_session_waits_for_a_suspension_that_is_under_way_and_is_refused(db, servers):
    account = await guest(db)
    blocked = "SELECT FROM pg_locks WHERE NOT granted"
    async with db.transaction() as sql:
        await sql.driver.execute(
            "UPDATE gateway.accounts SET suspended_at = now() WHERE id = %s", [account.id]
        )
        opening = asyncio.create_task(session_of(db, account))
        while not opening.done() and not await asyncio.to_thread(servers.admin_sql, blocked):
            pass
    assert await opening is None


async def test_a_refresh_sees_the_account_as_it_is_now(db):
    session = await session_of(db, await guest(db))
    suspended = await store.change_account(db, session.account.id, suspend)
    found = await session_store.extend_session(db, session.id.encode(), DAY)
    assert found == Session(session.id, suspended)


async def test_only_a_live_session_is_extended(db, servers):
    account = await guest(db)
    live, revoked, expired = [await session_of(db, account, life) for life in (DAY, DAY, -DAY)]
    await session_store.revoke_session(db, revoked.id)

    found = [
        await session_store.extend_session(db, s.id.encode(), 9 * DAY)
        for s in (live, revoked, expired)
    ]

    assert found == [live, replace(revoked, is_revoked=True), None]
    extended = "SELECT id::text FROM gateway.sessions WHERE expires_at > now() + '8 days'"
    assert servers.admin_sql(extended) == [(live.id,)]


async def test_logging_out_makes_a_guests_sign_in_unrepeatable(db):
    session = await session_of(db, await guest(db, b"logs out"))
    assert await store.account_by_sign_in_key(db, b"logs out") == session.account

    assert await session_store.revoke_session(db, session.id) == [session.id]

    assert await store.account_by_sign_in_key(db, b"logs out") is None
    assert session.id in await session_store.revoked_within(db, DAY)


async def test_a_wallet_is_awaited_until_it_is_opened(db):
    wallet = WalletOpening((await guest(db)).id, with_grant=True)
    assert wallet in await store.awaited_wallets(db)
    await store.note_wallets_opened(db, [wallet.player_id])
    assert wallet not in await store.awaited_wallets(db)


async def test_a_purge_takes_only_old_sign_in_keys_and_sessions_long_expired(db, servers):
    young, old = await guest(db, b"young"), await guest(db, b"old")
    aging = "UPDATE gateway.accounts SET created_at = now() - %s WHERE id = %s"
    servers.admin_sql(aging, DAY, young.id)
    servers.admin_sql(aging, 2 * DAY, old.id)
    recent, _ = [await session_of(db, old, life) for life in (-DAY, -3 * DAY)]

    await store.purge(db)

    assert (await store.account_by_sign_in_key(db, b"young")).id == young.id
    assert await store.account_by_sign_in_key(db, b"old") is None
    assert await session_store.revoke_sessions_of(db, old.id) == [recent.id]


async def test_usernames_that_look_alike_and_are_wanted_at_once_go_to_one(db):
    async def signing_up(username):
        async with db.transaction() as sql:
            new = NewAccount("New", Credentials(username, username, "hash"))
            return await store.add_account(sql, new, WalletOpening(new_id(), with_grant=True))

    tries = [registering(db, await guest(db), f"r{o}b") for o in "o0\u043e"]
    tries += [signing_up(f"r{o}b") for o in "\u03bf\u0585\u1d0f"]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)
    assert sum(isinstance(outcome, store.TakenError) for outcome in outcomes) == len(tries) - 1


async def test_skeletons_are_mended_after_a_version_that_knows_none(db, servers):
    leaver, newcomer = await registering(db, await guest(db), "gone"), await guest(db)
    twins = {name: await guest(db) for name in ("tom", "t\u043em")}
    as_0_1_0 = "UPDATE gateway.accounts SET username = %s, username_key = %s WHERE id = %s"
    for name, account in (*twins.items(), (None, leaver)):
        servers.admin_sql(as_0_1_0, name, name, account.id)

    assert [await store.mend_skeletons(db) for _ in range(2)] == [True, False]
    for name, account in twins.items():
        assert (await store.account_by_username(db, name)).id == account.id
        assert await store.change_account(db, account.id, suspend)
    with pytest.raises(store.TakenError):
        await registering(db, newcomer, "t0m")
    assert await registering(db, newcomer, "gone")
