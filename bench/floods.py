"""What the costliest requests within the limits do to other players' latency.

python -m bench.floods

A stack of its own carries the paced load. A second process sends each kind of request on 16
connections, each with its own account and address, as fast as they are taken. Quiet spells
alternate with the floods. See docs/operators/performance.md.
"""

import argparse
import asyncio
import gc
import json
import multiprocessing
import secrets
import statistics
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

import grpc
import h11
import uvloop
from websockets.asyncio.client import connect

from bench.capacity import THINK_S, crowd_at, troubles_of
from cardclash import Client
from cardclash_bench import Load, Transport
from cardclash_bench.measurement import percentile_ms
from cardclash_proto.v1.decks_pb2 import SaveDeckRequest
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.ids import new_id
from cardclash_stack.launch import throwaway_stack
from tests.web.wire import path_of

CONNECTIONS = 16
SAVE_DECK = "Matchmaking.SaveDeck"
ROW = "{:<44} {:>9} {:>12} {:>14} {:>6}".format


def post(method, body, token=False, kind="json", more=()):
    """`body` is JSON, bytes, a list of chunks, or a function that makes one of those."""

    def request(access_token):
        made = body() if callable(body) else body
        made = json.dumps(made, separators=(",", ":")).encode() if isinstance(made, dict) else made
        headers = [("content-type", f"application/{kind}"), *more]
        headers += [("authorization", f"Bearer {access_token}")] * token
        if isinstance(made, list):
            return "POST", path_of(method), [*headers, ("transfer-encoding", "chunked")], made
        return "POST", path_of(method), [*headers, ("content-length", str(len(made)))], [made]

    return partial(over_http, request)


async def over_http(request, target, token, address, count):
    host, port = target["web"].split(":")
    reader, writer = await asyncio.open_connection(host, port)
    http = h11.Connection(h11.CLIENT)
    try:
        while True:
            method, path, headers, chunks = request(token)
            headers = [("host", host), ("x-forwarded-for", address), *headers]
            events = (
                h11.Request(method=method, target=path, headers=headers),
                *map(h11.Data, chunks),
            )
            writer.write(b"".join(map(http.send, (*events, h11.EndOfMessage()))))
            while not isinstance(event := http.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    http.receive_data(await reader.read(2**18))
            count()
            http.start_next_cycle()
    finally:
        writer.close()


async def over_socket(payload, target, token, address, count, ping=False):
    url = f"ws://{target['web']}{path_of('Play.Attach')}"
    socket = await connect(url, additional_headers={"x-forwarded-for": address}, proxy=None)

    async def read():
        async for _ in socket:
            count()

    await socket.send(token)
    reading = asyncio.create_task(read())
    # An empty masked ping, many to a write, which this library would not send unanswered.
    pings = b"\x89\x80\0\0\0\0" * 1000
    try:
        while True:
            if ping:
                socket.transport.write(pings)
                await socket.drain()
            else:
                await socket.send(payload)
            await asyncio.sleep(0.005)
    finally:
        reading.cancel()
        socket.transport.abort()


async def over_grpc(method, data, target, token, address, count):
    metadata = [("authorization", f"Bearer {token}"), ("x-forwarded-for", address)]
    options = [("grpc.use_local_subchannel_pool", 1)]
    async with grpc.aio.insecure_channel(target["grpc"], options) as channel:
        call = channel.unary_unary(path_of(method))
        while True:
            with suppress(grpc.aio.AioRpcError):
                await call(data, metadata=metadata)
            count()


def stranger():
    return {"username": secrets.token_hex(6), "password": "correct horse"}


EMPTY_CARDS = {"cards": [{}] * 20_000}
PACKED_CARDS = SaveDeckRequest(cards=[{}] * 32_000).SerializeToString()
NOT_MINE = AttachRequest(highlight={"match_id": new_id(), "clash": 1, "slot": 0})
FLOODS = {
    "60 kB of empty cards, no token": post(SAVE_DECK, EMPTY_CARDS),
    "60 kB of empty cards": post(SAVE_DECK, EMPTY_CARDS, token=True),
    "JSON with the most values allowed": post(SAVE_DECK, {"cards": [{}] * 495}, token=True),
    "64 kB of empty cards, binary": post(SAVE_DECK, PACKED_CARDS, token=True, kind="proto"),
    "8 kB deck list of unknown names": post(
        SAVE_DECK,
        lambda: {"name": "x", "list": "\n".join(f"3 {secrets.token_hex(9)}" for _ in range(380))},
        token=True,
    ),
    "All the cards, as JSON": post("Matchmaking.ListCards", {"pageSize": 100}, token=True),
    "The leaderboard": post("History.GetLeaderboard", {"pageSize": 100}, token=True),
    "Wrong refresh tokens": post("Account.Refresh", {"refreshToken": "x" * 43}),
    "Wrong passwords": post("Account.LogIn", stranger),
    "The most headers and chunks allowed": post(
        "Account.GetServerConfig", [b" "] * 97 + [b"{}"], more=[(f"x-{n}", "x") for n in range(90)]
    ),
    "The client's script, unzipped": partial(over_http, lambda _: ("GET", "/app.js", [], [])),
    "Socket: commands for another's match": partial(over_socket, NOT_MINE.SerializeToString()),
    "Socket: 64 kB commands": partial(over_socket, b"\x1a\x00" * 32_000),
    "Socket: pings": partial(over_socket, b"", ping=True),
    "gRPC: the balance": partial(over_grpc, "Wallet.GetBalance", b""),
}


def flood(name, target, tokens, seconds):
    """In a process of its own. Returns how many answers came."""
    answers = []

    async def send():
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
                for number, token in enumerate(tokens):
                    address = f"203.0.113.{number + 1}"
                    group.create_task(
                        FLOODS[name](target, token, address, lambda: answers.append(1))
                    )

    uvloop.run(send())
    return len(answers)


async def new_token(address):
    async with Client(address) as client:
        await client.account.sign_in_as_guest()
        return client.account.session.access_token


async def run(stack, sender, options):
    status = stack.status()
    target = {"grpc": status.grpc, "web": status.web.partition("://")[2]}
    tokens = [await new_token(status.grpc) for _ in range(CONNECTIONS)]
    names = [name for name in FLOODS if options.only.lower() in name.lower()]
    await asyncio.wrap_future(sender.submit(flood, names[0], target, [], 0))  # its imports
    load = Load(options.matches, think_s=THINK_S, transport=Transport.WEBSOCKET)
    async with crowd_at(stack, load) as crowd:
        gc.disable()  # its pauses would show as the server's latency
        latencies_s = crowd.tally.latencies_s

        async def p99_ms_during(work):
            seen = len(latencies_s)
            result = await work
            return percentile_ms(sorted(latencies_s[seen:]), 0.99), result

        crowd.start(stagger_s=(ramp_s := load.match_length_s(0)))
        await asyncio.sleep(ramp_s)
        rows = []
        for name in names:
            quiet_ms, _ = await p99_ms_during(asyncio.sleep(options.seconds))
            sent = sender.submit(flood, name, target, tokens, options.seconds)
            rows.append((name, quiet_ms, *await p99_ms_during(asyncio.wrap_future(sent))))
        await crowd.stop()
    usual_ms = statistics.median(quiet_ms for _, quiet_ms, _, _ in rows)
    print(ROW("", "answers/s", "p99 before", "p99 during", "ratio"))
    for name, quiet_ms, flooded_ms, answers in rows:
        ratio = f"{flooded_ms / usual_ms:.2f}"
        print(ROW(name, round(answers / options.seconds), quiet_ms, flooded_ms, ratio))
    print(f"The ratio is to the quiet spells' median, {usual_ms} ms. {troubles_of(crowd.tally)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--matches", type=int, default=500, help="at once")
    parser.add_argument("--seconds", type=float, default=6, help="of each flood and quiet spell")
    parser.add_argument("--only", default="", help="the floods whose names hold this text")
    options = parser.parse_args()
    with (
        throwaway_stack(settings={"reveal_pause_s": 0, "trusted_proxies": "127.0.0.1"}) as stack,
        # gRPC does not survive a fork.
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sender,
    ):
        uvloop.run(run(stack, sender, options))


if __name__ == "__main__":
    main()
