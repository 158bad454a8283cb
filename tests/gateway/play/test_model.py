from cardclash_gateway.play.model import Capacity
from tests.gateway.rules import refusal


def test_a_player_holds_only_so_many_streams_at_once():
    capacity = Capacity(max_streams=10, max_per_player=2)
    assert [refusal(capacity.take, p) for p in "aaab"] == [None, None, "LIMIT_REACHED", None]
    capacity.release("a")
    assert [refusal(capacity.take, p) for p in "aa"] == [None, "LIMIT_REACHED"]


def test_only_players_in_a_match_get_half_as_many_streams_again():
    capacity, idle_refusals = Capacity(max_streams=4, max_per_player=1), []
    for player_id in "abcdef":
        capacity.take(player_id)
        idle_refusals.append(refusal(capacity.check_room_for_idle_player))

    assert idle_refusals == [None] * 4 + ["UNAVAILABLE"] * 2
    assert refusal(capacity.take, "g") == "UNAVAILABLE"
    capacity.release("a")
    assert capacity.has_room_to_return
