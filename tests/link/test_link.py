import pytest

from cardclash_link.link import Arrival, Link
from cardclash_link.timing import GATEWAY_FORGETS_AFTER_S, NEW_COUNT_AFTER_S

IN_ORDER, AFTER_LOSS, STALE = Arrival.IN_ORDER, Arrival.AFTER_LOSS, Arrival.STALE


@pytest.mark.parametrize(
    ("numbers", "arrivals"),
    [
        ([1, 2, 3], [IN_ORDER, IN_ORDER, IN_ORDER]),
        ([2, 3], [AFTER_LOSS, IN_ORDER]),
        ([1, 1, 2], [IN_ORDER, STALE, IN_ORDER]),
        ([1, 3, 2, 4], [IN_ORDER, AFTER_LOSS, STALE, IN_ORDER]),
    ],
    ids=["in order", "the first is lost", "a repeat", "overtaken"],
)
def test_a_number_tells_how_its_message_arrived(numbers, arrivals):
    link = Link()
    assert [link.receive(number, now_s=0) for number in numbers] == arrivals


def test_a_skipped_number_reads_as_a_loss():
    sender = Link()
    sender.skip_number()
    assert Link().receive(sender.next_number(), now_s=0) is AFTER_LOSS


def test_an_end_that_has_forgotten_the_link_may_count_from_one_again():
    link = Link(received=500, heard_at_s=0)
    assert [link.receive(n, GATEWAY_FORGETS_AFTER_S) for n in (1, 2)] == [AFTER_LOSS, IN_ORDER]


def test_a_new_count_that_was_taken_for_repeats_is_soon_believed():
    link = Link(received=500, heard_at_s=0)
    assert link.receive(1, NEW_COUNT_AFTER_S - 0.1) is STALE
    assert link.receive(2, NEW_COUNT_AFTER_S) is AFTER_LOSS
