"""Networks and clients that fail, on the web port, at the default heartbeat."""

import re
import time
from urllib.request import urlopen

import pytest

from tests.web.network import Network
from tests.web.sockets import Attached, ending_of
from tests.web.wire import REVEALED, Player, Refused, play_out, start_match, until

GRACE_S = 3
FRIEND_REQUESTS = 400
MOST_UPDATES_HELD = 600
SETTINGS = {
    "grace_s": GRACE_S,
    "ticket_grace_s": 0.5,
    "max_unread_updates": 20,
    "calls_per_second": 100_000,
    "batch_interval_s": 0,
}
PLAYED_OUT = ("END_REASON_WON", "END_REASON_DRAWN")


def open_streams(stack):
    with urlopen(stack.process("gateway").metrics) as response:
        metrics = response.read().decode()
    return float(re.search(r"^cardclash_open_streams (.+)", metrics, re.MULTILINE)[1])


def test_a_silent_network_is_noticed_within_15_seconds(stack):
    queued, playing, opponent = (Player(stack.web) for _ in range(3))
    with (
        Network(stack.web) as network,
        queued.watch(network.url),
        Attached(playing, network.url),
        opponent.watch() as watch,
    ):
        match = start_match(playing, opponent, watch)
        for player in (playing, opponent):
            player.call("Play.LockIn", matchId=match["id"], clash=1, slot=0)
        join = {"requestId": "once", "format": REVEALED}
        queued.call("Matchmaking.JoinQueue", **join)
        seat = 1 - match.get("seat", 0)

        network.go_silent()
        silent_at_ms = time.time() * 1000
        state = watch.next("matchState", lambda state: state["seats"][seat].get("disconnected"))
        noticed_at_ms = int(state["seats"][seat]["forfeitsAtMs"]) - GRACE_S * 1000
        assert 0 < noticed_at_ms - silent_at_ms < 15_000

        def ticket():
            return queued.call("Matchmaking.JoinQueue", **join)["ticket"]

        until(lambda: ticket()["state"] == "TICKET_STATE_DROPPED")
        assert ticket()["reason"] == "ERROR_REASON_NOT_CONNECTED"
        assert queued.call("Wallet.GetBalance")["balance"] == "10000"
        ending = watch.next("matchState", lambda state: "ending" in state)["ending"]
        assert ending["reason"] == "END_REASON_DISCONNECTED" and ending["seats"][seat]["forfeited"]


def test_a_half_open_stream_that_closes_after_the_reconnect_costs_nothing(stack):
    players = player, opponent = Player(stack.web), Player(stack.web)
    with Network(stack.web) as network, player.watch(network.url) as old, opponent.watch():
        match = start_match(player, opponent, old)
        network.swallow()
        for each in players:
            each.call("Play.LockIn", matchId=match["id"], clash=1, slot=0)
        with player.watch() as new:
            resumed = new.snapshot["match"]
            assert (resumed["id"], resumed.get("seat")) == (match["id"], match.get("seat"))
            assert len(resumed["state"]["cardClash"]["clashes"]) == 1
            until(lambda: open_streams(stack) == 3)
            network.close_connections()
            until(lambda: open_streams(stack) == 2)
            time.sleep(GRACE_S + 0.5)  # a forfeit would have come by now
            assert play_out(match, players, new, clash=2)["reason"] in PLAYED_OUT


def test_a_stream_that_is_not_read_is_closed_with_a_reason_and_the_opponent_plays_on(stack):
    players = slow, opponent = Player(stack.web), Player(stack.web)
    pest = Player(stack.web, name="🃏" * 32)
    with (
        slow.watch() as unread,
        Attached(slow, max_queue=1) as unread_socket,
        opponent.watch() as watch,
    ):
        match = start_match(slow, opponent, watch)
        seat = 1 - match.get("seat", 0)
        # A match alone is too little to fill a socket. Its other device keeps the player seated.
        with slow.watch() as other_device:
            for _ in range(FRIEND_REQUESTS):
                pest.call("Matchmaking.AddFriend", playerId=slow.id)
                pest.call("Matchmaking.RemoveFriend", playerId=slow.id)
                other_device.next("friend")
                other_device.next("friend")
            opponent.call("Play.LockIn", matchId=match["id"], clash=1, slot=1)
            state = watch.next("matchState", lambda state: state["seats"][1 - seat].get("acted"))
            assert not state["seats"][seat].get("disconnected")
            assert play_out(match, players, watch)["reason"] in PLAYED_OUT

        held = 0
        with pytest.raises(Refused) as caught:
            while True:
                held += len(unread.message().get("updates", []))
        assert caught.value.reason == "SLOW_READER"
        assert held < MOST_UPDATES_HELD
        assert ending_of(unread_socket.connection)[1:] == (4008, "SLOW_READER")
