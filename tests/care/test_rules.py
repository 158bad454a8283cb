"""The rules of stops, refunds, net results and suspensions, with no server."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardclash_gateway.admin.suspensions import model as suspensions
from cardclash_gateway.admin.suspensions.model import Case, Terms
from cardclash_gateway.identity.model import Account, Role
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_LOSS_LIMIT_REACHED
from cardclash_runtime.errors import ApiError
from cardclash_wallet.accounts.model import FOR_GOOD, why_cannot_queue
from cardclash_wallet.pots.model import Answer, Pot, Settlement, open_pot
from cardclash_wallet.pots.store import refusal_of
from cardclash_wallet.refunds.model import Allowance, refund
from cardclash_wallet.results import model as results
from cardclash_wallet.results.model import Result
from cardclash_wallet.stops import model as stops
from tests.wallet.books import ANA, BO, CY, HOUSE, account, balances, books_of, moved, seeded

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)
DAY = timedelta(days=1)
DI = "player:di"


@seeded
@given(st.lists(st.none() | st.integers(1, stops.MAX_DAYS) | st.sampled_from(["hold", "release"])))
def test_an_exclusion_ends_with_the_latest_that_was_ever_asked_for(steps):
    ana, ends = account(), []
    for hours, step in enumerate(steps):
        now = NOW + timedelta(hours=hours)
        if isinstance(step, str):
            ana = stops.hold(ana, "why", now) if step == "hold" else stops.release(ana)
        else:
            ana = stops.exclude(ana, step, now)
            ends.append(now + step * DAY if step else FOR_GOOD)
        assert ana.excluded_until == max(ends, default=None)


@pytest.mark.parametrize(
    ("ana", "reason"),
    [
        (stops.exclude(account(in_pots=100), 1, NOW), "SELF_EXCLUDED"),
        (stops.hold(account(in_pots=100), "why", NOW), "ON_HOLD"),
    ],
)
def test_a_stopped_account_opens_no_pot_and_the_release_can_read_why(ana, reason):
    assert why_cannot_queue(ana, 100) == reason
    before = books_of(ana, account(BO))
    after, answer = open_pot(before, Pot("m", 100, (ANA, BO)), 10**6)
    assert (after, answer.refusals) == (before, {ANA: reason})
    assert dict(refusal_of(answer).reasons) == {ANA: ERROR_REASON_LOSS_LIMIT_REACHED}


def refunded(shares, erased=(), allowance=None, house=1000):
    answer = Answer(Pot("m", 100, tuple(shares)), settlement=Settlement(b"", (*shares.values(),)))
    people = [account(name, lost=100) for name in (ANA, BO, CY, DI)]
    return refund(books_of(account(HOUSE, balance=house), *people), answer, erased, allowance)


TEAMS = {ANA: 0, BO: 200, CY: 0, DI: 200}


def test_each_loser_gets_its_fee_from_the_house_and_no_room_under_its_limit():
    books = refunded(TEAMS)
    assert [moved(transfer) for transfer in books.transfers] == [{HOUSE: -200, ANA: 100, CY: 100}]
    assert balances(books) == {HOUSE: 800, ANA: 1100, BO: 1000, CY: 1100, DI: 1000}
    assert books.accounts[ANA].lost == 100


def test_an_erased_loser_gets_nothing():
    assert moved(refunded(TEAMS, erased={CY}).transfers[0]) == {HOUSE: -100, ANA: 100}


@pytest.mark.parametrize(
    ("shares", "terms", "reason"),
    [
        ({ANA: 100, BO: 100}, {}, "NOTHING_TO_REFUND"),
        ({ANA: 200, HOUSE: 0}, {}, "NOTHING_TO_REFUND"),
        (TEAMS, {"erased": {ANA, CY}}, "NOTHING_TO_REFUND"),
        (TEAMS, {"house": 199}, "HOUSE_CANNOT_PAY"),
        (TEAMS, {"allowance": Allowance("player:sam", 500, 301)}, "DAILY_CAP_REACHED"),
        (TEAMS, {"allowance": Allowance(BO, 500, 0)}, "FORBIDDEN"),
    ],
)
def test_a_refund_is_refused(shares, terms, reason):
    assert refunded(shares, **terms).reason == reason


def test_weeks_begin_on_monday_and_one_that_is_partly_known_is_left_out():
    sunday, monday, tuesday = (date(2026, 3, day) for day in (29, 30, 31))
    days = [Result(sunday, 1, 100, -100), Result(monday, 2, 200, 200), Result(tuesday, 1, 5, -5)]
    weeks = results.by_week(days, tuesday, results.first_day_shown(tuesday))
    assert weeks[:2] == [Result(monday, 3, 205, 195), Result(date(2026, 3, 23), 1, 100, -100)]
    assert len(weeks) == results.WEEKS
    assert results.by_week(days, tuesday, known_from=sunday) == weeks[:1]


FREE = Case(Account("id", "Ana", NOW))
BY_SUPPORT = Terms("why", "sam", by_support=True, until=NOW + 7 * DAY)


def suspended(case=FREE, terms=BY_SUPPORT, **changes):
    return suspensions.suspend(case, replace(terms, **changes), NOW, support_days=7)


@pytest.mark.parametrize(
    "case",
    [
        Case(replace(FREE.account, role=Role.SUPPORT)),
        Case(replace(FREE.account, suspended_at=NOW)),
        suspended(by_support=False),
        suspended(by_support=False, waits_for="m"),
    ],
)
def test_support_touches_neither_staff_nor_an_operators_suspension(case):
    for change in (suspended, lambda case: suspensions.lift(case, by_support=True)):
        with pytest.raises(ApiError, match="needs the operator role"):
            change(case)


@pytest.mark.parametrize("until", [None, NOW + 8 * DAY])
def test_support_cannot_suspend_for_long(until):
    with pytest.raises(ApiError, match="within 7 days"):
        suspended(until=until)


def test_a_suspension_that_is_lifted_or_served_while_it_waits_never_begins():
    waiting = suspended(waits_for="m")
    assert suspensions.after_match(waiting, "m", NOW + DAY).account.suspended_at == NOW + DAY
    assert suspensions.after_match(waiting, "m", NOW + 7 * DAY) == waiting
    lifted = suspensions.lift(waiting, by_support=True)
    assert suspensions.after_match(lifted, "m", NOW) == FREE


def test_only_the_newest_end_counts():
    assert suspensions.end_if_served(suspended(), NOW + 7 * DAY) == FREE
    for_good = suspended(suspended(), by_support=False, until=None)
    assert suspensions.end_if_served(for_good, NOW + 7 * DAY) == for_good
