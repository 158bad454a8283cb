from cardclash_matchmaker.lifecycle.model import Match, State, checked, next_check_in_s


def waits_s(*is_live_at_each_check):
    match = Match("m")
    return [next_check_in_s(match := checked(match, live), 5) for live in is_live_at_each_check]


def test_a_match_that_does_not_start_is_announced_again_less_and_less_often():
    assert waits_s(False, False, False, False) == [5, 10, 20, 20]


def test_a_match_that_is_being_played_is_left_alone_for_the_longest():
    assert waits_s(True, True) == [20, 20]
    assert waits_s(False, True) == [5, 20]


def test_a_match_that_the_match_service_has_lost_is_announced_again():
    assert checked(Match("m", State.PLAYING), is_live=False) == Match("m", State.PAIRED, attempts=1)


def test_no_number_of_attempts_makes_the_wait_longer():
    assert next_check_in_s(Match("m", attempts=10**6), 5) == 20
