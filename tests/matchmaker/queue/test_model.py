import random
from collections import Counter
from dataclasses import replace

from cardclash_matchmaker.activities.model import PRESENT_S, Entrant
from cardclash_matchmaker.queue import model
from cardclash_matchmaker.queue.model import NO_REASON, Candidate, Ended, QueuedAgain
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_DROPPED
from cardclash_runtime.errors import reason_number
from tests.matchmaker.formats import FOR_FOUR, FOR_TWO

BROKE = reason_number("INSUFFICIENT_FUNDS")
HOUSE_BROKE = reason_number("HOUSE_CANNOT_PAY")


def queued(name, format=FOR_TWO, due=False, refused=False, blocks=""):
    entrant = Entrant(name, name)
    return Candidate(name, entrant, format, 1, 0 if due else 5, 0, refused, frozenset(blocks))


def matches(*oldest_first):
    return ["".join(c.ticket_id for c in people) for people in model.matches(oldest_first)]


def test_the_oldest_meet_first():
    assert matches(*map(queued, "abcde")) == ["ab", "cd"]


def test_only_the_same_mode_and_fee_meet():
    dearer = replace(FOR_TWO, fee=500)
    assert matches(queued("a"), queued("b", dearer), queued("c", FOR_FOUR), queued("d")) == ["ad"]


def test_a_block_keeps_two_apart_whichever_made_it_and_holds_up_nobody():
    assert matches(queued("a", blocks="b"), *map(queued, "bcd")) == ["ac", "bd"]
    assert matches(queued("a"), queued("b", blocks="a"), queued("c")) == ["ac"]


def test_a_block_keeps_two_from_one_table_for_four():
    waiting = [queued(name, FOR_FOUR, blocks="b" if name == "d" else "") for name in "abcde"]
    assert matches(*waiting) == ["abce"]


def test_two_with_a_block_between_them_each_get_the_house():
    pair = queued("a", FOR_FOUR, due=True, blocks="b"), queued("b", FOR_FOUR, due=True)
    assert matches(*pair) == ["a", "b"]


def test_the_house_sits_only_after_its_wait():
    assert matches(queued("a")) == []
    assert matches(queued("a", due=True)) == ["a"]


def test_a_person_comes_before_the_house():
    assert matches(queued("a", due=True), queued("b")) == ["ab"]


def test_one_players_wait_brings_the_house_for_all_who_wait_with_it():
    assert matches(queued("a", FOR_FOUR, due=True), queued("b", FOR_FOUR)) == ["ab"]


def test_a_player_whom_the_house_has_refused_asks_it_alone_but_still_meets_people():
    refused = queued("a", FOR_FOUR, due=True, refused=True)
    assert matches(refused, queued("b", FOR_FOUR)) == ["a"]
    assert matches(refused, queued("b", FOR_FOUR, due=True)) == ["a", "b"]
    assert matches(queued("a", refused=True)) == []
    assert matches(queued("a", refused=True), queued("b")) == ["ab"]


def test_nobody_is_seated_twice_or_left_waiting_for_a_match_that_could_start():
    for seed in range(300):
        draw = random.Random(seed)
        formats = FOR_TWO, FOR_FOUR, replace(FOR_FOUR, fee=500)
        queue = [
            queued(str(n), draw.choice(formats), draw.random() < 0.2, draw.random() < 0.2)
            for n in range(draw.randrange(15))
        ]
        made = list(model.matches(queue))
        seated = [person for people in made for person in people]
        left = [person for person in queue if person not in seated]
        assert len(set(seated)) == len(seated), seed
        assert not any(person.house_is_due for person in left), seed
        assert all(n < f.seats for f, n in Counter(p.format for p in left).items()), seed
        for people in made:
            [format] = {person.format for person in people}
            assert 0 < len(people) <= format.seats, seed
            assert len(people) == format.seats or any(p.house_is_due for p in people), seed


def test_after_a_refused_pot_the_one_who_could_not_pay_is_dropped():
    assert model.after_refused_pot(BROKE, HOUSE_BROKE, True, 12) == Ended(
        TICKET_STATE_DROPPED, BROKE
    )


def test_after_a_refused_pot_a_cancel_that_came_too_late_takes_effect():
    assert model.after_refused_pot(NO_REASON, HOUSE_BROKE, True, 12) == model.CANCELLED


def test_after_a_refused_pot_the_others_queue_again_and_leave_a_broke_house_alone_for_a_while():
    assert model.after_refused_pot(NO_REASON, NO_REASON, False, 12) == QueuedAgain(NO_REASON, None)
    assert model.after_refused_pot(NO_REASON, HOUSE_BROKE, False, 12) == QueuedAgain(
        HOUSE_BROKE, 60
    )


def test_a_match_is_overdue_from_when_its_last_player_came_or_the_house_was_due():
    def overdue_s(*oldest_first):
        return model.overdue_s(oldest_first, ticket_grace_s=20 - PRESENT_S)

    first, second = replace(queued("a"), waited_s=60), replace(queued("b"), waited_s=27)
    assert overdue_s() == overdue_s(first) == 0
    assert overdue_s(first, replace(second, has_blocked=frozenset("a"))) == 0
    assert overdue_s(first, second) == 7
    assert overdue_s(replace(first, house_due_in_s=-23)) == 3
    # Its player may have gone.
    assert overdue_s(replace(first, house_due_in_s=-19)) == 0
