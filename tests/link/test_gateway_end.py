import pytest

from cardclash_link.gateway_end import DOUBT_AFTER_S
from cardclash_link.timing import GATEWAY_FORGETS_AFTER_S
from cardclash_proto.bus.v1.link_pb2 import Delivery, Summons, ToGateway
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_MATCH_OVER, ERROR_REASON_UNAVAILABLE
from cardclash_proto.v1.play_pb2 import AttachRequest
from tests.link.ends import Gateway, news, whole

ASK_FOR_ANN = Summons(worker_id="w", matches={"ann": "m", "somebody elsewhere": "m"})


@pytest.fixture
def gateway():
    return Gateway()


def test_news_is_shown_only_after_the_whole_match(gateway):
    gateway.hear(1, news(1), whole(2), news(3))
    assert gateway.ann.turns == [2, 3]


def test_after_a_gap_the_gateway_says_so_subscribes_again_and_waits_for_the_whole_match(gateway):
    gateway.end.subscribe(gateway.ann, "other", "another worker", gateway.now_s)
    gateway.mail()
    gateway.hear(1, whole(1))
    gateway.hear(3, news(3))
    assert gateway.asks() == [["lost", "subscribe"]]
    gateway.hear(4, whole(4))
    assert gateway.ann.turns == [1, 4]


def test_what_was_waiting_at_a_gap_goes_ahead_of_the_word_of_it(gateway):
    gateway.command("pick")
    gateway.hear(2)
    assert gateway.asks() == [["command"], ["lost", "subscribe"]]


def test_a_late_message_does_not_take_the_view_back(gateway):
    gateway.hear(2, whole(5))
    gateway.mail()
    gateway.hear(1, whole(4), probe=1)
    assert (gateway.ann.turns, gateway.mail(), gateway.echoes) == ([5], [], [])


def test_an_ending_ends_the_subscription_and_a_late_request_does_not_renew_it(gateway):
    gateway.hear(1, whole(1), news(2, ending={}), whole(2, ending={}))
    gateway.end.asked_to_subscribe(ASK_FOR_ANN, gateway.now_s)
    assert (gateway.ann.turns, gateway.ann.subscriptions, gateway.mail()) == ([1, 2], {}, [])


@pytest.mark.parametrize(("later_s", "asks"), [(0.1, []), (1, [["subscribe"]])])
def test_a_worker_that_misses_a_player_gets_a_subscription_unless_one_is_on_its_way(
    gateway, later_s, asks
):
    gateway.end.asked_to_subscribe(ASK_FOR_ANN, gateway.now_s + later_s)
    assert gateway.asks() == asks


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_player_who_goes_is_unsubscribed_and_shown_no_more(gateway, cut_off):
    gateway.end.remove(gateway.ann, cut_off)
    gateway.hear(1, whole())
    [request] = gateway.mail()[0].requests
    assert request.HasField("unsubscribe_cut_off")
    assert (request.unsubscribe_cut_off, gateway.ann.turns) == (cut_off, [])


def test_commands_travel_under_the_gateways_own_ids_and_are_answered_once(gateway):
    gateway.command("good")
    gateway.command("refused")
    assert [request.command.id for request in gateway.mail()[0].requests] == [1, 2]
    refusal = {"id": 2, "error": {"reason": ERROR_REASON_MATCH_OVER}}
    gateway.hear(1, answers=[refusal, {"id": 1}, {"id": 1}])
    assert gateway.answers == [("refused", ERROR_REASON_MATCH_OVER), ("good", None)]


def test_commands_that_a_gap_may_have_swallowed_are_handed_back_at_once(gateway):
    for name, worker_id in (("answered", "w"), ("lost", "w"), ("elsewhere", "another worker")):
        gateway.command(name, worker_id)
    gateway.hear(2, answers=[{"id": 1}])
    assert gateway.answers == [("answered", None), ("lost", ERROR_REASON_UNAVAILABLE)]


def test_an_unanswered_command_is_handed_back_after_five_seconds_and_never_sent_again(gateway):
    gateway.command("pick")
    gateway.mail()
    gateway.beat(after_s=4.9)
    assert gateway.end.unanswered == 1
    gateway.beat(after_s=0.2)
    assert (gateway.answers, gateway.mail()) == ([("pick", ERROR_REASON_UNAVAILABLE)], [])


def test_a_crowd_of_requests_goes_in_several_numbered_messages(gateway):
    for _ in range(2001):
        gateway.command("pick")
    assert [(m.number, len(m.requests)) for m in gateway.mail()] == [(2, 2000), (3, 1)]


@pytest.mark.parametrize(("since_beat_s", "delay_s"), [(0.4, 0.005), (3, 0.2)])
def test_an_echo_waits_for_players_sockets_and_longer_after_a_stall(gateway, since_beat_s, delay_s):
    gateway.hear(1, probe=9, after_s=since_beat_s)
    assert (gateway.echoes, gateway.mail()) == ([(pytest.approx(delay_s), "w", 9)], [])
    gateway.command("read meanwhile")
    gateway.end.echo("w", 9)
    assert [(message.echo, len(message.requests)) for message in gateway.mail()] == [(9, 1)]


def test_the_next_probe_after_a_stall_is_not_echoed_any_sooner(gateway):
    gateway.hear(1, probe=9, after_s=3)
    gateway.beat()
    gateway.hear(2, probe=10, after_s=0.05)
    assert [delay_s for delay_s, *_ in gateway.echoes] == pytest.approx([0.2, 0.15])
    gateway.end.echo("w", 10)
    gateway.end.echo("w", 9)
    assert [message.echo for message in gateway.mail()] == [10]


def test_a_worker_is_overloaded_until_it_says_otherwise_or_goes_quiet(gateway):
    gateway.hear(1, probe=1, overloaded=True)
    gateway.hear(2)
    assert [gateway.end.a_worker_is_overloaded(gateway.now_s + s) for s in (1, 3)] == [True, False]
    gateway.hear(3, probe=2)
    assert not gateway.end.a_worker_is_overloaded(gateway.now_s)


def test_only_a_gateway_that_accepts_streams_says_that_it_is_alive(gateway):
    assert gateway.beat().gateway_id == "g"
    assert gateway.beat(accepting=False) is None


@pytest.mark.parametrize(("idle_s", "number"), [(10, 2), (GATEWAY_FORGETS_AFTER_S, 1)])
def test_an_idle_link_is_forgotten(gateway, idle_s, number):
    gateway.beat(after_s=idle_s)
    gateway.command("pick")
    assert gateway.mail()[0].number == number


def test_a_match_is_in_doubt_when_its_worker_goes_quiet(gateway):
    gateway.hear(1, whole(), after_s=60)
    assert gateway.end.doubts(gateway.now_s + DOUBT_AFTER_S) == []
    assert gateway.end.doubts(gateway.now_s + DOUBT_AFTER_S + 0.1) == [(gateway.ann, "m")]


def test_a_match_is_in_doubt_when_it_does_not_arrive(gateway):
    assert gateway.end.doubts(gateway.now_s) == []
    gateway.hear(1, probe=1, after_s=DOUBT_AFTER_S)
    assert gateway.end.doubts(gateway.now_s) == [(gateway.ann, "m")]


def test_a_match_that_its_worker_does_not_know_is_in_doubt_at_once(gateway):
    gateway.hear(1, whole(), Delivery(player_id="ann", unknown_match_id="m"))
    assert gateway.end.doubts(gateway.now_s) == [(gateway.ann, "m")]


def test_a_match_found_live_is_subscribed_to_again_unless_its_player_has_gone(gateway):
    gateway.end.found_live(gateway.ann, "m", gateway.now_s)
    gateway.end.remove(gateway.ann, cut_off=False)
    gateway.end.found_live(gateway.ann, "m", gateway.now_s)
    assert gateway.asks() == [["subscribe", "unsubscribe_cut_off"]]


def test_a_match_found_ended_shows_its_ending(gateway):
    gateway.end.found_ended(gateway.ann, whole(7, ending={}).update.match)
    assert (gateway.ann.turns, gateway.ann.subscriptions) == ([7], {})


def test_a_match_found_nowhere_is_dropped(gateway):
    gateway.end.found_nowhere(gateway.ann, "m")
    assert (gateway.ann.turns, gateway.ann.subscriptions) == ([], {})


def test_a_gateway_that_was_behind_says_so_in_its_echo_and_its_next_beat(gateway):
    gateway.end.note_behind(gateway.now_s)
    gateway.end.echo("w", 1)
    assert gateway.mail()[0].behind and gateway.beat(after_s=0.5).behind
    assert not gateway.beat(after_s=0.6).behind


def test_a_match_that_has_moved_is_followed_at_once_and_its_commands_are_handed_back(gateway):
    gateway.hear(1, whole(1))
    gateway.command("to the last worker")
    gateway.mail()
    gateway.end.asked_to_subscribe(Summons(worker_id="next", matches={"ann": "m"}), gateway.now_s)
    assert [worker_id for worker_id, _ in gateway.end.take_mail(gateway.now_s)] == ["next"]
    assert gateway.answers == [("to the last worker", ERROR_REASON_UNAVAILABLE)]


def test_nothing_more_is_heard_from_the_worker_that_a_match_has_left(gateway):
    gateway.end.found_live(gateway.ann, "m", gateway.now_s, "next")
    gateway.end.receive(ToGateway(worker_id="next", number=1, deliveries=[whole(3)]), 100, 0)
    gateway.hear(1, news(2), whole(2), Delivery(player_id="ann", unknown_match_id="m"))
    assert gateway.ann.turns == [3]
    assert gateway.end.doubts(gateway.now_s) == []


@pytest.mark.parametrize(("found_at", "answers"), [("next", 1), ("w", 0), ("", 0)])
def test_commands_are_handed_back_if_their_match_is_found_elsewhere(gateway, found_at, answers):
    gateway.command("pick")
    gateway.end.found_live(gateway.ann, "m", gateway.now_s, found_at)
    assert gateway.answers == [("pick", ERROR_REASON_UNAVAILABLE)] * answers


def test_only_a_highlight_can_wait_and_an_echo_takes_it_along(gateway):
    gateway.urgencies.clear()
    for command in ("highlight", "lock_in", "highlight"):
        request = AttachRequest(**{command: {}})
        gateway.end.command("w", "ann", "m", request, lambda _: None, gateway.now_s)
    gateway.end.echo("w", 1)
    assert gateway.urgencies == [False, True, False, True]
    assert [(message.echo, len(message.requests)) for message in gateway.mail()] == [(1, 3)]
