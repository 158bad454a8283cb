"""Connect with JSON, on plain sockets, so that a test decides what is read and when."""

import base64
import http.client
import json
import socket
import struct
import time
import uuid
from contextlib import closing
from urllib.parse import urlsplit

from google.rpc.error_details_pb2 import ErrorInfo

from tests.support.players import STALL_S

PATIENCE_S = 40
REVEALED = {"game": "GAME_CARD_CLASH", "mode": "MODE_REVEALED", "fee": 100}
_END_OF_STREAM = 2


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message = error["code"], error["message"]
        self.details = {d["type"]: base64.b64decode(d["value"] + "==") for d in error["details"]}
        self.reason = ErrorInfo.FromString(self.details["google.rpc.ErrorInfo"]).reason
        assert error["details"][0]["debug"]["reason"] == self.reason


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def despite_stalls(call, *arguments, **fields):
    """As in tests/support/players.py, for calls that block."""
    for _ in range(3):
        began_s = time.monotonic()
        try:
            return call(*arguments, **fields)
        except Refused as error:
            if error.reason != "UNAVAILABLE" or time.monotonic() - began_s < STALL_S:
                raise
    return call(*arguments, **fields)


def connect(url, tls=None):
    address = urlsplit(url).netloc
    if tls:
        return http.client.HTTPSConnection(address, timeout=PATIENCE_S, context=tls)
    return http.client.HTTPConnection(address, timeout=PATIENCE_S)


def fetch(url, method, path, body=None, headers=None, tls=None):
    with closing(connect(url, tls)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response


def path_of(method):
    service, name = method.split(".")
    return f"/cardclash.v1.{service}Service/{name}"


def envelope(payload):
    return struct.pack(">BI", 0, len(payload)) + payload


class Player:
    def __init__(self, url, name="", session=None):
        self.url, self.headers = url, {}
        self.session = session or self.call(
            "Account.SignInAsGuest", requestId=str(uuid.uuid4()), name=name
        ).get("session")
        self.id = self.session["profile"]["player"]["id"]
        self.headers = {"authorization": f"Bearer {self.session['accessToken']}"}

    def call(self, method, **fields):
        headers = {"content-type": "application/json", **self.headers}
        response = fetch(self.url, "POST", path_of(method), json.dumps(fields), headers)
        if response.status != 200:
            raise Refused(json.loads(response.body))
        return json.loads(response.body)

    def watch(self, url=None, tls=None):
        return despite_stalls(Watch, url or self.url, self.headers, tls)


class Watch:
    def __init__(self, url, headers, tls=None):
        self._connection = connect(url, tls)
        self._connection.connect()
        # Small and fixed, so that a stream that is not read soon backs up into the server.
        self._connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16_384)
        headers = {"content-type": "application/connect+json", **headers}
        self._connection.request("POST", path_of("Play.Watch"), envelope(b"{}"), headers)
        self._response = self._connection.getresponse()
        self._unread = []
        self._number = 0
        self.snapshot = self.next("snapshot")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._response.close()
        self._connection.close()

    def message(self):
        flags, size = struct.unpack(">BI", self._response.read(5))
        message = json.loads(self._response.read(size))
        if flags & _END_OF_STREAM:
            raise Refused(message["error"])
        self._number += 1
        assert int(message["number"]) == self._number, "the stream has a gap"
        return message

    def next(self, kind, such_that=lambda update: True):
        deadline = time.monotonic() + PATIENCE_S
        while True:
            while not self._unread:
                assert time.monotonic() < deadline, f"no such {kind} came"
                self._unread = self.message().get("updates", [])
            update = self._unread.pop(0).get(kind)
            if update is not None and such_that(update):
                return update


def start_match(host, guest, watch):
    """A paid match of Card Clash, dealt. `watch` is the stream of either player."""
    once = {"requestId": str(uuid.uuid4())}
    created = despite_stalls(host.call, "Matchmaking.CreateLobby", format=REVEALED, **once)
    code = created["lobby"]["code"]
    despite_stalls(guest.call, "Matchmaking.JoinLobby", code=code, fee=REVEALED["fee"], **once)
    match = watch.next("match")
    for player in (host, guest):
        player.call("Play.Ready", matchId=match["id"])
    watch.next("matchState", lambda state: state.get("turn") == 1)
    return match


def play_out(match, players, watch, clash=1):
    """Both lock in until the match ends, which needs a stack with no pause after a reveal."""
    while True:
        for player in players:
            player.call("Play.LockIn", matchId=match["id"], clash=clash, slot=clash % 4)
        state = watch.next("matchState", lambda state: state["cardClash"].get("clashes"))
        if "ending" in state:
            return state["ending"]
        clash += 1
