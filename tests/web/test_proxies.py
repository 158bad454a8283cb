"""The files in deploy/proxies, in real nginx and HAProxy, in front of two gateways.

Only the second gateway is ever stopped, so that streams on the first can last through every test.
"""

import asyncio
import gc
import json
import queue
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, contextmanager
from itertools import count
from urllib.parse import urlsplit

import grpc
import pytest
import yaml
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus

from cardclash import Client, LimitError, Mode, Retry
from cardclash_bench import Crowd, Load
from cardclash_bench.load import Transport
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_proto.v1.play_pb2_grpc import PlayServiceStub
from tests.ops.tools import get
from tests.web.network import Network
from tests.web.proxies import FILES, Haproxy, Nginx
from tests.web.sockets import Attached, dial
from tests.web.wire import PATIENCE_S, Player, Refused, path_of, until

REPLICAS = {"gateway": 2}
FEES = dict(zip(Transport, (100, 101, 102), strict=True))
SETTINGS = {
    "trusted_proxies": "127.0.0.1",
    "unlimited_addresses": "127.0.0.1",
    "sign_ups_per_hour": 1,
    "fees": ",".join(map(str, FEES.values())),
}
NAMES = ("nginx", "haproxy")
IDLE_STREAMS = 3 * len(NAMES)
# nginx's timeouts are 60 s by default, as are those in our HAProxy file.
LONG_S = 63
# What Envoy's grpc_web filter does to a call on its way in. It leaves our answer alone.
AS_ENVOYS_FILTER = """
    http-request set-header te trailers if METH_POST
    http-request set-header grpc-accept-encoding identity if METH_POST
    http-request set-header content-type application/grpc if METH_POST
"""

each_proxy = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
def proxies(stack, tmp_path_factory):
    def relabelling(text):
        return text.replace("\nbackend web\n", f"\nbackend web{AS_ENVOYS_FILTER}")

    with (
        Nginx(stack, tmp_path_factory.mktemp("nginx")) as nginx,
        Haproxy(stack, tmp_path_factory.mktemp("haproxy")) as haproxy,
        Haproxy(stack, tmp_path_factory.mktemp("relabelling")) as third,
    ):
        yield {
            "nginx": nginx.start(),
            "haproxy": haproxy.start(),
            "relabelling": third.start(relabelling),
        }


@contextmanager
def attached_by_grpc(proxy, player):
    """With no SDK, which would hide a cut by reconnecting."""
    commands = queue.SimpleQueue()
    with grpc.secure_channel(proxy.address, proxy.tls.credentials()) as channel:
        updates = PlayServiceStub(channel).Attach(
            iter(commands.get, None), metadata=list(player.headers.items()), timeout=900
        )
        try:
            next(updates)
            yield commands, updates
        finally:
            commands.put(None)


@pytest.fixture(scope="module", autouse=True)
def idle_streams(stack, proxies):
    with ExitStack() as streams:
        opened = {}
        with stack.held_down("gateway", 2):
            for name in NAMES:
                proxy, player = proxies[name], Player(stack.web)
                opened[name] = (
                    streams.enter_context(attached_by_grpc(proxy, player)),
                    streams.enter_context(Attached(player, proxy.url, ca_file=proxy.tls.ca_file)),
                    streams.enter_context(player.watch(proxy.url, proxy.context)),
                )
        stack.wait_until_ready()
        yield opened, time.time()


def in_its_own_loop(coroutine):
    """Playwright has this thread's."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def open_streams(stack, replica):
    metrics = get(stack.process("gateway", replica).metrics)[1]
    return float(re.search(r"(?m)^cardclash_open_streams (.+)", metrics)[1])


def all_streams(stack):
    return open_streams(stack, 1) + open_streams(stack, 2)


def second_gateway_in(haproxy):
    """What the health check of each backend said last, if it has ever failed."""
    return dict(re.findall(r"Server (\w+)/gateway2 is (UP|DOWN)", haproxy.log.read_text()))


def assert_is_limited(channel, claims):
    sign_up = channel.unary_unary(path_of("Account.SignInAsGuest"))
    with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
        for claim in claims:
            sign_up(b"", metadata=[("x-forwarded-for", claim)], timeout=PATIENCE_S)


def arrive_on_a_socket(visitor):
    """Returns the commands that it sends there."""
    frames, watches = [], []
    visitor.page.on("websocket", lambda ws: ws.on("framesent", lambda data: frames.append(data)))
    visitor.page.on("request", lambda call: call.url.endswith("/Watch") and watches.append(call))
    visitor.arrive()
    # On a slow machine the page may give up on its first socket.
    for _ in range(5):
        until(lambda: visitor.page.wait_for_timeout(1) or frames or watches)
        if not watches:
            break
        watches.clear()
        frames.clear()
        visitor.page.reload()
    return frames


@pytest.mark.parametrize("name", [*NAMES, "relabelling"])
def test_a_page_on_its_socket_plays_a_paid_match_with_one_on_the_fallback(proxies, visit, name):
    host, guest = visitors = visit(proxies[name].url), visit(proxies[name].url)
    sent = arrive_on_a_socket(host)
    guest.context.add_init_script("delete window.WebSocket")
    guest.arrive(at="/join/AAAAAA")
    guest.sees("No table has this code")
    host.press("Host for 100")
    guest.page.goto(urlsplit(host.page.get_by_label("Invitation link").input_value()).path)
    guest.press("Join for 100")
    for clash in count(1):
        if not all(visitor.may_play(clash) for visitor in visitors):
            break
        for visitor in visitors:
            visitor.page.keyboard.press(str(clash % 4 + 1))
            visitor.page.keyboard.press("Enter")

    commands = [AttachRequest.FromString(frame) for frame in sent if isinstance(frame, bytes)]
    assert sum(command.HasField("lock_in") for command in commands) >= clash - 1 >= 5
    balances = {"Victory": "10,100", "Defeat": "9,900", "Draw": "10,000"}
    for visitor in visitors:
        expect(visitor.page.locator(".result")).to_be_visible()
        outcome = visitor.page.get_by_role("heading", level=1).inner_text().capitalize()
        expect(visitor.page.locator(".balance dd")).to_have_text(f"{balances[outcome]} coins")


@pytest.fixture(autouse=True)
def each_stream_ends_when_its_client_closes_it(stack):
    yield
    gc.collect()  # a loop that has ended leaves its half-closed TLS connections to this
    stack.wait_until_ready()
    until(lambda: all_streams(stack) == IDLE_STREAMS)


@each_proxy
def test_a_socket_from_another_sites_page_is_refused(proxies, name):
    proxy = proxies[name]
    with dial(proxy.url, ca_file=proxy.tls.ca_file, origin=proxy.url):
        pass
    with (
        pytest.raises(InvalidStatus, match="403"),
        dial(proxy.url, ca_file=proxy.tls.ca_file, origin="https://127.0.0.1"),
    ):
        pass


@each_proxy
def test_limits_count_a_pages_own_address_whatever_it_claims(proxies, name):
    def sign_up(source, claim):
        headers = {"content-type": "application/json", "x-forwarded-for": f"203.0.113.{claim}"}
        return proxies[name].fetch("POST", path_of("Account.SignInAsGuest"), "{}", headers, source)

    for last in (1, 2):
        # Each gateway allows one.
        answers = [sign_up(f"127.0.{NAMES.index(name) + 1}.{last}", claim) for claim in range(3)]
        assert answers[0].status == 200
        refusal = Refused(json.loads(next(a.body for a in answers if a.status == 429)))
        assert refusal.reason == "RATE_LIMITED" and "google.rpc.RetryInfo" in refusal.details


@each_proxy
def test_limits_count_a_grpc_clients_own_address_and_the_error_keeps_its_details(proxies, name):
    async def sign_up_thrice():
        for _ in range(3):
            retry = Retry(attempt_s=PATIENCE_S)
            async with Client(proxy.ipv6_address, tls=proxy.tls, retry=retry) as client:
                await client.account.sign_in_as_guest()

    proxy = proxies[name]
    with pytest.raises(LimitError) as caught:
        in_its_own_loop(sign_up_thrice())
    assert caught.value.reason == "RATE_LIMITED" and caught.value.retry_after_s > 1000
    with grpc.secure_channel(
        proxy.ipv6_address, proxy.tls.credentials(), [("grpc.default_authority", "127.0.0.1")]
    ) as channel:
        assert_is_limited(channel, [f"192.0.2.{number}" for number in range(3)])


@each_proxy
def test_a_grpc_client_behind_two_proxies_is_counted_by_its_own_address(proxies, name):
    """This test is the first proxy."""
    proxy = proxies[name]
    with grpc.secure_channel(proxy.address, proxy.tls.credentials()) as channel:
        assert_is_limited(channel, [f"198.51.100.{NAMES.index(name)}"] * 3)


def test_nginx_lets_an_attach_carry_more_than_a_megabyte_of_commands(stack, proxies):
    with attached_by_grpc(proxies["nginx"], Player(stack.web)) as (commands, updates):
        for number in range(1, 19):
            commands.put(AttachRequest(id=number, ready={"entropy": bytes(60_000)}))
            assert next(a.id for message in updates for a in message.answers) == number


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["drains", "dies"])
def test_a_gateway_that_goes_away_costs_no_pick(stack, proxies, number):
    async def play():
        async with AsyncExitStack() as exits:
            crowds = []
            # A queue for each, so that no crowd meets another.
            for name, mode in zip(NAMES, (Mode.REVEALED, Mode.BLIND), strict=True):
                for transport, fee in FEES.items():
                    load = Load(2, (mode,), think_s=(0.1, 0.2), fee=fee, transport=transport)
                    crowd = Crowd([proxies[name].address], load, tls=proxies[name].tls)
                    crowds.append(await exits.enter_async_context(crowd))
            for crowd in crowds:
                crowd.start()
            await asyncio.to_thread(until, lambda: all(c.tally.latencies_s for c in crowds))
            assert open_streams(stack, 2) > 0
            with ExitStack() as down:
                await asyncio.to_thread(down.enter_context, stack.held_down("gateway", 2, number))
                await asyncio.gather(*(crowd.stop() for crowd in crowds))
            return [crowd.tally for crowd in crowds]

    until(lambda: "DOWN" not in second_gateway_in(proxies["haproxy"]).values())
    for tally in in_its_own_loop(play()):
        assert tally.completed == tally.ended > 0
        assert (tally.error_messages, tally.picks_lost_to_clock) == ({}, 0)


def test_haproxy_sends_nothing_to_a_gateway_that_fails_its_health_check(stack, proxies):
    proxy = proxies["haproxy"]
    until(lambda: "DOWN" not in second_gateway_in(proxy).values())
    # Its kernel still accepts connections, so only the check can tell.
    with stack.frozen("gateway", 2):
        until(lambda: second_gateway_in(proxy) == {"web": "DOWN", "grpc": "DOWN"})
        assert proxy.serves()


def test_haproxy_drops_a_client_that_has_gone_silent(stack, proxies):
    proxy = proxies["haproxy"]
    with Network(proxy.url) as network, Player(stack.web).watch(network.url, proxy.context):
        assert all_streams(stack) == IDLE_STREAMS + 1
        network.go_silent()
        until(lambda: all_streams(stack) == IDLE_STREAMS)


@each_proxy
def test_idle_streams_outlive_the_default_timeouts(idle_streams, name):
    opened, at_s = idle_streams
    (commands, updates), socket, watch = opened[name]
    end_ms = 1000 * (at_s + LONG_S)
    time.sleep(max(0, end_ms / 1000 - time.time()))
    commands.put(AttachRequest(id=1, ready={}))
    assert next(answer.id for message in updates for answer in message.answers) == 1
    socket.send(id=1, ready={})
    assert socket.answers(1)
    while int(watch.message()["serverTimeMs"]) < end_ms:
        pass


def test_envoys_routes_have_no_timeout_and_each_cluster_has_both_gateways():
    """No Envoy is to be had from its makers, so this only keeps the file from going stale."""
    resources = yaml.safe_load((FILES / "envoy.yaml").read_text())["static_resources"]
    manager = resources["listeners"][0]["filter_chains"][0]["filters"][0]["typed_config"]
    routes = [route["route"] for route in manager["route_config"]["virtual_hosts"][0]["routes"]]
    assert routes == [{"cluster": "grpc", "timeout": "0s"}, {"cluster": "web", "timeout": "0s"}]
    assert manager["use_remote_address"]
    for cluster in resources["clusters"]:
        backend = (FILES / "haproxy.cfg").read_text().split(f"\nbackend {cluster['name']}")[1]
        assert [
            "{address}:{port_value}".format(**each["endpoint"]["address"]["socket_address"])
            for each in cluster["load_assignment"]["endpoints"][0]["lb_endpoints"]
        ] == re.findall(r"server \w+ (\S+)", backend)[:2]
