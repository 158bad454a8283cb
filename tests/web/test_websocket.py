"""The WebSocket and the web port's bounds, as a game engine or a careless client meets them."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from cardclash_proto.v1 import errors_pb2
from cardclash_proto.v1.play_pb2 import AttachRequest, Updates
from cardclash_runtime.ids import new_id
from tests.support.operator import metric
from tests.web.browser import ROOT
from tests.web.sockets import Attached, dial, ending_of
from tests.web.wire import PATIENCE_S, Player, fetch, path_of, start_match

SETTINGS = {
    "cors_origins": "https://games.example",
    "calls_per_second": 20,
    "max_streams_per_player": 2,
    "heartbeat_s": 0.6,
    "house_wait_s": 0.1,
}
NOT_MINE = {"match_id": new_id()}


@pytest.fixture
def player(stack):
    return Player(stack.web)


def test_the_manuals_example_plays_a_paid_match(stack):
    example = ROOT / "examples/websocket_match.py"
    assert example.read_text() in (ROOT / "docs/clients/websocket.md").read_text()
    done = subprocess.run([sys.executable, example, stack.web], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[-2]) in (9900, 10_000, 10_100)


def test_an_answer_comes_with_the_update_that_its_command_caused(stack, player):
    opponent = Player(stack.web)
    with Attached(player) as own, opponent.watch() as watch:
        match = start_match(player, opponent, watch)
        own.send(id=7, lock_in={"match_id": match["id"], "clash": 1, "slot": 2})
        while not (message := own.message()).answers:
            pass
        assert [(answer.id, answer.HasField("error")) for answer in message.answers] == [(7, False)]
        assert message.updates[-1].match_state.card_clash.locked.slot == 2
        player.call("Play.Leave", matchId=match["id"])


def test_a_quiet_socket_gets_heartbeats_and_pongs(player):
    with Attached(player) as attached:
        assert attached.connection.ping(b"there?").wait(PATIENCE_S)
        assert not attached.message().updates


@pytest.mark.parametrize("spell", [str.encode, "Bearer {}\n".format, lambda t: [t[:9], t[9:]]])
def test_the_token_may_be_binary_or_a_header_or_in_fragments_with_commands_behind_it(player, spell):
    with dial(player.url) as connection:
        connection.send(spell(player.session["accessToken"]))
        command = AttachRequest(id=1, leave=NOT_MINE).SerializeToString()
        connection.send([command[:5], command[5:]])
        while not (answers := Updates.FromString(connection.recv(PATIENCE_S)).answers):
            pass
        assert answers[0].error.reason == errors_pb2.ERROR_REASON_NO_SUCH_MATCH


@pytest.mark.parametrize(
    ("first", "reason"),
    [("", "TOKEN_MISSING"), ("nonsense", "TOKEN_INVALID"), (b"\x08\xff", "TOKEN_INVALID")],
)
def test_without_a_token_it_ends_with_the_reason_even_if_the_url_has_one(player, first, reason):
    path = f"{path_of('Play.Attach')}?token={player.session['accessToken']}"
    with dial(player.url, path) as connection:
        connection.send(first)
        error, *close = ending_of(connection)
    assert (error["reason"], close) == (f"ERROR_REASON_{reason}", [4016, reason])


def test_the_limit_on_streams_and_a_log_out_hold_as_elsewhere(player):
    with Attached(player) as attached, player.watch(), dial(player.url) as third:
        third.send(player.session["accessToken"])
        assert ending_of(third)[1:] == (4008, "LIMIT_REACHED")
        player.call("Account.LogOut")
        assert ending_of(attached.connection)[1:] == (4016, "TOKEN_INVALID")


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("https://games.example", 101),
        ("https://games.example.test", 403),
        ("http://127.0.0.1:1", 403),
        ("null", 403),
        ("http://[", 403),
    ],
)
def test_a_page_of_another_site_gets_in_only_if_it_is_listed(player, origin, status):
    try:
        with Attached(player, origin=origin):
            assert status == 101
    except InvalidStatus as refusal:
        assert refusal.response.status_code == status
        assert b"CARDCLASH_CORS_ORIGINS" in refusal.response.body


def test_a_header_that_is_not_ascii_does_no_harm(player):
    with Attached(player, additional_headers={"x-request-id": "caf\xe9"}) as attached:
        assert not attached.snapshot.HasField("match")


def test_a_token_that_has_been_logged_out_cannot_spend_its_players_allowance(stack, player):
    account = {"username": "wren", "password": "correct horse"}
    player.call("Account.Register", **account)
    returned = Player(stack.web, session=player.call("Account.LogIn", **account)["session"])
    player.call("Account.LogOut")
    kind = {"content-type": "application/proto"}
    fetch(stack.web, "POST", path_of("Play.LockIn"), bytes(60_000), kind | player.headers)
    before = metric(stack, "cardclash_throttled_total", "gateway")
    with Attached(returned):
        assert metric(stack, "cardclash_throttled_total", "gateway") == before


def test_no_other_path_has_a_socket(stack):
    with pytest.raises(InvalidStatus, match="404"), dial(stack.web, path_of("Play.Watch")):
        pass


def test_a_command_that_cannot_be_read_is_answered_and_the_socket_goes_on(player):
    with Attached(player) as attached:
        attached.connection.send(b"\xff")
        attached.send(id=2)
        reasons = {answer.id: answer.error.reason for answer in attached.answers(2)}
    assert reasons == dict.fromkeys([0, 2], errors_pb2.ERROR_REASON_INVALID_REQUEST)


@pytest.mark.parametrize(
    ("message", "code", "words"),
    [
        ('{"id": 1}', 4003, "as a binary message"),
        ([bytes(40_000)] * 2, 4003, "at most 65536 bytes"),
        ([b"\x08\x01"] * 101, 4003, "100 fragments"),
        (bytes(65_537), 1009, ""),
    ],
    ids=["text", "large in fragments", "many fragments", "large"],
)
def test_a_message_past_the_limits_ends_the_socket(player, message, code, words):
    with Attached(player) as attached:
        with suppress(ConnectionClosed):  # the refusal can come before the last, empty fragment
            attached.connection.send(message)
        error, close_code, _ = ending_of(attached.connection)
    assert close_code == code and words in (error or {}).get("message", "")


def test_commands_past_the_rate_are_refused_and_none_goes_unanswered(player):
    with Attached(player) as attached:
        for number in range(1, 151):
            attached.send(id=number)
        answers = attached.answers(150)
    assert [answer.id for answer in answers] == list(range(1, 151))
    assert errors_pb2.ERROR_REASON_RATE_LIMITED in {answer.error.reason for answer in answers[90:]}


def test_a_request_is_not_parsed_before_its_token_has_been_checked(stack, player):
    path, kind = path_of("Matchmaking.SaveDeck"), {"content-type": "application/json"}
    body = json.dumps({"cards": [{}] * 2000})
    assert fetch(stack.web, "POST", path, body, kind).status == 401
    assert (
        b"more than 1000 values" in fetch(stack.web, "POST", path, body, kind | player.headers).body
    )


def chunked(chunks, trailers=0):
    head = f"POST {path_of('Account.GetServerConfig')} HTTP/1.1\r\nhost: x\r\n"
    head += "content-type: application/json\r\ntransfer-encoding: chunked\r\n\r\n"
    return head + "1\r\n \r\n" * (chunks - 1) + "2\r\n{}\r\n0\r\n" + "a: b\r\n" * trailers + "\r\n"


def with_headers(count):
    return "GET / HTTP/1.1\r\nhost: x\r\n" + "a: b\r\n" * (count - 1) + "\r\n"


def test_headers_and_chunks_have_limits_that_the_refusal_names(stack):
    requests = {
        chunked(100): 200,
        chunked(101): 400,
        chunked(1, trailers=5000): 400,
        with_headers(100): 200,
        with_headers(101): 400,
    }
    address = urlsplit(stack.web).hostname, urlsplit(stack.web).port
    connections = [socket.create_connection(address, PATIENCE_S) for _ in requests]
    for connection, request in zip(connections, requests, strict=True):
        connection.sendall(request.encode())
    for connection, status in zip(connections, requests.values(), strict=True):
        with connection, connection.makefile("rb") as response:
            assert int(response.readline().split()[1]) == status
            assert status == 200 or b"100 headers" in response.read()


def test_sigterm_tells_a_socket_to_reconnect(stack, player):
    with Attached(player) as attached:
        stack.restart("gateway", number=signal.SIGTERM)
        error, *close = ending_of(attached.connection)
    assert close == [4014, "UNAVAILABLE"] and error["retryAfterMs"]
