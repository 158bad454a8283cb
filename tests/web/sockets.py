"""Attach over a WebSocket, by another library than the gateway's, as the manual describes it."""

import json
import socket
import ssl
import time
from contextlib import suppress
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from cardclash_proto.v1.play_pb2 import AttachRequest, Updates
from tests.web.wire import PATIENCE_S, path_of

PATH = path_of("Play.Attach")


def dial(url, path=PATH, ca_file=None, **options):
    if ca_file:
        options["ssl"] = context = ssl.create_default_context(cafile=ca_file)
        # This client reads in one thread and writes in another. If it takes in one of TLS 1.3's
        # session tickets while it writes the request, no answer ever comes.
        context.maximum_version = ssl.TLSVersion.TLSv1_2
    sock = socket.socket()
    # Small and fixed, so that a stream that is not read soon backs up into the server.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16_384)
    sock.connect((urlsplit(url).hostname, urlsplit(url).port))
    address = url.replace("http", "ws", 1) + path
    waits = {"open_timeout": PATIENCE_S, "close_timeout": 0, "ping_interval": None}
    return connect(address, sock=sock, **waits, **options)


def ending_of(connection):
    """The last text message, and the close code and reason."""
    error, deadline = None, time.monotonic() + PATIENCE_S
    with suppress(ConnectionClosed):
        while True:
            assert time.monotonic() < deadline, "the socket has not ended"
            if isinstance(message := connection.recv(PATIENCE_S), str):
                error = json.loads(message)
    return error, connection.protocol.close_rcvd.code, connection.protocol.close_rcvd.reason


class Attached:
    def __init__(self, player, url=None, **options):
        self._dialled = dial(url or player.url, **options)
        self._token = player.session["accessToken"]
        self._number = 0

    def __enter__(self):
        self.connection = self._dialled.__enter__()
        self.connection.send(self._token)
        self.snapshot = self.message().updates[0].snapshot
        return self

    def __exit__(self, *exception):
        self._dialled.__exit__(*exception)

    def send(self, **fields):
        self.connection.send(AttachRequest(**fields).SerializeToString())

    def message(self):
        message = Updates.FromString(self.connection.recv(PATIENCE_S))
        self._number += 1
        assert message.number == self._number, "the stream has a gap"
        return message

    def answers(self, count):
        found = []
        while len(found) < count:
            found += self.message().answers
        return found
