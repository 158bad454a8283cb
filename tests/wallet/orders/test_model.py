from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardclash_wallet.accounts.model import Refusal
from cardclash_wallet.orders import model
from cardclash_wallet.orders.model import Order, OrderKind
from tests.wallet.books import ANA, BO, account, balances, books_of, moved, seeded

PURCHASE = Order("o-1", ANA, OrderKind.PURCHASE, 300)
WITHDRAWAL = replace(PURCHASE, kind=OrderKind.WITHDRAWAL)
BOOKS = books_of(account(ANA, balance=300, in_pots=500), account(BO))


def fill(order, earlier=None, is_erased=False):
    return model.fill(BOOKS, order, earlier and earlier.credit, is_erased=is_erased)


def test_an_order_is_an_adjustment_against_the_mint():
    [bought], [taken] = fill(PURCHASE).transfers, fill(WITHDRAWAL).transfers
    assert (bought.kind, moved(bought)) == ("adjustment", {ANA: 300, "mint": -300})
    assert (taken.kind, moved(taken)) == ("adjustment", {ANA: -300, "mint": 300})


def test_coins_in_pots_cannot_be_taken_out():
    assert fill(replace(WITHDRAWAL, coins=301)).reason == "INSUFFICIENT_FUNDS"


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (WITHDRAWAL, "as a credit of 300"),
        (replace(PURCHASE, coins=301), "as a credit of 300"),
        (replace(PURCHASE, account=BO), "for another player"),
    ],
)
def test_an_id_with_other_contents_is_refused(other, said):
    refusal = fill(other, earlier=PURCHASE)
    assert (refusal.reason, said in refusal.message) == ("ORDER_ID_REUSED", True)


def test_an_erased_account_takes_no_coins_but_a_repeat_and_a_debit_stand():
    assert fill(PURCHASE, is_erased=True).reason == "ACCOUNT_ERASED"
    assert fill(PURCHASE, earlier=PURCHASE, is_erased=True) == BOOKS
    assert balances(fill(WITHDRAWAL, is_erased=True))[ANA] == 0


@pytest.mark.parametrize(
    "wrong",
    [
        *({"id": text} for text in ("", "a b", "é", "a\n", "x" * 129)),
        *({"coins": coins} for coins in (0, -5, 10**12 + 1)),
    ],
)
def test_a_malformed_order_is_refused(wrong):
    assert model.why_malformed(PURCHASE) is None
    assert model.why_malformed(replace(PURCHASE, **wrong)).reason == "INVALID_REQUEST"


def test_the_cap_can_be_reached_and_not_passed():
    assert model.why_over_cap(PURCHASE, 700, 1000) is None
    assert "has 299 left today" in model.why_over_cap(PURCHASE, 701, 1000).message


orders = st.builds(
    Order,
    st.sampled_from("abcdef"),
    st.sampled_from([ANA, BO]),
    st.sampled_from(OrderKind),
    st.sampled_from([200, 900]),
)


@seeded
@given(st.lists(orders, max_size=20))
def test_each_id_moves_coins_once_and_never_overdraws(placed):
    books, filled = BOOKS, {}
    for order in placed:
        outcome = model.fill(books, order, filled.get(order.id), is_erased=False)
        if not isinstance(outcome, Refusal):
            books, filled[order.id] = outcome, order.credit
    assert len(books.transfers) == len(filled)
    for name, balance in balances(books).items():
        own = sum(credit.amount for credit in filled.values() if credit.account == name)
        assert 0 <= balance == balances(BOOKS)[name] + own
