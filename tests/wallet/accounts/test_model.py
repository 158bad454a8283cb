import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardclash_wallet.accounts.model import (
    Credit,
    Refusal,
    TopUpOffer,
    adjust,
    days_to_first_top_up,
    grant,
    set_loss_limit,
    top_up,
    welcome_grant,
    why_cannot_pay,
    why_cannot_queue,
)
from cardclash_wallet.ledger.model import MINT, TransferKind, as_of, transfer
from tests.wallet.books import ANA, BO, TOMORROW, account, balances, books_of, moved, seeded

OFFER = TopUpOffer(coins=500, lowest_fee=100)
GIFT = Credit("adjustment:k", ANA, 50, "an apology")


def test_a_fee_may_take_the_last_coin_and_no_more():
    assert why_cannot_pay(account(balance=100), 100) is None
    assert why_cannot_pay(account(balance=99), 100) == "INSUFFICIENT_FUNDS"


def test_a_fee_may_reach_the_loss_limit_but_not_pass_it():
    assert why_cannot_pay(account(lost=200, loss_limit=300), 100) is None
    assert why_cannot_pay(account(lost=201, loss_limit=300), 100) == "LOSS_LIMIT_REACHED"


def test_a_loss_limit_of_zero_lets_a_player_stake_only_the_days_winnings():
    assert why_cannot_pay(account(loss_limit=0), 100) == "LOSS_LIMIT_REACHED"
    assert why_cannot_pay(account(lost=-100, loss_limit=0), 100) is None


def test_a_lack_of_coins_is_named_before_the_loss_limit():
    assert why_cannot_pay(account(balance=0, loss_limit=0), 100) == "INSUFFICIENT_FUNDS"


def test_nobody_is_turned_from_the_queue_while_coins_may_be_on_their_way():
    assert why_cannot_queue(None, 100) == "UNAVAILABLE"
    assert why_cannot_queue(account(balance=0, in_pots=100), 100) == "UNAVAILABLE"
    assert why_cannot_queue(account(balance=0), 100) == "INSUFFICIENT_FUNDS"
    assert why_cannot_queue(account(balance=100, in_pots=100), 100) is None


@pytest.mark.parametrize(("old", "new"), [(None, 300), (301, 300), (300, 0)])
def test_a_tighter_loss_limit_holds_at_once(old, new):
    assert set_loss_limit(account(loss_limit=old), new).loss_limit == new


@pytest.mark.parametrize("new", [301, None])
def test_a_looser_loss_limit_waits_for_tomorrow(new):
    loosened = set_loss_limit(account(loss_limit=300, later_loss_limit=300), new)
    assert (loosened.loss_limit, as_of(loosened, TOMORROW).loss_limit) == (300, new)


@seeded
@given(st.lists(st.none() | st.integers(0, 1000), min_size=1))
def test_the_days_tightest_loss_limit_holds_today_and_its_last_tomorrow(limits):
    player = account()
    for limit in limits:
        player = set_loss_limit(player, limit)
    assert player.loss_limit == min((limit for limit in limits if limit is not None), default=None)
    assert as_of(player, TOMORROW).loss_limit == limits[-1]


def test_each_grant_is_a_transfer_of_its_own_from_the_mint():
    grants = [welcome_grant(ANA, 10), welcome_grant(BO, 20)]
    books = grant(books_of(account(ANA), account(BO)), grants)
    assert list(map(moved, books.transfers)) == [{ANA: 10, MINT: -10}, {BO: 20, MINT: -20}]


def test_an_account_with_no_welcome_grant_waits_a_day_for_its_first_top_up():
    assert (days_to_first_top_up(0), days_to_first_top_up(10_000)) == (1, 0)


def test_a_top_up_is_for_a_player_below_the_lowest_fee():
    [made] = top_up(books_of(account(balance=99)), ANA, OFFER).transfers
    assert (made.kind, moved(made)) == (TransferKind.GRANT, {ANA: 500, MINT: -500})
    assert "enough coins" in top_up(books_of(account(balance=100)), ANA, OFFER).message


def test_coins_in_pots_count_against_a_top_up():
    assert "enough coins" in top_up(books_of(account(balance=0, in_pots=100)), ANA, OFFER).message


def test_a_top_up_comes_once_a_day():
    books = top_up(books_of(account(balance=0)), ANA, OFFER)
    spent = transfer(books, TransferKind.ADJUSTMENT, {ANA: -500}).accounts[ANA]
    assert "tomorrow" in top_up(books_of(spent), ANA, OFFER).message
    assert balances(top_up(books_of(as_of(spent, TOMORROW)), ANA, OFFER)) == {ANA: 500}


def test_a_server_may_give_no_top_up():
    refusal = top_up(books_of(account(balance=0)), ANA, TopUpOffer(0, 100))
    assert refusal == Refusal("TOP_UP_NOT_DUE", "this server gives no top-up")


@seeded
@given(st.integers(0, 20), st.integers(-25, 25).filter(bool))
def test_an_adjustment_is_made_in_full_unless_it_would_overdraw(balance, amount):
    outcome = adjust(books_of(account(balance=balance)), Credit("k", ANA, amount), earlier=None)
    if balance + amount < 0:
        assert outcome == Refusal("INSUFFICIENT_FUNDS", f"the balance is only {balance}")
    else:
        [made] = outcome.transfers
        assert (made.kind, moved(made)) == (TransferKind.ADJUSTMENT, {ANA: amount, MINT: -amount})


def test_a_repeated_adjustment_moves_nothing_even_if_it_could_no_longer_be_made():
    books, debit = books_of(account(balance=0)), Credit("k", ANA, -50)
    assert adjust(books, debit, earlier=debit) == books


@pytest.mark.parametrize(
    "earlier",
    [
        Credit(GIFT.key, BO, GIFT.amount, GIFT.note),
        Credit(GIFT.key, ANA, 51, GIFT.note),
        Credit(GIFT.key, ANA, GIFT.amount, "a prize"),
    ],
)
def test_a_key_serves_one_adjustment(earlier):
    assert adjust(books_of(account()), GIFT, earlier).reason == "REQUEST_ID_REUSED"


def test_an_adjustment_makes_no_account():
    assert adjust(books_of(), GIFT, earlier=None).reason == "NO_SUCH_PLAYER"
