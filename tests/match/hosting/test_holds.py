"""What a deadline does while a gateway is behind. The test plays the time."""

from unittest.mock import Mock

import pytest

from cardclash_engine.game import MadeBy
from cardclash_engine.table import commands
from cardclash_engine.table.clock import due_ms
from cardclash_engine.table.events import EndReason
from cardclash_log import codec, views
from cardclash_log.verify import verify_log
from cardclash_match.hosting.holds import LONGEST_HOLD_MS
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.live import LiveMatch
from cardclash_proto.bus.v1.link_pb2 import SeatRequest
from tests.link.ends import Worker
from tests.support.matches import Play


class Hosted:
    """A dealt match. Seat 0 is at gateway `g`, and seat 1 at `h`."""

    def __init__(self, bots=(), dealt=True):
        self.link, start = Worker(), Play(bots=bots).start
        self.link.now_s = 0.0
        self._first = codec.encode(views.BY_NAME[start.game], start, 0)
        self.match = LiveMatch(views.read_log([self._first]), 1, 0, [])
        self.host = Host({}, Mock(), lambda: self.link.now_s)
        self.host.add(self.match)
        for player_id, seat in self.match.seat_of.items():
            self._ask(seat, player_id, subscribe=True, is_attached=True)
            if dealt:
                self.host.apply(self.match, commands.Ready(seat, b""))

    @property
    def table(self):
        return self.match.table

    def _ask(self, seat, player_id, **kind):
        request = SeatRequest(player_id=player_id, match_id=self.match.id, **kind)
        self.host.handle("gh"[seat], request)

    def leave_stream(self, seat):
        self._ask(seat, self.table.start.occupants[seat].player_id, unsubscribe_cut_off=False)

    def watch(self, seat):
        self._ask(seat, self.table.start.occupants[seat].player_id, subscribe=True)

    def ready_through(self, gateway_id, seat):
        player_id = self.table.start.occupants[seat].player_id
        request = SeatRequest(player_id=player_id, match_id=self.match.id, command={"ready": {}})
        self.host.handle(gateway_id, request)

    def pick(self, seat):
        move = self.table.game.clock_move(self.table.state, seat, None, self.table.key)[0]
        assert not self.host.apply(self.match, commands.Move(seat, self.table.turn, move))

    def hear_behind(self, gateway_id):
        self.link.hear_beat(gateway_id=gateway_id, behind=True)

    def next_deadline(self, behind=""):
        self.link.now_s = (due_ms(self.table) + 1) / 1000
        for gateway_id in behind:
            self.hear_behind(gateway_id)
        self.host.tick(self.link.now_s, self.link.end.was_behind)

    def verifies(self):
        return verify_log([self._first, *self.match._unsaved]).ending == self.table.ending


def test_a_turn_opens_afresh_for_a_player_whose_gateway_was_behind_at_any_time_in_it():
    hosted = Hosted()
    hosted.link.now_s = 0.5
    hosted.hear_behind("g")
    hosted.next_deadline()
    assert (hosted.table.turn, hosted.table.opens_at_ms) == (1, pytest.approx(5001, abs=1))
    assert hosted.table.stopped_since_ms is None
    hosted.next_deadline()
    assert hosted.table.turn == 2


def test_the_gateway_of_a_player_who_has_moved_holds_nothing():
    hosted = Hosted()
    hosted.pick(0)
    hosted.next_deadline(behind="g")
    assert hosted.table.past_moves[0][1].made_by is not MadeBy.PLAYER


def test_the_deal_waits_for_a_ready_that_may_be_on_its_way():
    hosted = Hosted(dealt=False)
    hosted.next_deadline(behind="h")
    assert hosted.table.turn == 0


def test_a_bot_moves_on_time():
    hosted = Hosted(bots=(1,))
    hosted.next_deadline(behind="g")
    assert hosted.table.moves[1] and hosted.table.opens_at_ms == 0


def test_an_absent_player_loses_nothing_while_any_gateway_is_behind_and_forfeits_after():
    hosted = Hosted()
    hosted.pick(0)
    hosted.pick(1)
    hosted.leave_stream(1)
    while hosted.link.now_s < 60:
        hosted.next_deadline(behind="x")
    assert (hosted.table.turn, hosted.table.ending) == (2, None)
    while not hosted.table.ending:
        hosted.next_deadline()
    assert hosted.table.ending.reason is EndReason.DISCONNECTED and hosted.verifies()


def test_a_gateway_that_never_catches_up_voids_the_match_and_plays_for_nobody():
    hosted = Hosted()
    while not hosted.table.ending:
        hosted.next_deadline(behind="g")
    assert (hosted.table.ending.reason, hosted.table.past_moves) == (EndReason.OUTAGE, ())
    assert LONGEST_HOLD_MS < hosted.link.now_s * 1000 < LONGEST_HOLD_MS + 15_000
    assert hosted.verifies()


def test_a_worker_that_takes_a_pick_long_after_the_deadline_logs_its_stall():
    hosted = Hosted()
    hosted.link.now_s = due_ms(hosted.table) / 1000 + 60
    pick = {"match_id": hosted.match.id, "clash": 1, "slot": 0}
    hosted._ask(0, hosted.table.start.occupants[0].player_id, command={"lock_in": pick})
    assert hosted.table.moves[0].made_by is MadeBy.PLAYER
    hosted.host.apply(hosted.match, commands.Leave(1))
    assert hosted.verifies()


@pytest.mark.parametrize(
    ("silent", "meanwhile", "waits"),
    [
        ("g", None, True),
        ("other", None, False),
        ("other", lambda hosted: hosted.leave_stream(1), True),
        ("other", lambda hosted: hosted.watch(1), True),
        ("other", lambda hosted: hosted.ready_through("h", seat=0), True),
    ],
    ids=[
        "its own",
        "another",
        "with a player absent",
        "with one on Watch",
        "with calls apart from a stream",
    ],
)
def test_a_deadline_waits_for_the_echo_of_a_gateway_that_its_players_may_use(
    silent, meanwhile, waits
):
    hosted = Hosted()
    link = hosted.link
    if meanwhile:
        meanwhile(hosted)
    link.hear(1, SeatRequest(subscribe=True), gateway_id=silent)
    link.now_s = (due_ms(hosted.table) + 1) / 1000
    probe = link.probe()[silent].probe

    hosted.host.tick(link.now_s, heard_until_s=link.end.heard_until_s)
    assert hosted.table.turn == (1 if waits else 2)
    assert hosted.host.next_due(link.now_s) is None  # or each poll would begin a round

    link.hear(2, echo=probe, gateway_id=silent)
    hosted.host.tick(link.now_s, heard_until_s=link.end.heard_until_s)
    assert hosted.table.turn == 2
