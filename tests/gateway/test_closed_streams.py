import weakref
from unittest.mock import Mock

import pytest

from cardclash_gateway.play.streams import Stream
from cardclash_gateway.spectators.viewers import Viewer
from cardclash_runtime.errors import UnavailableError


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize(
    "opened",
    [lambda: Stream(Mock(), 10, print), lambda: Viewer(Mock(), Mock(viewers=set()))],
    ids=["player", "spectator"],
)
async def test_a_stream_that_the_server_closed_is_freed_without_waiting_for_the_collector(opened):
    stream = opened()
    stream.close(UnavailableError("this gateway is stopping", retry_after_s=2))
    with pytest.raises(UnavailableError, match="this gateway is stopping") as raised:
        await stream.next()
    assert (raised.value.reason, raised.value.proto.retry_after_ms) == ("UNAVAILABLE", 2000)

    alive = weakref.ref(stream)
    del stream, raised
    assert alive() is None
