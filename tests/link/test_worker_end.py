import math

import pytest

from cardclash_link.timing import WORKER_FORGETS_AFTER_S
from cardclash_proto.bus.v1.link_pb2 import Delivery, SeatRequest
from tests.link.ends import STALL_S, Worker

SUBSCRIBE = SeatRequest(subscribe=True)
COMMAND = SeatRequest(command={"id": 1})


@pytest.fixture
def worker():
    return Worker()


def test_a_gap_cuts_the_gateways_players_off_and_is_answered_with_a_gap(worker):
    worker.hear(2, COMMAND)
    assert (worker.done, worker.send()[0].number) == (["cut off", COMMAND], 2)


@pytest.mark.parametrize("number", [1, 2], ids=["in order", "itself after a gap"])
def test_word_of_a_gateways_gap_is_not_answered_with_another(worker, number):
    worker.hear(number, SUBSCRIBE, lost=True)
    assert (worker.done, worker.send()[0].number) == (["cut off", SUBSCRIBE], 1)


def test_a_repeat_is_not_applied_and_cuts_nobody_off(worker):
    worker.hear(1, COMMAND)
    worker.hear(1, COMMAND)
    assert worker.done == [COMMAND]


def test_a_command_from_before_an_outage_is_not_applied_once_the_gateway_is_back(worker):
    worker.hear(2, SUBSCRIBE)
    worker.hear(1, COMMAND)
    assert worker.done == ["cut off", SUBSCRIBE]


def test_every_gateway_that_may_have_players_is_probed_and_no_other(worker):
    worker.hear_beat(gateway_id="idle")
    for gateway_id in "gh":
        worker.hear(1, SUBSCRIBE, gateway_id=gateway_id)
    probes = worker.probe(overloaded=True)
    assert {g: probe.overloaded for g, probe in probes.items()} == {"g": True, "h": True}
    for gateway_id in "gh":
        assert not worker.end.all_echoed
        worker.hear(2, echo=probes[gateway_id].probe, gateway_id=gateway_id)
    assert worker.end.all_echoed
    assert worker.give_up(after_s=STALL_S) == set()


def test_an_echo_vouches_for_its_own_gateway_and_up_to_its_own_probe(worker):
    for gateway_id in "gh":
        worker.hear(1, SUBSCRIBE, gateway_id=gateway_id)
    first_s, first = worker.now_s, worker.probe()["g"].probe
    second = worker.probe(after_s=0.5)["g"].probe
    worker.hear(2, echo=first, gateway_id="g")
    worker.hear(2, echo=second, gateway_id="h")
    heard = [worker.end.heard_until_s(ids) for ids in (["g"], ["h"], ["g", "h"], None)]
    assert heard == [first_s, math.inf, first_s, first_s]


def test_a_gateway_that_does_not_echo_is_cut_off_left_a_gap_and_not_waited_for_again(worker):
    worker.hear(1, SUBSCRIBE)
    worker.probe()
    worker.probe(after_s=STALL_S - 0.25)
    assert worker.give_up() == set()
    assert worker.give_up(after_s=0.25) == {"g"}
    assert (worker.done, worker.send()[0].number) == ([SUBSCRIBE, "cut off"], 2)
    assert (worker.probe(), worker.end.heard_until_s(["g"])) == ({}, math.inf)


@pytest.mark.parametrize(
    "then",
    [lambda w: w.hear_beat(gateway_id="h"), lambda w: w.end.note_outage(w.now_s)],
    ids=["another is there", "the clocks stop"],
)
def test_no_time_passes_for_the_absent_while_the_silent_gateway_may_have_been_the_last(
    worker, then
):
    worker.hear(1, SUBSCRIBE)
    heard_s = worker.now_s
    worker.hear(2, echo=worker.probe()["g"].probe)
    worker.probe(after_s=0.5)
    assert worker.give_up(after_s=STALL_S) == {"g"}
    assert worker.end.heard_until_s(None) == heard_s
    then(worker)
    assert worker.end.heard_until_s(None) == math.inf


@pytest.mark.parametrize(("silent_s", "is_known"), [(10, True), (WORKER_FORGETS_AFTER_S, False)])
def test_a_gateway_that_stays_silent_is_forgotten(worker, silent_s, is_known):
    worker.hear_beat()
    worker.give_up(after_s=silent_s)
    assert bool(worker.send()) is is_known


def test_a_message_too_big_for_the_bus_goes_in_parts_with_the_answers_last(worker):
    worker.hear_beat()
    deliveries = [Delivery(player_id=str(n) * 200_000) for n in range(7)]
    answers = [{"id": n} for n in range(1, 10)]
    parts = worker.send(deliveries=deliveries, answers=answers)
    assert max(part.ByteSize() for part in parts) <= 512 * 1024
    assert [part.number for part in parts] == list(range(1, len(parts) + 1))
    contents = [
        each for part in parts for each in (*part.deliveries, *({"id": a.id} for a in part.answers))
    ]
    assert contents == deliveries + answers


@pytest.mark.parametrize(("players", "sizes"), [(0, []), (5001, [5000, 1])])
def test_absent_players_are_asked_for_in_messages_of_bounded_size(worker, players, sizes):
    messages = worker.end.ask_to_subscribe((str(n), "m") for n in range(players))
    assert [len(message.matches) for message in messages] == sizes


def test_having_no_gateway_dates_from_the_last_beat_of_any(worker):
    worker.hear_beat(gateway_id="g")
    worker.hear_beat(gateway_id="h", after_s=10)
    assert worker.end.no_gateway_since_s(worker.now_s + STALL_S) is None
    assert worker.end.no_gateway_since_s(worker.now_s + 2 * STALL_S) == worker.now_s


def test_a_gateway_that_has_players_but_was_never_seen_to_accept_any_is_no_gateway(worker):
    worker.hear(1, SUBSCRIBE)
    assert worker.end.no_gateway_since_s(worker.now_s) == worker.now_s


OUTAGES = {
    "lost messages": lambda worker: worker.hear(5),
    "stopped clocks": lambda worker: worker.end.note_outage(worker.now_s),
    "another gateway goes quiet": lambda worker: worker.hear_beat(gateway_id="h"),
}


@pytest.mark.parametrize("outage", OUTAGES)
@pytest.mark.parametrize(("later_s", "is_ours"), [(12, True), (60, False)])
def test_a_player_who_is_absent_soon_after_an_outage_may_be_on_the_way_back(
    worker, outage, later_s, is_ours
):
    worker.hear_beat()
    OUTAGES[outage](worker)
    worker.hear_beat(after_s=later_s)
    assert worker.end.absence_may_be_our_fault(worker.now_s) is is_ours


def test_a_new_workers_wait_for_its_first_gateway_is_no_outage(worker):
    worker.end.note_outage(worker.now_s)
    worker.hear_beat(after_s=0.5)
    assert not worker.end.absence_may_be_our_fault(worker.now_s)


@pytest.mark.parametrize(("later_s", "is_ours"), [(1, True), (10, False)])
def test_a_stream_found_closed_after_a_gateways_stall_was_cut_off(worker, later_s, is_ours):
    worker.hear(1, lost=True)
    worker.hear(2, SeatRequest(unsubscribe_cut_off=False), after_s=later_s)
    assert worker.done[-1].unsubscribe_cut_off is is_ours


def test_a_present_player_is_judged_by_its_own_gateway_and_an_absent_one_by_any_of_late(worker):
    since_s = worker.now_s
    worker.hear(1, gateway_id="slow", behind=True)
    worker.hear(1, gateway_id="quick")
    for later_s, expected in [(1, [True, False, True]), (10, [True, False, False])]:
        ask = [
            worker.end.was_behind(g, since_s, since_s + later_s) for g in (["slow"], ["quick"], [])
        ]
        assert ask == expected
