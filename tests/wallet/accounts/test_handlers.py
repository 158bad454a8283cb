"""What only PostgreSQL can show: a credit's key, and calls that race."""

import asyncio

import pytest

from cardclash_proto.bus.v1.calls_pb2 import Adjust, Caller, OpenAccounts
from cardclash_proto.v1.wallet_pb2 import ClaimTopUpRequest, GetStatementRequest
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import new_id
from cardclash_wallet.accounts.handlers import Accounts
from cardclash_wallet.ledger.check.handlers import LedgerCheck
from cardclash_wallet.ledger.model import player_account
from cardclash_wallet.settings import WalletSettings

AT_ONCE = 4


@pytest.fixture
async def accounts(servers):
    db = Database(servers.database_url("wallet"), "wallet", AT_ONCE)
    yield Accounts(
        Outbox(db, "wallet"), WalletSettings(welcome_grant=50, daily_top_up=20, fees=(100,))
    )
    assert await LedgerCheck(db).run() == {}
    await db.close()


async def sign_up(accounts, welcome=True):
    player = Caller(player_id=new_id())
    request = OpenAccounts(welcome={player.player_id: welcome})
    await asyncio.gather(*(accounts.open_accounts(request, Caller()) for _ in range(AT_ONCE)))
    return player


async def amounts(accounts, player):
    statement = await accounts.statement(GetStatementRequest(), player)
    return [entry.amount for entry in reversed(statement.entries)]


async def test_a_top_up_that_is_claimed_again_gets_the_same_answer_and_no_more_coins(accounts):
    player, claim = await sign_up(accounts), ClaimTopUpRequest(request_id=new_id())
    answers = await asyncio.gather(*(accounts.claim_top_up(claim, player) for _ in range(AT_ONCE)))
    assert {(answer.coins, answer.balance) for answer in answers} == {(20, 70)}
    with pytest.raises(ApiError, match="tomorrow"):
        await accounts.claim_top_up(ClaimTopUpRequest(request_id=new_id()), player)
    assert await amounts(accounts, player) == [50, 20]


async def test_an_account_with_no_welcome_grant_gets_no_top_up_on_its_first_day(accounts):
    player = await sign_up(accounts, welcome=False)
    with pytest.raises(ApiError, match="tomorrow"):
        await accounts.claim_top_up(ClaimTopUpRequest(), player)
    assert await amounts(accounts, player) == []


async def test_an_adjustment_that_is_sent_several_times_at_once_is_made_once(accounts):
    player = await sign_up(accounts)
    debit = Adjust(key=new_id(), account=player_account(player.player_id), amount=-10, reason="why")
    answers = await asyncio.gather(*(accounts.adjust(debit, Caller()) for _ in range(AT_ONCE)))
    assert len({answer.transfer_id for answer in answers}) == 1
    assert await amounts(accounts, player) == [50, -10]
