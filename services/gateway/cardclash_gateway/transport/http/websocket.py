"""Attach over a WebSocket. docs/clients/websocket.md is its specification."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

import picows
from google.protobuf import json_format
from google.rpc import code_pb2
from picows import WSMsgType

from cardclash_gateway import metrics
from cardclash_gateway.edge import throttle
from cardclash_gateway.play.commands import Commands, Rest
from cardclash_gateway.play.streams import Stream
from cardclash_gateway.transport.dispatcher import Dispatcher, Peer
from cardclash_gateway.transport.http.frames import Frames
from cardclash_gateway.transport.http.requests import ATTACH, peer_of
from cardclash_gateway.transport.status import code_name
from cardclash_runtime.errors import ApiError, invalid

TOKEN_WITHIN_S = 10
MAX_FRAGMENTS = 100

_FIRST_CLOSE_CODE = 4000
# Time for the client to answer a close. Unread bytes would turn ours into a reset.
_CLOSE_WITHIN_S = 2
_DATA = (WSMsgType.BINARY, WSMsgType.TEXT, WSMsgType.CONTINUATION)


class WebSockets(NamedTuple):
    dispatcher: Dispatcher
    commands: Commands
    max_message_bytes: int

    def upgrade(self, frames: Frames, request: picows.WSUpgradeRequest) -> picows.WSListener:
        """Its path and its origin have been checked."""
        lines = (
            (n.encode(), v.encode(errors="surrogateescape")) for n, v in request.headers.items()
        )
        return _Attachment(
            self, frames, peer_of(frames.transport.get_extra_info("peername"), lines)
        )


class _Attachment(picows.WSListener):
    """One connection. A command is sent on as it arrives, unless the reading has stopped."""

    def __init__(self, sockets: WebSockets, frames: Frames, peer: Peer) -> None:
        self._sockets = sockets
        self._frames = frames
        self._headers = dict(peer.headers)
        self._peer = peer._replace(headers=self._headers)
        self._stream: Stream | None = None
        self._token: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._fragments: list[bytes] = []
        self._early_frames = 0
        # Those that were parsed together with the token, or with a command that was one too many.
        self._unsent: list[bytes] = []
        self._resting: asyncio.Task[None] | None = None
        self._is_writing = False
        self._has_ended = False

    def on_ws_connected(self, transport: picows.WSTransport) -> None:
        self._socket = transport
        transport.request.headers.clear()
        transport.response.headers.clear()
        self._serving = asyncio.create_task(self._serve())
        metrics.WEBSOCKETS.inc()

    def on_ws_disconnected(self, transport: picows.WSTransport) -> None:
        self._has_ended = True
        self._serving.cancel()
        if self._resting:
            self._resting.cancel()
        # A cancelled task keeps a traceback that leads back here, and collections are rare.
        del self._serving
        self._resting = None
        metrics.WEBSOCKETS.dec()

    async def _serve(self) -> None:
        dispatcher = self._sockets.dispatcher
        try:
            peer = await self._peer_with_token()
            await dispatcher.take_turn(peer, ATTACH)
            async with dispatcher.open_stream(peer, ATTACH) as stream:
                # On Python 3.11 nats-py swallows a cancellation that comes with an answer.
                if self._has_ended:
                    return
                self._headers.clear()
                self._stream = stream
                self._go_on()
                try:
                    await stream.tell(self._has_news)
                except ApiError:
                    # Until then it holds memory, and so keeps its place among the streams.
                    writable = asyncio.Event()
                    self._frames.when_writable(writable.set)
                    await writable.wait()
                    raise
        except ApiError as error:
            self._end(error)

    def _has_news(self) -> None:
        if not self._is_writing:
            self._is_writing = True
            self._frames.when_writable(self._write)

    def _write(self) -> None:
        self._is_writing = False
        if self._stream and not self._stream.closed and not self._has_ended:
            self._socket.send(WSMsgType.BINARY, self._stream.take().SerializeToString())

    async def _peer_with_token(self) -> Peer:
        token = b""
        with suppress(TimeoutError):
            # Python 3.11's wait_for would swallow a cancellation that comes with the token.
            async with asyncio.timeout(TOKEN_WITHIN_S):
                token = await self._token
        if not token.strip():
            await self._sockets.dispatcher.take_turn(self._peer, None)
            raise ApiError("TOKEN_MISSING", "send the access token as the first message")
        bearer = "Bearer " + token.decode("ascii", "replace").strip().removeprefix("Bearer ")
        self._headers["authorization"] = bearer
        return self._peer._replace(transport="websocket")

    def on_ws_frame(self, transport: picows.WSTransport, frame: picows.WSFrame) -> None:
        kind = frame.msg_type
        # picows still parses a frame that it has refused as too large.
        if self._has_ended or transport.is_close_frame_sent:
            self._frames.pause()
            if kind == WSMsgType.CLOSE:
                transport.disconnect()
        elif kind == WSMsgType.BINARY and frame.fin and self._stream and not self._fragments:
            self._take(frame.get_payload_as_bytes())
        elif kind in _DATA:
            self._take_fragment(frame)
        elif kind == WSMsgType.CLOSE:
            transport.send_close(picows.WSCloseCode.OK)
            transport.disconnect()
        else:
            if kind == WSMsgType.PING and self._frames.is_writable and not self._resting:
                transport.send_pong(frame.get_payload_as_bytes())
            self._count_extra_frame()

    def _take_fragment(self, frame: picows.WSFrame) -> None:
        kind, fragments = frame.msg_type, self._fragments
        if (kind == WSMsgType.CONTINUATION) != bool(fragments):
            return self._end(invalid("a message's fragments are out of order"))
        if kind == WSMsgType.TEXT and self._token.done():
            return self._end(invalid("send each AttachRequest as a binary message"))
        fragments.append(frame.get_payload_as_bytes())
        most_bytes = self._sockets.max_message_bytes
        if len(fragments) > MAX_FRAGMENTS or sum(map(len, fragments)) > most_bytes:
            limits = f"{most_bytes} bytes and {MAX_FRAGMENTS} fragments"
            return self._end(invalid(f"a message may have at most {limits}"))
        if not frame.fin:
            return self._count_extra_frame()
        message, self._fragments = b"".join(fragments), []
        if self._token.done():
            return self._take(message)
        self._token.set_result(message)
        # Not paused yet, so that a client which gives up while it waits for its turn is noticed.
        return None

    def _count_extra_frame(self) -> None:
        if self._stream is None:
            self._early_frames += 1
            if self._early_frames > MAX_FRAGMENTS:
                self._frames.pause()
        elif rest := self._sockets.commands.charge(self._stream, throttle.EXTRA_FRAME):
            self._rest(rest)

    def _take(self, data: bytes) -> None:
        if self._stream is None or self._resting:
            self._unsent.append(data)
            self._frames.pause()
        elif self._stream.closed:
            # Its client has not read far enough to be told, as after a log-out.
            self._frames.pause()
        elif rest := self._sockets.commands.from_stream(self._stream, data):
            self._rest(rest)

    def _rest(self, rest: Rest) -> None:
        """A flood has to wait in its own socket."""

        async def wait() -> None:
            await rest()
            self._resting = None
            self._go_on()

        self._frames.pause()
        self._resting = self._resting or asyncio.create_task(wait())

    def _go_on(self) -> None:
        while self._unsent and not self._resting and not self._has_ended:
            self._take(self._unsent.pop(0))
        if not self._resting:
            self._frames.resume()

    def _end(self, error: ApiError) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        self._socket.send(
            WSMsgType.TEXT, json_format.MessageToJson(error.proto, indent=None).encode()
        )
        code = _FIRST_CLOSE_CODE + code_pb2.Code.Value(code_name(error.reason))
        self._socket.send(WSMsgType.CLOSE, code.to_bytes(2) + error.reason.encode())
        asyncio.get_running_loop().call_later(_CLOSE_WITHIN_S, self._socket.disconnect)
        self._serving.cancel()
