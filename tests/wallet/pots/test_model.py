from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardclash_wallet.accounts.model import TopUpOffer, top_up
from cardclash_wallet.ledger.model import TransferKind, as_of
from cardclash_wallet.pots.model import (
    Answer,
    Ending,
    Pot,
    PotError,
    Settlement,
    check_same_pot,
    open_pot,
    settle,
)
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
    seeded,
)

HOUSE_LOSS = 300
PEOPLE = Pot("m", 100, (ANA, BO))
AGAINST_HOUSE = Pot("m", 100, (ANA, HOUSE))
WITH_BOTS = Pot("m", 100, (ANA, HOUSE, HOUSE, HOUSE))


def opened(pot, *accounts):
    """Any payer that is not among `accounts` has a fresh one."""
    return open_pot(books_of(*map(account, pot.payers), *accounts), pot, HOUSE_LOSS)


def refusals(pot, *accounts):
    return opened(pot, *accounts)[1].refusals


def won(pot, side):
    shares = tuple(2 * pot.fee * (seat % 2 == side) for seat in range(len(pot.payers)))
    payouts = Counter()
    for name in pot.payers[side::2]:
        payouts[name] += 2 * pot.fee
    return Ending(pot, Settlement(b"head", shares), dict(payouts))


def void(pot):
    return Ending(pot, Settlement(b"head", (pot.fee,) * len(pot.payers)), payouts={})


def test_a_pot_takes_a_fee_for_each_seat_in_one_transfer():
    books, answer = opened(WITH_BOTS)
    [fees] = books.transfers
    assert (fees.kind, moved(fees)) == (TransferKind.FEE, {ANA: -100, HOUSE: -300, "pot:m": 400})
    assert answer.is_open


def test_a_fee_counts_as_lost_while_it_is_in_the_pot():
    assert opened(PEOPLE)[0].accounts[ANA] == account(balance=900, in_pots=100, lost=100)


def test_if_one_seat_cannot_pay_nobody_pays():
    books = books_of(account(ANA), account(BO, balance=99))
    assert open_pot(books, PEOPLE, HOUSE_LOSS) == (
        books,
        Answer(PEOPLE, {BO: "INSUFFICIENT_FUNDS"}),
    )


def test_every_account_that_cannot_pay_is_named_with_its_reason():
    _, answer = open_pot(books_of(account(ANA, loss_limit=99)), PEOPLE, HOUSE_LOSS)
    assert answer.refusals == {ANA: "LOSS_LIMIT_REACHED", BO: "INSUFFICIENT_FUNDS"}
    assert not answer.is_open


def test_the_house_must_afford_all_of_its_seats():
    assert refusals(WITH_BOTS, account(HOUSE, balance=300)) == {}
    assert refusals(WITH_BOTS, account(HOUSE, balance=299)) == {HOUSE: "HOUSE_CANNOT_PAY"}


def test_the_house_takes_no_seat_where_a_win_would_pass_its_daily_loss_to_a_player():
    assert refusals(AGAINST_HOUSE, account(won_from_house=200)) == {}
    assert refusals(AGAINST_HOUSE, account(won_from_house=201)) == {HOUSE: "HOUSE_CANNOT_PAY"}


def test_winnings_from_the_house_bar_no_match_between_people():
    assert refusals(PEOPLE, account(won_from_house=HOUSE_LOSS)) == {}


@pytest.mark.parametrize(
    ("ending", "from_house"),
    [
        (won(AGAINST_HOUSE, 0), 100),
        (won(AGAINST_HOUSE, 1), -100),
        (void(AGAINST_HOUSE), 0),
        (won(WITH_BOTS, 0), 100),
        (won(PEOPLE, 0), 0),
    ],
)
def test_only_the_net_of_matches_with_the_house_counts_as_won_from_it(ending, from_house):
    books, _ = settle(*opened(ending.pot), ending)
    assert books.accounts[ANA].won_from_house == from_house


def test_the_winner_gets_the_pot_and_the_loser_no_entry():
    books, answer = settle(*opened(PEOPLE), won(PEOPLE, 0))
    payout = books.transfers[-1]
    assert (payout.kind, moved(payout)) == (TransferKind.PAYOUT, {ANA: 200, "pot:m": -200})
    assert books.accounts[ANA] == account(ANA, balance=1100, lost=-100)
    assert books.accounts[BO] == account(BO, balance=900, lost=100)
    assert not answer.is_open


def test_a_refund_leaves_everyone_as_before_the_match():
    books, _ = settle(*opened(WITH_BOTS), void(WITH_BOTS))
    assert books.transfers[-1].kind is TransferKind.REFUND
    assert books.accounts == {ANA: account(ANA), HOUSE: account(HOUSE)}


def past_midnight(pot, ana):
    books, answer = opened(pot, ana)
    turned = books_of(*(as_of(held, TOMORROW) for held in books.accounts.values()))
    return turned, replace(answer, day=TODAY)


@pytest.mark.parametrize("ending", [void(PEOPLE), won(PEOPLE, 0), won(PEOPLE, 1)])
def test_a_match_that_spans_midnight_leaves_the_new_days_loss_limit_as_it_is(ending):
    books, _ = settle(*past_midnight(PEOPLE, account(later_loss_limit=100)), ending)
    ana = books.accounts[ANA]
    assert refusals(PEOPLE, ana) == {}
    assert refusals(Pot("m", 101, (ANA, BO)), ana) == {ANA: "LOSS_LIMIT_REACHED"}


@pytest.mark.parametrize("winners", [0, 1])
def test_a_match_that_spans_midnight_leaves_the_houses_new_cap_as_it_is(winners):
    yesterday = account(won_from_house=HOUSE_LOSS - 100)
    books, _ = settle(*past_midnight(AGAINST_HOUSE, yesterday), won(AGAINST_HOUSE, winners))
    ana = books.accounts[ANA]
    assert refusals(Pot("m", HOUSE_LOSS, (ANA, HOUSE)), ana) == {}
    assert refusals(Pot("m", HOUSE_LOSS + 1, (ANA, HOUSE)), ana) == {HOUSE: "HOUSE_CANNOT_PAY"}


def test_a_fee_that_is_in_a_pot_over_midnight_brings_a_top_up_only_once_it_is_lost():
    books, answer = past_midnight(PEOPLE, account(balance=100, top_up_from=TOMORROW))
    offer = TopUpOffer(coins=500, lowest_fee=100)
    assert "enough coins" in top_up(books, ANA, offer).message
    assert "enough coins" in top_up(settle(books, answer, void(PEOPLE))[0], ANA, offer).message
    assert balances(top_up(settle(books, answer, won(PEOPLE, 1))[0], ANA, offer))[ANA] == 500


def test_a_repeated_ending_pays_nothing():
    settled = settle(*opened(PEOPLE), won(PEOPLE, 0))
    assert settle(*settled, won(PEOPLE, 0)) == settled


@pytest.mark.parametrize(
    "other",
    [won(PEOPLE, 1), void(PEOPLE), Ending(PEOPLE, Settlement(b"fork", (200, 0)), {ANA: 200})],
)
def test_a_settled_pot_takes_no_other_ending(other):
    settled = settle(*opened(PEOPLE), won(PEOPLE, 0))
    with pytest.raises(PotError, match="match m: it has been settled with another ending"):
        settle(*settled, other)


@pytest.mark.parametrize("answer", [None, Answer(PEOPLE, {BO: "INSUFFICIENT_FUNDS"})])
def test_a_pot_that_was_never_opened_pays_nothing(answer):
    with pytest.raises(PotError, match="it has no pot"):
        settle(books_of(account(ANA), account(BO)), answer, void(PEOPLE))


@pytest.mark.parametrize(
    "other", [Pot("m", 500, (ANA, BO)), Pot("m", 100, (BO, ANA)), Pot("m", 100, (ANA, CY))]
)
def test_a_match_keeps_its_fee_and_its_payers(other):
    books, answer = opened(PEOPLE)
    with pytest.raises(PotError, match="another fee or other payers"):
        check_same_pot(answer, other)
    with pytest.raises(PotError, match="another fee or other payers"):
        settle(books, answer, void(other))


@pytest.mark.parametrize("shares", [(201, 0), (199, 0), (300, -100), (100,), (100, 100, 100), ()])
def test_shares_must_divide_exactly_the_pot_among_its_seats(shares):
    with pytest.raises(PotError, match="do not add up"):
        settle(*opened(PEOPLE), Ending(PEOPLE, Settlement(b"head", shares), payouts={}))


@pytest.mark.parametrize("payouts", [{BO: 200}, {CY: 200}, {ANA: 100}, {}])
def test_payouts_must_be_the_seats_shares(payouts):
    with pytest.raises(PotError, match="not its seats' shares"):
        settle(*opened(PEOPLE), Ending(PEOPLE, Settlement(b"head", (200, 0)), payouts))


SEATINGS = st.sampled_from(
    [(ANA, BO), (ANA, HOUSE), (HOUSE, CY), (ANA, BO, CY, HOUSE), WITH_BOTS.payers]
)
MATCHES = st.lists(
    st.tuples(SEATINGS, st.sampled_from([50, 100, 250]), st.sampled_from([0, 1, None])), min_size=1
)


def ending_of(number, payers, fee, winners):
    pot = Pot(str(number), fee, payers)
    return void(pot) if winners is None else won(pot, winners)


@seeded
@given(MATCHES, st.data())
def test_a_pot_pays_out_exactly_what_went_in_whatever_overlaps_or_repeats(matches, data):
    endings = [ending_of(number, *match) for number, match in enumerate(matches)]
    books, answers = books_of(*(account(name, balance=400) for name in (ANA, BO, CY, HOUSE))), {}
    # A match's first turn opens its pot, its second settles it, and its third repeats that.
    for ending in data.draw(st.permutations(endings * 3)):
        match_id = ending.pot.match_id
        if match_id not in answers:
            books, answers[match_id] = open_pot(books, ending.pot, HOUSE_LOSS)
        elif not answers[match_id].refusals:
            books, answers[match_id] = settle(books, answers[match_id], ending)
        assert min(balances(books).values()) >= 0
        assert sum(held.balance + held.in_pots for held in books.accounts.values()) == 1600
    in_ledger = Counter()
    for transfer in books.transfers:
        in_ledger.update(moved(transfer))
    assert [match_id for match_id in answers if in_ledger[f"pot:{match_id}"]] == []
    assert len(books.transfers) == 2 * sum(not answer.refusals for answer in answers.values())
    for name, held in books.accounts.items():
        assert (held.in_pots, held.lost) == (0, -in_ledger[name])


@seeded
@given(MATCHES, st.integers(0, 500))
def test_no_day_of_matches_passes_a_players_loss_limit_or_the_houses(matches, limit):
    books = books_of(*(account(name, balance=10**6) for name in (BO, CY, HOUSE)))
    books = books.with_account(account(ANA, loss_limit=limit))
    from_house = 0
    for number, match in enumerate(matches):
        ending, before = ending_of(number, *match), books.accounts[ANA].balance
        books, answer = open_pot(books, ending.pot, HOUSE_LOSS)
        if answer.is_open:
            books, _ = settle(books, answer, ending)
        if HOUSE in ending.pot.payers:
            from_house += books.accounts[ANA].balance - before
        assert books.accounts[ANA].balance >= 1000 - limit
        assert from_house <= HOUSE_LOSS
