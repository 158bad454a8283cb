"""A server's CPU for one WebSocket message in and two out, by library.

python -m bench.socket_libraries

600 connections send 400 messages a second between them, which is near a gateway's paced load.
"""

import asyncio
import multiprocessing
import socket
import statistics

import picows
import psutil
import uvicorn
import uvloop
import websockets.asyncio.server

CONNECTIONS, PER_S, SECONDS, ROUNDS = 600, 400, 3, 3
REQUEST, REPLY = bytes(48), bytes(110)


async def with_picows(listener):
    class Twice(picows.WSListener):
        def on_ws_frame(self, transport, frame):
            for _ in range(2):
                transport.send(picows.WSMsgType.BINARY, REPLY)

    await picows.ws_create_server(lambda _: Twice(), sock=listener, use_aiofastnet=False)
    await asyncio.Event().wait()


async def with_websockets(listener):
    async def twice(connection):
        async for _ in connection:
            for _ in range(2):
                await connection.send(REPLY)

    await websockets.asyncio.server.serve(
        twice, sock=listener, compression=None, ping_interval=None
    )
    await asyncio.Event().wait()


async def with_uvicorn(listener):
    async def twice(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        while (await receive())["type"] == "websocket.receive":
            for _ in range(2):
                await send({"type": "websocket.send", "bytes": REPLY})

    options = {"ws": "websockets-sansio", "lifespan": "off", "log_level": "critical"}
    await uvicorn.Server(uvicorn.Config(twice, **options)).serve([listener])


def serve(library, listener):
    uvloop.run(library(listener))


async def cpu_us(port, server):
    url = f"ws://127.0.0.1:{port}/"
    clients = [(await picows.ws_connect(picows.WSListener, url))[0] for _ in range(CONNECTIONS)]
    before_s, messages = sum(server.cpu_times()[:2]), PER_S * SECONDS
    loop = asyncio.get_running_loop()
    began_s = loop.time()
    for number in range(messages):
        await asyncio.sleep(began_s + number / PER_S - loop.time())
        clients[number % CONNECTIONS].send(picows.WSMsgType.BINARY, REQUEST)
    return (sum(server.cpu_times()[:2]) - before_s) / messages * 1e6


def measure(library):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve, args=(library, listener))
        server.start()
        try:
            return uvloop.run(cpu_us(listener.getsockname()[1], psutil.Process(server.pid)))
        finally:
            server.kill()


def main():
    runs = {library: [] for library in (with_picows, with_websockets, with_uvicorn)}
    for _ in range(ROUNDS):
        for library, figures in runs.items():
            figures.append(measure(library))
    for library, figures in runs.items():
        name, median = library.__name__.removeprefix("with_"), statistics.median(figures)
        print(f"{name:<12}{median:.0f} µs ({min(figures):.0f} to {max(figures):.0f})")


if __name__ == "__main__":
    main()
