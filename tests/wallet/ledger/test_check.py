import re
import uuid
from dataclasses import replace

import pytest
from sqlalchemy import text

from cardclash_proto.bus.v1.calls_pb2 import Caller, OpenAccounts
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_wallet.accounts.handlers import Accounts
from cardclash_wallet.ledger.check.handlers import LedgerCheck
from cardclash_wallet.ledger.check.model import LAP_ENTRIES, Suspect
from cardclash_wallet.ledger.store import Save, lock, read_accounts
from cardclash_wallet.pots.handlers import Pots
from cardclash_wallet.settings import WalletSettings
from tests.ops.tools import ROOT

ALICE, BOB = (str(uuid.UUID(int=n)) for n in (1, 2))
HER = f"account = 'player:{ALICE}'"
HER_FIRST_FEE = f"(SELECT min(transfer_id) FROM wallet.entries WHERE {HER} AND kind = 'fee')"
HER_GRANT = f"(SELECT min(transfer_id) FROM wallet.entries WHERE {HER})"
LAPS = 6

# Each with the statement that repairs it. `kept` is a copy of the ledger.
PUT_BACK = "INSERT INTO wallet.entries SELECT * FROM kept EXCEPT SELECT * FROM wallet.entries"
DAMAGE = {
    "a planted entry": (
        "INSERT INTO wallet.entries (transfer_id, amount, kind, account) "
        f"VALUES (-5, 7, 'grant', 'player:{BOB}')",
        "DELETE FROM wallet.entries WHERE transfer_id = -5",
    ),
    "an edited entry": (
        f"UPDATE wallet.entries SET amount = amount + 1 WHERE transfer_id = {HER_GRANT} AND {HER}",
        f"UPDATE wallet.entries SET amount = amount - 1 WHERE transfer_id = {HER_GRANT} AND {HER}",
    ),
    "both sides of a transfer edited": (
        f"UPDATE wallet.entries SET amount = amount * 2 WHERE transfer_id = {HER_FIRST_FEE}",
        f"UPDATE wallet.entries SET amount = amount / 2 WHERE transfer_id = {HER_FIRST_FEE}",
    ),
    "a deleted transfer": (
        f"DELETE FROM wallet.entries WHERE transfer_id = {HER_FIRST_FEE}",
        PUT_BACK,
    ),
    "an edited balance": (
        f"UPDATE wallet.accounts SET balance = balance + 1 WHERE {HER}",
        f"UPDATE wallet.accounts SET balance = balance - 1 WHERE {HER}",
    ),
    "a tidy gift with no record": (
        f"""
        INSERT INTO wallet.entries (transfer_id, amount, balance, kind, account)
        VALUES (999999, 5, 9805, 'grant', 'player:{ALICE}'), (999999, -5, NULL, 'grant', 'mint');
        UPDATE wallet.accounts SET balance = 9805 WHERE {HER}""",
        f"""
        DELETE FROM wallet.entries WHERE transfer_id = 999999;
        UPDATE wallet.accounts SET balance = 9800 WHERE {HER}""",
    ),
}


async def open_accounts(db, players):
    request = OpenAccounts(welcome=dict.fromkeys(players, True))
    await Accounts(Outbox(db, "wallet"), WalletSettings()).open_accounts(request, Caller())


async def open_pot(db, players):
    seats = [{"id": player} for player in players]
    pairing = Pairing(match_id=str(uuid.uuid4()), format={"fee": 100}, players=seats)
    await Pots(Outbox(db, "wallet"), WalletSettings()).open([pairing])


async def add_with_no_transfer(db, name, coins):
    async with db.transaction() as sql:
        books = await lock(sql, [name])
        account = books.accounts[name]
        await Save()(sql, books.with_account(replace(account, balance=account.balance + coins)))


def strangers(count):
    return [str(uuid.uuid4()) for _ in range(count)]


@pytest.fixture
async def db(servers):
    """A ledger of several laps' stretches, whose oldest transfers are Alice's and Bob's."""
    db = Database(servers.database_url("wallet"), "wallet", 1)
    if not servers.sql("SELECT 1 FROM wallet.ledger LIMIT 1"):
        await open_accounts(db, [ALICE, BOB])
        for _ in range(2):
            await open_pot(db, [ALICE, BOB])
        await open_accounts(db, strangers(LAP_ENTRIES))
        servers.admin_sql("CREATE TABLE kept AS TABLE wallet.entries")
    # So that the lap is not what finds the damage.
    servers.admin_sql("UPDATE wallet.lap SET transfer_id = 100, account = 'q'")
    yield db
    await db.close()


async def test_a_sound_ledger_has_no_faults(db):
    check = LedgerCheck(db)
    assert [await check.run() for _ in range(LAPS)] == [{}] * LAPS


@pytest.mark.parametrize("damage", DAMAGE)
async def test_damage_by_hand_is_caught_by_the_next_run_and_clears_once_repaired(
    servers, db, damage
):
    harm, repair = DAMAGE[damage]
    servers.admin_sql(f"SET session_replication_role = replica; {harm}")
    faults = await LedgerCheck(db).run()
    assert faults
    assert (await LedgerCheck(db).run()).keys() >= faults.keys(), "another replica must agree"
    servers.admin_sql(f"SET session_replication_role = replica; {repair}")
    assert await LedgerCheck(db).run() == {}
    assert servers.admin_sql("TABLE wallet.suspects") == []


@pytest.mark.parametrize("damage", ["an edited entry", "an edited balance"])
async def test_damage_that_no_trigger_saw_is_caught_by_the_lap_and_is_not_forgotten(
    servers, db, damage
):
    harm, repair = DAMAGE[damage]
    servers.admin_sql(f"{harm}; DELETE FROM wallet.suspects")
    check = LedgerCheck(db)
    caught = [bool(await check.run()) for _ in range(LAPS)]
    assert not caught[0] and caught[-1] and caught == sorted(caught)
    servers.admin_sql(repair)
    assert await check.run() == {}


async def test_the_runbook_repairs_an_edited_balance_that_has_been_played_with(servers, db):
    players = strangers(2)
    await open_accounts(db, players)
    account = f"player:{players[0]}"
    servers.admin_sql("UPDATE wallet.accounts SET balance = 50000 WHERE account = %s", account)
    await open_pot(db, players)
    assert await LedgerCheck(db).run()
    [repair] = re.findall(r"(?s)BEGIN;.*?COMMIT;", (ROOT / "docs/operators/runbook.md").read_text())
    servers.admin_sql(repair.replace("ACCOUNT", account))
    assert await LedgerCheck(db).run() == {}
    assert (await read_accounts(db, [account]))[account].balance == 9900


async def test_the_wallets_own_mistake_is_caught_by_the_next_run(db):
    check = LedgerCheck(db)
    await check.run()
    await check.run()
    [player] = strangers(1)
    await open_accounts(db, [player])
    await add_with_no_transfer(db, f"player:{player}", 1)
    assert Suspect(None, f"player:{player}") in await check.run()
    await add_with_no_transfer(db, f"player:{player}", -1)
    assert await check.run() == {}


async def test_a_run_reads_no_more_rows_when_the_ledger_is_ten_times_as_long(servers, db):
    async def rows_read():
        async def so_far():
            await db.execute(text("SELECT pg_stat_force_next_flush()"))
            read = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables"
            return await db.value(text(read))

        servers.admin_sql("ANALYZE; UPDATE wallet.lap SET transfer_id = 100, account = ''")
        before = await so_far()
        await LedgerCheck(db).run()
        return await so_far() - before

    short = await rows_read()
    for _ in range(18):
        await open_accounts(db, strangers(LAP_ENTRIES // 2))
    assert 0 < await rows_read() < 2 * short
