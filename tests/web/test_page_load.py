"""The real page's calls, and those that `cardclash bench` makes in its name.

Each arrives, plays a paid match against the house, and loses its connections in the middle of it.
"""

import asyncio
import io
import tarfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from cardclash import Mode
from cardclash_bench import Load, Tally, Transport
from cardclash_bench.page.player import PagePlayer
from cardclash_bench.player import Shared
from cardclash_bench.pool import Pool
from cardclash_proto.v1.play_pb2 import AttachRequest
from tests.release.releases import RELEASES
from tests.support.players import eventually
from tests.web.network import Network
from tests.web.wire import until

SETTINGS = {"batch_interval_s": 0.02, "house_wait_s": 0.1}
CUT_AT_CLASH = 3
NEVER_S = 600
# What a page does after a long wait would otherwise be counted only on a slow machine.
NO_LONG_TIMERS = f"""
    const later = setTimeout;
    window.setTimeout = (act, ms) => later(act, ms > 2000 ? {NEVER_S * 1000} : ms);
"""


class Recorded:
    def __init__(self, page):
        self.calls, self._page, self._unanswered = Counter(), page, set()
        page.on("request", self._on_request)
        page.on("websocket", self._on_socket)
        page.on("response", lambda response: self._unanswered.discard(response.request))
        page.on("requestfailed", lambda request: self._unanswered.discard(request))
        page.route("**/GetSettlement", lambda route: route.abort())

    def _on_request(self, request):
        if "/cardclash.v1." in request.url and "GetSettlement" not in request.url:
            self.calls[request.url.rpartition("/")[2]] += 1
            self._unanswered.add(request)

    def _on_socket(self, socket):
        self.calls["Attach"] += 1
        socket.on("framesent", self._on_frame)

    def _on_frame(self, payload):
        if isinstance(payload, bytes):
            kind = AttachRequest.FromString(payload).WhichOneof("command")
            self.calls[f"Attach {kind.title().replace('_', '')}"] += 1

    def wait(self, condition=lambda: True):
        until(lambda: self._page.evaluate("true") and condition() and not self._unanswered)


def serve_the_first_releases_page(page):
    folder = "services/gateway/cardclash_gateway/web/static"
    with tarfile.open(fileobj=io.BytesIO(RELEASES[0].archive(folder))) as archive:
        script = archive.extractfile("app.js").read()
    page.route(
        "**/app.js", lambda route: route.fulfill(body=script, content_type="text/javascript")
    )


def by_clash(calls, clashes):
    """A match can go to sudden death."""
    return {
        name: made / clashes if name.endswith(("Highlight", "LockIn")) else made
        for name, made in calls.items()
    }


async def imitate(network, load):
    shared = Shared(Tally(), None, verify=False, fee=100)
    player = PagePlayer([urlsplit(network.url).netloc], None, load, Mode.REVEALED, shared)
    tab, take_turn = player.tab, player._take_turn
    tab._habits.settlement_s = lambda _: NEVER_S
    if not load.old_page:
        tab._habits.catch_up_s = lambda: NEVER_S

    async def nothing_is_under_way(but=1):
        async def is_so():
            return len(tab._tasks) <= but

        await eventually(is_so)

    async def cut_and_take_turn(match, turn, table):
        if turn == CUT_AT_CLASH:
            await nothing_is_under_way()
            network.close_connections()
            await tab.until(lambda: not tab.is_connected)
            await tab.until(lambda: tab.is_connected)
        return await take_turn(match, turn, table)

    player._take_turn = cut_and_take_turn
    await player.sign_up()
    await nothing_is_under_way()
    await player.run(Pool(Mode.REVEALED, 1, shared.members))
    await nothing_is_under_way(but=2)
    await player.close()
    assert (shared.tally.completed, shared.tally.errors) == (1, 0)
    return by_clash(shared.tally.page_calls, max(tab.turn_ended_at_s))


@pytest.mark.parametrize("page", ["websocket", "connect", "old"])
def test_the_bench_makes_the_calls_that_the_page_makes(visit, stack, in_thread, page):
    transport = Transport.WEBSOCKET if page == "websocket" else Transport.CONNECT
    with Network(stack.web) as network:
        imitated = in_thread(imitate(network, Load(1, transport=transport, old_page=page == "old")))
        network.carries_websockets = page != "connect"
        # It finds out once that they are blocked.
        imitated |= {"Attach": 1} if page == "connect" else {}

        visitor = visit(network.url)
        visitor.network_may_fail = True
        if page == "old":
            serve_the_first_releases_page(visitor.page)
        visitor.page.add_init_script(NO_LONG_TIMERS)
        real = Recorded(visitor.page)
        visitor.arrive()
        real.wait(lambda: real.calls["GetProgress"])
        visitor.press("Quick match")
        for clash in count(1):
            if not visitor.may_play(clash):
                break
            if clash == CUT_AT_CLASH:
                real.wait()
                streams = real.calls["Attach"] + real.calls["Watch"]
                network.close_connections()
                real.wait(lambda n=streams: real.calls["Attach"] + real.calls["Watch"] > n)
                expect(visitor.page.get_by_text("Connection lost")).to_have_count(0)
            visitor.touch(visitor.hand.first)
            visitor.press("LOCK IN CARD")

        # The page has worked these out for itself.
        own = visitor.api()
        balance = int(until(lambda: settled_balance(own)))
        progress = own.call("History.GetProgress")["progress"]
        expect(visitor.page.locator(".balance dd")).to_have_text(f"{balance:,} coins")
        visitor.follow("Continue")
        visitor.has_coins(balance)
        figures = [str(progress.get(name, 0)) for name in ("xp", "wins", "losses", "draws")]
        expect(visitor.page.locator(".figures dd")).to_have_text(figures)
        real.wait()
        assert by_clash(real.calls, clash - 1) == imitated
        visitor.context.close()
    if page == "websocket":
        assert [imitated[name] for name in ("GetBalance", "GetProgress")] == [1, 1]


def settled_balance(player):
    held = player.call("Wallet.GetBalance")
    return "inPots" not in held and held["balance"]


@pytest.fixture
def in_thread():
    """Playwright has this thread's event loop."""

    def run(coroutine):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, coroutine).result()

    return run
