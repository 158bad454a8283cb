import asyncio
import weakref
from contextlib import asynccontextmanager, suppress
from unittest.mock import AsyncMock, Mock

import pytest

from cardclash_gateway.play.streams import Stream
from cardclash_gateway.transport.dispatcher import Peer
from cardclash_gateway.transport.http.websocket import WebSockets, _Attachment
from cardclash_runtime.errors import UnavailableError


async def turns(count=20):
    for _ in range(count):
        await asyncio.sleep(0)


async def attached(streams, opening=None):
    """It has just been given its token. `streams` holds its stream while that is open."""

    @asynccontextmanager
    async def open_stream(peer, method):
        if opening:
            await opening()
        streams.append(Stream(Mock(), 10, print))
        try:
            yield streams[0]
        finally:
            streams.clear()

    dispatcher = Mock(take_turn=AsyncMock(), open_stream=open_stream)
    frames = Mock(when_writable=lambda write: write())
    attachment = _Attachment(WebSockets(dispatcher, Mock(), 100), frames, Peer("", "", {}))
    attachment.on_ws_connected(Mock())
    await turns()
    attachment._token.set_result(b"token")
    return attachment


@pytest.mark.parametrize("after_turns", range(4))
async def test_a_client_that_leaves_just_after_its_token_keeps_no_stream(after_turns):
    attachment = await attached(streams := [])
    await turns(after_turns)
    attachment.on_ws_disconnected(Mock())
    await turns()
    assert streams == []


@pytest.mark.parametrize("is_refused", [False, True])
async def test_a_socket_that_closes_while_its_stream_opens_needs_no_cancellation(is_refused):
    async def deaf_opening():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        if is_refused:
            raise UnavailableError("the match service is not answering")

    attachment = await attached(streams := [], deaf_opening)
    await turns()
    serving = attachment._serving
    attachment.on_ws_disconnected(Mock())
    await turns()
    assert streams == []
    assert serving.result() is None


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize("closer", ["client", "server"])
async def test_a_closed_socket_is_freed_without_waiting_for_the_collector(closer):
    attachment = await attached(streams := [])
    await turns()
    alive = [weakref.ref(attachment), weakref.ref(streams[0])]
    if closer == "server":
        streams[0].close(UnavailableError("this gateway is stopping"))
        await turns()
    attachment.on_ws_disconnected(Mock())
    del attachment
    await turns()
    assert [ref() for ref in alive] == [None, None]
