"""What only PostgreSQL can show: calls that repeat and race, the backstop, and the checks."""

import asyncio
import random
from collections import Counter

import pytest

from cardclash_proto.bus.v1.calls_pb2 import Caller, CheckFunds, OpenAccounts
from cardclash_proto.bus.v1.events_pb2 import Notices
from cardclash_proto.bus.v1.personal_pb2 import GetPersonalData
from cardclash_proto.bus.v1.pools_pb2 import (
    ClosePool,
    EnterPool,
    GetPoolStates,
    OpenPool,
    PoolAnswer,
    PoolStates,
    WithdrawEntry,
)
from cardclash_proto.v1 import wallet_pb2
from cardclash_proto.v1.admin_pb2 import GetPoolRequest, Period, ScanLedgerRequest
from cardclash_proto.v1.care_pb2 import GetNetResultsRequest
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, reason_name
from cardclash_runtime.ids import new_id, now_ms
from cardclash_runtime.service.personal import Holdings
from cardclash_seal.leaves import Leaf
from cardclash_wallet.accounts.handlers import Accounts
from cardclash_wallet.export.store import HOLDINGS
from cardclash_wallet.ledger.audit.handlers import Audit
from cardclash_wallet.ledger.check.handlers import LedgerCheck
from cardclash_wallet.ledger.model import player_account
from cardclash_wallet.ledger.store import read_accounts
from cardclash_wallet.pools.backstop import PoolBackstop
from cardclash_wallet.pools.handlers import Pools
from cardclash_wallet.pools.store import totals
from cardclash_wallet.results.handlers import Results
from cardclash_wallet.sealing.handlers import describe_transfers
from cardclash_wallet.sealing.store import read_transfers
from cardclash_wallet.settings import WalletSettings
from tests.support.services import bus_of

REPLICAS = 4
FEE, HOUSE_COINS, GRANT = 400, 70, 1000
HEAD = bytes(range(32))


class Wallet:
    def __init__(self, servers, db):
        self.sql, self.db = servers.admin_sql, db
        self.pools = pools = Pools(Outbox(db, "wallet"))
        self.accounts = Accounts(Outbox(db, "wallet"), WalletSettings(welcome_grant=GRANT))
        self._handlers = {
            OpenPool: pools.open,
            EnterPool: pools.enter,
            WithdrawEntry: pools.withdraw,
            ClosePool: pools.close,
        }

    async def send(self, request):
        """The reason of the refusal or the error, or "ok"."""
        try:
            answer = await self._handlers[type(request)](request, Caller())
        except ApiError as error:
            return f"error {error.reason}"
        is_refusal = isinstance(answer, PoolAnswer) and answer.HasField("refusal")
        return reason_name(answer.refusal.reason) if is_refusal else "ok"

    async def sign_up(self, count):
        players = [new_id() for _ in range(count)]
        request = OpenAccounts(welcome=dict.fromkeys(players, True))
        await self.accounts.open_accounts(request, Caller())
        return players

    async def fill(self, players):
        pool_id = new_id()
        entries = [entry(pool_id, player) for player in players]
        for request in (opening(pool_id), *entries):
            assert await self.send(request) == "ok"
        return pool_id, entries

    async def balances(self, players):
        accounts = await read_accounts(self.db, map(player_account, players))
        return [accounts[player_account(player)].balance for player in players]

    def moves(self, pool_id):
        query = "SELECT * FROM wallet.pool_ledger WHERE tournament_id = %s ORDER BY transfer_id"
        return [row for row in self.sql(query, pool_id) if row.account != f"pool:{pool_id}"]

    async def flaws(self):
        page = await Audit(self.db, find_refunds=None).scan(ScanLedgerRequest(), Caller())
        return [flaw.code for flaw in page.flaws]


@pytest.fixture
async def wallet(servers):
    db = Database(servers.database_url("wallet"), "wallet", REPLICAS)
    wallet = Wallet(servers, db)
    await wallet.accounts.open_house()
    yield wallet
    assert await LedgerCheck(db).run() == {}
    assert await wallet.flaws() == []
    await db.close()


def opening(pool_id, fee=FEE):
    return OpenPool(pool_id=pool_id, fee=fee, house_coins=HOUSE_COINS)


def entry(pool_id, player):
    return EnterPool(pool_id=pool_id, entry_id=new_id(), player_id=player)


def withdrawal(entered):
    return WithdrawEntry.FromString(entered.SerializeToString())


def first_wins(pool_id, players):
    prizes = dict.fromkeys(players, 0) | {players[0]: FEE * len(players) + HOUSE_COINS}
    return ClosePool(pool_id=pool_id, entrants=prizes, head=HEAD)


@pytest.mark.parametrize("seed", range(6))
async def test_calls_in_any_order_and_number_move_each_coin_once(wallet, seed, one_day):
    """Three pools want more than a player has. Payouts race with calls to refund everything."""
    dice, players = random.Random(seed), await wallet.sign_up(4)
    pool_ids = [new_id() for _ in range(3)]
    entries = [entry(pool_id, player) for pool_id in pool_ids for player in players * 2]
    calls = [*map(opening, pool_ids), *entries, *map(withdrawal, dice.sample(entries, 6))]
    closes = [first_wins(pool_id, dice.sample(players, 2)) for pool_id in pool_ids]
    call_offs = [ClosePool(pool_id=pool_id) for pool_id in pool_ids]
    answers = {}

    async def race(requests):
        requests = dice.sample(requests, len(requests))
        outcomes = await asyncio.gather(*map(wallet.send, requests))
        for request, outcome in zip(requests, outcomes, strict=True):
            if isinstance(request, EnterPool) and outcome != "error UNAVAILABLE":
                assert answers.setdefault(request.entry_id, outcome) == outcome

    await race(dice.sample(calls, 20) * 2 + list(map(opening, pool_ids)) + call_offs[: seed % 2])
    await race(calls + closes * 2 + dice.sample(call_offs, 1))
    await race(calls + closes + call_offs)

    net = Counter()
    for pool_id, close in zip(pool_ids, closes, strict=True):
        moves = wallet.moves(pool_id)
        assert sum(move.amount for move in moves) == 0
        prizes = [(move.account, move.amount) for move in moves if move.kind == "prize"]
        winner = max(close.entrants, key=close.entrants.get)
        assert prizes in ([], [(player_account(winner), 2 * FEE + HOUSE_COINS)])
        for player in players:
            own = [m.amount for m in moves if (m.account, m.kind) == (f"player:{player}", "entry")]
            asked = [e for e in entries if (e.pool_id, e.player_id) == (pool_id, player)]
            taken = sum(answers[one.entry_id] == "ok" for one in asked)
            played = bool(prizes) and player in close.entrants
            assert own == ([-FEE, FEE] * taken)[: 2 * taken - played]
            net[player] += (close.entrants[player] - FEE) if played else 0
    assert await wallet.balances(players) == [GRANT + net[player] for player in players]
    accounts = await read_accounts(wallet.db, map(player_account, players))
    assert all((one.in_pools, one.lost) == (0, GRANT - one.balance) for one in accounts.values())
    assert "ok" in answers.values()


async def test_what_comes_after_its_own_undoing_moves_nothing(wallet):
    [ana], early = await wallet.sign_up(1), new_id()
    pool_id, _ = await wallet.fill([])
    late = entry(pool_id, ana)
    script = [
        (entry(early, ana), "error UNAVAILABLE"),
        (ClosePool(pool_id=early), "ok"),
        (opening(early), "TOURNAMENT_CLOSED"),
        (entry(early, ana), "TOURNAMENT_CLOSED"),
        (withdrawal(late), "ok"),
        (late, "TOURNAMENT_CLOSED"),
    ]
    assert [await wallet.send(request) for request, _ in script] == [told for _, told in script]
    assert (wallet.moves(early), await wallet.balances([ana])) == ([], [GRANT])


async def test_a_refusal_stands_once_the_player_could_pay(wallet):
    players = await wallet.sign_up(1)
    (_, [first]), _, (pool_id, _) = [await wallet.fill(who) for who in (players, players, [])]
    refused = entry(pool_id, *players)
    assert await wallet.send(refused) == "INSUFFICIENT_FUNDS"
    await wallet.send(withdrawal(first))
    assert await wallet.send(refused) == "INSUFFICIENT_FUNDS"
    assert await wallet.send(entry(pool_id, *players)) == "ok"


async def test_an_id_cannot_be_used_for_something_else(wallet):
    ana, bo = await wallet.sign_up(2)
    pool_id, [hers] = await wallet.fill([ana])
    his = EnterPool(pool_id=pool_id, entry_id=hers.entry_id, player_id=bo)
    await wallet.send(first_wins(pool_id, [ana]))
    for request in (opening(pool_id, fee=1), his, withdrawal(his), ClosePool(pool_id=pool_id)):
        assert await wallet.send(request) == "error REQUEST_ID_REUSED"
    assert await wallet.send(entry("t", ana)) == "error INVALID_REQUEST"
    assert await wallet.balances([ana, bo]) == [GRANT + HOUSE_COINS, GRANT]


async def test_players_see_a_tournament_in_their_coins_and_auditors_in_the_seal(wallet, one_day):
    ana, bo = await wallet.sign_up(2)
    before, her = await totals(wallet.db), Caller(player_id=ana)
    pool_id, _ = await wallet.fill([ana, bo])
    assert (await wallet.accounts.balance(wallet_pb2.GetBalanceRequest(), her)).in_pools == FEE
    assert (await totals(wallet.db)).coins == before.coins + 870
    wallet.sql("DELETE FROM wallet.outbox")
    await wallet.send(first_wins(pool_id, [ana, bo]))
    assert await totals(wallet.db) == before

    [(body,)] = wallet.sql("SELECT body FROM wallet.outbox")
    assert {notice.player_id for notice in Notices.FromString(body).notices} == {ana, bo}
    lines = (await wallet.accounts.statement(wallet_pb2.GetStatementRequest(), her)).entries[:2]
    assert [(line.kind, line.amount, line.tournament_id) for line in lines] == [
        (wallet_pb2.TRANSFER_KIND_PRIZE, 870, pool_id),
        (wallet_pb2.TRANSFER_KIND_ENTRY, -FEE, pool_id),
    ]
    today = (await Results(wallet.db).net_results(GetNetResultsRequest(), her)).days[0]
    assert (today.matches, today.fees, today.entries, today.net) == (0, 0, FEE, 470)
    export = await Holdings(wallet.db, HOLDINGS).page(GetPersonalData(), her)
    assert export.lines.count(pool_id) == 3

    [prize] = await read_transfers(wallet.db, [str(lines[0].transfer_id)])
    leaf = Leaf(1, b"salt", prize)
    assert f"kind prize\nhead {HEAD.hex()}\n" in bytes(leaf).decode()
    assert Leaf.parse(bytes(leaf)) == leaf
    [event] = await describe_transfers(wallet.db, [prize])
    assert (event.transfer.kind, event.transfer.tournament_id) == (lines[0].kind, pool_id)
    view = "SELECT state, head FROM wallet.tournament_pools WHERE tournament_id = %s"
    assert wallet.sql(view, pool_id) == [("paid", HEAD)]


async def test_the_checks_find_a_prize_that_was_raised_or_has_no_pool(wallet):
    players = await wallet.sign_up(1)
    pool_id, _ = await wallet.fill(players)
    await wallet.send(first_wins(pool_id, players))
    prize, name = wallet.moves(pool_id)[-1].transfer_id, player_account(*players)

    def raise_by(coins):
        wallet.sql(
            f"UPDATE wallet.entries SET amount = amount + sign(amount) * {coins}, "
            f"balance = balance + {coins} WHERE transfer_id = {prize};"
            f"UPDATE wallet.accounts SET balance = balance + {coins} WHERE account = '{name}'"
        )

    async def found():
        return set((await LedgerCheck(wallet.db).run()).values()), set(await wallet.flaws())

    raise_by(5)
    wrong_sum = f"the ledger has other coins in pool:{pool_id} than it should"
    assert await found() == ({wrong_sum}, {"unexplained_transfer"})
    raise_by(-5)
    move = "UPDATE wallet.pool_transfers SET transfer_id = -transfer_id WHERE transfer_id = %s"
    wallet.sql(move, prize)
    assert await found() == ({wrong_sum, "no pool on record explains it"}, {"unexplained_transfer"})
    wallet.sql(move, -prize)


async def test_the_backstop_finishes_what_the_matchmaker_has_lost(servers, wallet):
    lost, kept, dropped, winner, stuck, young, newcomer = players = await wallet.sign_up(7)
    (wrong, _), _, (live, [wanted, _]), (over, _) = filled = [
        await wallet.fill(who) for who in ([stuck], [lost], [kept, dropped], [winner])
    ]
    for table in ("open_pools", "pool_entries"):
        age = f"UPDATE wallet.{table} SET at = at - interval '1 hour' WHERE pool_id::text = ANY(%s)"
        wallet.sql(age, [pool_id for pool_id, _ in filled])
    await wallet.fill([young])

    async def tell_states(request, caller):
        # An entry that the answer is too old to know of.
        await bus.call("wallet", entry(live, newcomer), PoolAnswer, carrier=CheckFunds)
        return PoolStates(
            live=[{"pool_id": live, "entry_ids": [wanted.entry_id]}],
            closes=[first_wins(wrong, [lost]), first_wins(over, [winner])],
        )

    async with bus_of(servers, "matchmaker") as bus, bus_of(servers, "wallet") as own_bus:
        theirs, ours = Calls(bus, max_waiting=10), Calls(own_bus, max_waiting=10)
        theirs.answer(GetPoolStates, tell_states)
        wallet.accounts.answer_on(ours)
        wallet.pools.answer_on(ours)
        await theirs.start()
        await ours.start()
        await PoolBackstop(wallet.db, own_bus, wallet.pools).sweep()
    assert await wallet.balances(players) == [1000, 600, 1000, 1070, 600, 600, 600]


async def test_staff_read_a_pool_in_pages_and_a_later_scan_names_only_open_pools(
    wallet, monkeypatch
):
    monkeypatch.setattr("cardclash_wallet.ledger.audit.pools.store.TRANSFERS_PER_PAGE", 2)
    players, audit = await wallet.sign_up(2), Audit(wallet.db, find_refunds=None)
    (closed, _), (still_open, _) = await wallet.fill(players), await wallet.fill(players)
    assert await wallet.send(first_wins(closed, players)) == "ok"
    request, amounts = GetPoolRequest(tournament_id=closed), []
    for _ in range(3):
        page = await audit.pool(request, Caller())
        amounts.append([e.amount for e in page.pool.entries if e.account == f"pool:{closed}"])
        request.page_token = page.next_page_token
    assert amounts == [[HOUSE_COINS, FEE], [FEE, -2 * FEE - HOUSE_COINS], []]
    assert (page.pool.head, page.next_page_token) == (HEAD, "")
    await asyncio.sleep(0.01)  # A period's bounds are whole milliseconds.
    later = await audit.scan(ScanLedgerRequest(period=Period(from_ms=now_ms())), Caller())
    assert {closed, still_open} & set(later.pool_ids) == {still_open}
