"""Attach over a WebSocket."""

import asyncio
from collections.abc import Callable

import picows
from google.protobuf import json_format

from cardclash import CardClashError
from cardclash.errors import from_reason, unreachable
from cardclash_bench.page.http import BROWSER_HEADERS, Site
from cardclash_proto.v1.errors_pb2 import Error
from cardclash_proto.v1.play_pb2 import AttachRequest, Updates

_PATH = "/cardclash.v1.PlayService/Attach"

Outcome = CardClashError | None


class Socket(picows.WSListener):
    def __init__(self, site: Site, take: Callable[[Updates], None], is_open: asyncio.Event) -> None:
        """`is_open` is set while it takes commands."""
        self._is_open = is_open
        self._site = site
        self._take = take
        self._cause: CardClashError = unreachable(site.address, "the socket closed")
        self._unanswered: dict[int, asyncio.Future[Outcome]] = {}
        self._last_id = 0

    async def run(self, token: str) -> None:
        """Raises why it ended."""
        site = self._site
        try:
            self._transport, _ = await picows.ws_connect(
                lambda: self,
                site.origin.replace("http", "ws", 1) + _PATH,
                ssl_context=site.tls,
                extra_headers=BROWSER_HEADERS | {"Origin": site.origin},
                websocket_handshake_timeout=None,
                read_buffer_init_size=2048,
            )
        except (OSError, picows.WSError) as error:
            raise unreachable(site.address, str(error)) from None
        try:
            self._transport.send(picows.WSMsgType.TEXT, token.encode())
            await self._transport.wait_disconnected()
        finally:
            self._is_open.clear()
            self._transport.disconnect(graceful=False)
            for answer in self._unanswered.values():
                _settle(answer, unreachable(site.address, "a command went unanswered"))
        raise self._cause

    def send(self, request: AttachRequest) -> asyncio.Future[Outcome]:
        request.id = self._last_id = self._last_id + 1
        self._transport.send(picows.WSMsgType.BINARY, request.SerializeToString())
        answer = self._unanswered[request.id] = asyncio.get_running_loop().create_future()
        return answer

    def on_ws_frame(self, transport: picows.WSTransport, frame: picows.WSFrame) -> None:
        if frame.msg_type == picows.WSMsgType.BINARY:
            message = Updates.FromString(frame.get_payload_as_bytes())
            self._is_open.set()
            self._take(message)
            for answer in message.answers:
                outcome = _refusal(answer.error) if answer.HasField("error") else None
                _settle(self._unanswered.pop(answer.id), outcome)
        elif frame.msg_type == picows.WSMsgType.TEXT:
            self._cause = _refusal(json_format.Parse(frame.get_payload_as_utf8_text(), Error()))
            transport.disconnect()


def _refusal(error: Error) -> CardClashError:
    return from_reason(error.reason, error.message, error.retry_after_ms / 1000)


def _settle(answer: asyncio.Future[Outcome], outcome: Outcome) -> None:
    if not answer.done():
        answer.set_result(outcome)
