from dataclasses import replace
from datetime import UTC, datetime

import pytest

from cardclash_wallet.accounts.model import FOR_GOOD, TopUpOffer, top_up
from cardclash_wallet.ledger.model import Books, Hold, as_of
from cardclash_wallet.pools import model
from cardclash_wallet.pools.model import Close, Entry, Pool, PoolError
from tests.wallet.books import (
    ANA,
    BO,
    CY,
    HOUSE,
    TODAY,
    TOMORROW,
    account,
    balances,
    books_of,
    moved,
)

POOL = Pool("t", fee=100, house_coins=50)
HOLD = Hold(datetime(2026, 1, 1, tzinfo=UTC), "under review")
CALL_OFF = Close({}, b"")


def enter(books, name=ANA, pool=POOL, has_another=False):
    return model.enter(books, pool, Entry(name, "t", name, day=TODAY), has_another=has_another)


def filled(*names):
    """The books, with no transfers yet, and the entries."""
    books, _ = model.open_pool(books_of(*map(account, (HOUSE, *names))), POOL)
    entries = []
    for name in names:
        books, entry = enter(books, name)
        entries.append(entry)
    return Books(books.accounts), entries


def transfers(books):
    return [(transfer.kind, transfer.match_id, moved(transfer)) for transfer in books.transfers]


def test_the_houses_sum_and_each_fee_are_entries_into_the_pool():
    books, pool = model.open_pool(books_of(account(HOUSE), account()), POOL)
    books, entry = enter(books)
    assert pool.is_open
    assert entry.is_held
    assert transfers(books) == [
        ("entry", None, {HOUSE: -50, "pool:t": 50}),
        ("entry", None, {ANA: -100, "pool:t": 100}),
    ]
    assert books.accounts[ANA] == account(balance=900, in_pools=100, lost=100)


def test_a_house_that_is_short_of_its_sum_refuses_the_pool():
    books, pool = model.open_pool(books_of(account(HOUSE, balance=49)), POOL)
    assert (pool.refusal.reason, books.transfers) == ("HOUSE_CANNOT_PAY", ())


@pytest.mark.parametrize(
    ("totals", "reason", "free_reason"),
    [
        ({"balance": 100, "lost": 50, "loss_limit": 150}, None, None),
        ({"balance": 99}, "INSUFFICIENT_FUNDS", None),
        ({"lost": 51, "loss_limit": 150}, "LOSS_LIMIT_REACHED", None),
        ({"lost": 200, "loss_limit": 150}, "LOSS_LIMIT_REACHED", None),
        ({"excluded_until": FOR_GOOD}, "SELF_EXCLUDED", "SELF_EXCLUDED"),
        ({"hold": HOLD}, "ON_HOLD", "ON_HOLD"),
    ],
)
def test_what_refuses_a_fee_refuses_an_entry_and_a_stop_even_a_free_one(
    totals, reason, free_reason
):
    for pool, expected in ((POOL, reason), (replace(POOL, fee=0), free_reason)):
        books, entry = enter(books_of(account(**totals)), pool=pool)
        assert (entry.refusal and entry.refusal.reason, entry.is_held) == (expected, not expected)
        assert len(books.transfers) == bool(pool.fee and not expected)


def test_a_player_has_one_entry_and_a_closed_pool_takes_none():
    books = books_of(account())
    assert enter(books, has_another=True)[1].refusal.reason == "ALREADY_ACTIVE"
    assert enter(books, pool=replace(POOL, close=CALL_OFF))[1].refusal == model.TOO_LATE


def test_a_withdrawal_leaves_the_account_as_it_was():
    books, [entry] = filled(ANA)
    books = model.hand_back(books, POOL, entry)
    assert books.accounts[ANA] == account()
    assert transfers(books) == [("entry", None, {ANA: 100, "pool:t": -100})]


def test_coins_that_come_back_tomorrow_do_not_raise_tomorrows_limit():
    books, entries = filled(ANA, BO)
    books = books_of(*(as_of(one, TOMORROW) for one in books.accounts.values()))
    books = model.close(books, POOL, entries, Close({ANA: 150}, b"head"))
    assert [books.accounts[name].lost for name in (ANA, BO)] == [0, 0]


def test_prizes_empty_the_pool_and_whoever_was_not_in_the_draw_gets_its_fee_back():
    books, entries = filled(ANA, BO, CY)
    books = books.with_account(replace(books.accounts[ANA], hold=HOLD, excluded_until=FOR_GOOD))
    books = model.close(books, POOL, entries, Close({ANA: 250, BO: 0}, b"head"))
    assert transfers(books) == [
        ("prize", None, {ANA: 250, "pool:t": -250}),
        ("entry", None, {CY: 100, "pool:t": -100}),
    ]
    players = [books.accounts[name] for name in (ANA, BO, CY)]
    assert [(one.lost, one.in_pools) for one in players] == [(-150, 0), (100, 0), (0, 0)]


def test_calling_off_gives_everybody_and_the_house_their_coins_back():
    books, entries = filled(ANA, BO)
    assert set(balances(model.close(books, POOL, entries, CALL_OFF)).values()) == {1000}


@pytest.mark.parametrize(
    ("prizes", "cause"),
    [
        ({ANA: 249, BO: 0}, "do not add up to the pool of 250"),
        ({ANA: 250}, "do not add up to the pool of 150"),
        ({ANA: 251, BO: -1}, "do not add up"),
        ({ANA: 250, CY: 0}, "player:cy has no entry"),
        ({ANA: 0, HOUSE: 250}, "house has no entry"),
    ],
)
def test_prizes_go_only_to_entrants_and_sum_to_the_pool(prizes, cause):
    books, entries = filled(ANA, BO)
    with pytest.raises(PoolError, match=cause):
        model.close(books, POOL, entries, Close(prizes, b"head"))


def test_a_pool_closes_in_one_way_but_may_be_called_off_with_any_head():
    paid = Close({ANA: 150}, b"head")
    model.check_same_close(replace(POOL, close=paid), paid)
    model.check_same_close(replace(POOL, close=CALL_OFF), Close({}, b"head"))
    for made, asked in ((paid, CALL_OFF), (CALL_OFF, paid), (paid, replace(paid, head=b"other"))):
        with pytest.raises(PoolError, match="closed in another way"):
            model.check_same_close(replace(POOL, close=made), asked)


def test_coins_parked_in_an_entry_earn_no_top_up():
    books, _ = enter(books_of(account(balance=100)))
    refusal = top_up(books, ANA, TopUpOffer(coins=500, lowest_fee=100))
    assert refusal.message == "you have coins in a tournament that is not over"
