import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardclash_log import codec
from cardclash_log.games import BY_NAME
from cardclash_match.hosting import model
from cardclash_match.hosting.model import Lease, Load, Silence
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from tests.match.plays import logged, summary
from tests.support.matches import CLOCKS, NEW_YEAR_MS, played

EXPIRES_AT_MS = NEW_YEAR_MS + 1000
WATCH_S = 3


def pairing_of(play):
    header, game = summary(play), BY_NAME[play.start.game]
    return Pairing(
        match_id=play.id,
        format=header.format,
        kind=header.kind,
        players=header.players,
        setup=codec.parse(codec.encode(game, play.start, 0)).match_started.setup,
        earns_xp=play.start.earns_xp,
        expires_at_ms=EXPIRES_AT_MS,
    )


@pytest.mark.parametrize("mode", ["revealed", "blind", "1v1", "2v2"])
def test_a_match_starts_as_it_was_paired(mode):
    play = played("expired", mode=mode, bots=[1])
    assert model.start_of(pairing_of(play), play.start.seed, CLOCKS, NEW_YEAR_MS) == play.start


def test_a_pairing_with_a_seat_missing_is_refused():
    pairing = pairing_of(played("expired", mode="2v2"))
    del pairing.players[-1]
    with pytest.raises(ValueError, match="number of seats"):
        model.start_of(pairing, bytes(32), CLOCKS, NEW_YEAR_MS)


def test_a_pairing_is_good_up_to_its_expiry():
    pairing = pairing_of(played("expired"))
    assert not model.has_expired(pairing, EXPIRES_AT_MS)
    assert model.has_expired(pairing, EXPIRES_AT_MS + 1)


def test_an_ending_names_those_who_get_the_pot_and_pins_the_log():
    play = played("leaves", fee=500)
    row = model.ending_row(logged(play))
    assert (row.match_id, row.game, row.fee, row.ending) == (play.id, "card-clash", 500, "left")
    assert row.winners == play.start.occupants[1].account
    assert row.ended_at_ms == NEW_YEAR_MS + play.now_ms
    assert MatchEnded.FromString(row.announcement).head == logged(play).head


def test_a_void_match_has_no_winner():
    assert model.ending_row(logged(played("restart"))).winners == ""


def lapsed_after(*looks):
    """Each look is its time, and the silences seen then."""
    watched = {}
    for now_s, silent in looks:
        watched = model.keep_watching(watched, silent, now_s)
    return model.lapsed_leases(watched, now_s, WATCH_S)


def test_a_lease_lapses_only_once_its_silence_has_been_watched():
    silent = [Silence("worker", batch=7)]
    assert lapsed_after((100, silent), (102, silent)) == []
    assert lapsed_after((100, silent), (102, silent), (103, silent)) == silent


def test_a_commit_starts_the_watch_again():
    assert lapsed_after((100, [Silence("worker", 7)]), (103, [Silence("worker", 8)])) == []


def test_a_break_in_the_silence_starts_the_watch_again():
    silent = [Silence("worker", 7)]
    assert lapsed_after((100, silent), (101, []), (103, silent)) == []


@pytest.mark.parametrize(
    ("last_batch", "ours", "is_lost"),
    [
        pytest.param(6, "ab", False, id="the next batch"),
        pytest.param(6, "abc", False, id="and a claim whose reply is on its way"),
        pytest.param(7, "a", False, id="a retry of the batch that ended b"),
        pytest.param(5, "ab", True, id="a batch is missing"),
        pytest.param(6, "a", True, id="a claim is missing"),
        pytest.param(7, "", True, id="a claim is missing at a retry"),
    ],
)
def test_a_worker_goes_on_only_if_the_database_has_all_that_it_wrote(last_batch, ours, is_lost):
    lease = Lease(last_batch, set(ours))
    assert model.has_lost_commits(lease, 7, hosted={"a", "b"}, ending={"b"}) == is_lost


@pytest.mark.parametrize(
    ("lag_s", "load"), [(0.05, Load.CALM), (0.06, Load.BUSY), (0.11, Load.OVERLOADED)]
)
def test_a_worker_is_busy_before_it_is_overloaded(lag_s, load):
    assert model.load_of(lag_s, overload_lag_s=0.1) is load


@pytest.mark.parametrize(
    ("own", "others", "is_aside"),
    [(2, [], False), (2, [1], True), (2, [2], False), (1, [0, 0, 2], True), (1, [0, 1], False)],
)
def test_a_worker_stands_aside_if_most_of_the_others_are_better_off(own, others, is_aside):
    assert model.stands_aside(Load(own), list(map(Load, others))) is is_aside


@given(st.lists(st.sampled_from(Load), min_size=1, max_size=9))
def test_half_of_the_workers_always_take_matches(loads):
    aside = [model.stands_aside(own, loads[:n] + loads[n + 1 :]) for n, own in enumerate(loads)]
    assert 2 * sum(aside) <= len(loads)
