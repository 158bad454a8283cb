"""What only PostgreSQL can show: replicas that race, and batches that are all or nothing."""

import asyncio

import pytest

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_proto.bus.v1.calls_pb2 import Caller, OpenAccounts
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing, PotRefused
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import reason_number
from cardclash_runtime.ids import new_id
from cardclash_wallet.accounts.handlers import Accounts
from cardclash_wallet.accounts.store import Share, find_share
from cardclash_wallet.ledger.check.handlers import LedgerCheck
from cardclash_wallet.ledger.model import player_account
from cardclash_wallet.ledger.store import lock, read_accounts
from cardclash_wallet.pots.handlers import Pots
from cardclash_wallet.pots.model import PotError
from cardclash_wallet.pots.store import totals
from cardclash_wallet.settings import WalletSettings
from tests.support.players import eventually

REPLICAS = 4
SETTINGS = WalletSettings(welcome_grant=1000)


@pytest.fixture
async def db(servers):
    db = Database(servers.database_url("wallet"), "wallet", REPLICAS)
    yield db
    assert await LedgerCheck(db).run() == {}
    await db.close()


@pytest.fixture
def pots(db):
    return Pots(Outbox(db, "wallet"), SETTINGS)


async def sign_up(db, players):
    request = OpenAccounts(welcome=dict.fromkeys(players, True))
    await Accounts(Outbox(db, "wallet"), SETTINGS).open_accounts(request, Caller())
    return players


async def balances(db, players):
    accounts = await read_accounts(db, map(player_account, players))
    return [accounts[player_account(player)].balance for player in players]


def paired(players, fee=100):
    return Pairing(match_id=new_id(), format={"fee": fee}, players=[{"id": p} for p in players])


def first_seat_won(pairing, extra=0):
    pot = 2 * pairing.format.fee + extra
    summary = {"id": pairing.match_id, "format": pairing.format, "players": pairing.players}
    return MatchEnded(
        summary=summary | {"ending": {"seats": [{"coins": pot}, {"coins": 0}]}},
        head=b"head",
        payouts=[{"account": player_account(pairing.players[0].id), "coins": pot}],
    )


async def test_replicas_with_the_same_events_in_any_order_move_the_coins_once(db, pots):
    players = await sign_up(db, [new_id() for _ in range(3)])
    pairings = [paired(players[:2]), paired(players[1:], 50), paired(players[::-2], 10)]
    batches = [pairings[n:] + pairings[:n] + pairings[:1] for n in range(REPLICAS)]
    await asyncio.gather(*map(pots.open, batches))
    assert await balances(db, players) == [890, 850, 940]
    await asyncio.gather(*(pots.settle(list(map(first_seat_won, batch))) for batch in batches))
    assert await balances(db, players) == [1090, 950, 960]


async def test_pots_that_race_for_the_last_coins_do_not_both_open(db, pots):
    ana, *others = await sign_up(db, [new_id() for _ in range(1 + REPLICAS)])
    await asyncio.gather(*(pots.open([paired([ana, other], 600)]) for other in others))
    assert await balances(db, [ana]) == [400]
    assert sorted(await balances(db, others)) == [400, 1000, 1000, 1000]


async def test_a_lock_on_the_house_does_not_hold_up_the_people_in_the_same_batch(db, pots):
    *people, alone = await sign_up(db, [new_id() for _ in range(3)])
    await Accounts(Outbox(db, "wallet"), SETTINGS).open_house()
    against_the_house = paired([alone])
    against_the_house.players.add(bot="house")

    async def people_have_paid():
        return await balances(db, people) == [900, 900]

    async with db.transaction() as other_replica:
        assert (await lock(other_replica, [HOUSE_ACCOUNT])).accounts
        opening = asyncio.create_task(pots.open([against_the_house, paired(people)]))
        await eventually(people_have_paid)
        assert not opening.done()
    await opening


async def test_one_false_ending_keeps_its_whole_batch_from_paying(db, pots):
    players = await sign_up(db, [new_id(), new_id()])
    first, second = paired(players), paired(players)
    await pots.open([first, second])
    with pytest.raises(PotError, match=second.match_id):
        await pots.settle([first_seat_won(first), first_seat_won(second, extra=1)])
    assert await balances(db, players) == [800, 800]


async def test_a_refusal_is_given_again_even_once_the_player_could_pay(servers, db, pots):
    ana, bo = *await sign_up(db, [new_id()]), new_id()
    pairing = paired([ana, bo])
    await pots.open([pairing])
    await sign_up(db, [bo])
    await pots.open([pairing])
    assert await balances(db, [ana, bo]) == [1000, 1000]
    sent = servers.admin_sql(
        "SELECT body FROM wallet.outbox WHERE subject = %s", subjects.POT_REFUSED
    )
    refusals = [PotRefused.FromString(row.body) for row in sent]
    reasons = {player_account(bo): reason_number("INSUFFICIENT_FUNDS")}
    assert refusals.count(PotRefused(match_id=pairing.match_id, reasons=reasons)) == 2


async def test_a_pot_counts_as_open_until_its_payers_can_read_their_shares(db, pots):
    players = await sign_up(db, [new_id() for _ in range(3)])
    pairing, before = paired(players[:2]), await totals(db)

    async def shares():
        return [await find_share(db, player_account(p), pairing.match_id) for p in players]

    await pots.open([pairing])
    during = await totals(db)
    assert during.coins_in_pots - before.coins_in_pots == 200 and during.oldest_pot_s > 0
    assert await shares() == [None, None, None]
    await pots.settle([first_seat_won(pairing)])
    assert (await totals(db)).open_pots == during.open_pots - 1
    assert await shares() == [Share(200, 1100), Share(0, 900), None]


@pytest.mark.usefixtures("one_day")
@pytest.mark.parametrize(("days_ago", "lost_today"), [(0, [-100, 100]), (1, [0, 0])])
async def test_a_pot_counts_towards_the_day_on_which_it_was_opened(
    servers, db, pots, days_ago, lost_today
):
    players = await sign_up(db, [new_id(), new_id()])
    names, pairing = list(map(player_account, players)), paired(players)
    await pots.open([pairing])
    servers.admin_sql(
        "UPDATE wallet.accounts SET day = day - %s WHERE account = ANY(%s)", days_ago, names
    )
    servers.admin_sql(
        "UPDATE wallet.pots SET at = at - %s * interval '24 h' WHERE match_id = %s",
        days_ago,
        pairing.match_id,
    )

    await pots.settle([first_seat_won(pairing)])

    accounts = await read_accounts(db, names)
    assert [accounts[name].lost for name in names] == lost_today
