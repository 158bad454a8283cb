"""Players on plain gRPC. Only their set-up retries, so tests see just what the server does."""

import asyncio
import time
import uuid
from contextlib import contextmanager, suppress

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2

from cardclash_gateway import api
from cardclash_proto.v1 import common_pb2, match_pb2, play_pb2

WAIT_S = 60
# Services wait this long or more for each other, whatever the settings.
STALL_S = 1
METHODS = {method.name: method for service in api.SERVICES for method in service.methods}
GAMES = {
    "revealed": (common_pb2.GAME_CARD_CLASH, common_pb2.MODE_REVEALED),
    "blind": (common_pb2.GAME_CARD_CLASH, common_pb2.MODE_BLIND),
    "1v1": (common_pb2.GAME_CLASH_CARDZ, common_pb2.MODE_ONE_VS_ONE),
    "2v2": (common_pb2.GAME_CLASH_CARDZ, common_pb2.MODE_TWO_VS_TWO),
}


def form(fee=None, mode="revealed"):
    game, mode = GAMES[mode]
    return common_pb2.Format(game=game, mode=mode, fee=fee)


class Refused(Exception):
    def __init__(self, error):
        self.code, self.reason, self.retry_after_ms = error.code(), None, None
        self.message = error.details()
        for key, value in error.trailing_metadata() or ():
            for detail in status_pb2.Status.FromString(value).details if "status" in key else ():
                if detail.Unpack(info := error_details_pb2.ErrorInfo()):
                    self.reason = info.reason
                elif detail.Unpack(retry := error_details_pb2.RetryInfo()):
                    self.retry_after_ms = retry.retry_delay.ToMilliseconds()
        super().__init__(f"{self.code.name} {self.reason}: {self.message}")


@contextmanager
def refused(reason):
    with pytest.raises(Refused) as caught:
        yield caught
    assert caught.value.reason == reason, str(caught.value)


async def outcome(call):
    """ "OK", or the reason why not."""
    try:
        await call
    except Refused as error:
        return error.reason
    return "OK"


async def eventually(probe):
    """The first true value of `await probe()`."""
    async with asyncio.timeout(WAIT_S):
        while not (value := await probe()):
            await asyncio.sleep(0.05)
    return value


async def despite_stalls(call, **fields):
    """For setting up. It asks again if a stall of the machine has run out a service's patience."""
    for _ in range(3):
        began_s = time.monotonic()
        try:
            return await call(**fields)
        except Refused as error:
            if error.reason != "UNAVAILABLE" or time.monotonic() - began_s < STALL_S:
                raise
    return await call(**fields)


def path_of(method):
    return f"/{method.containing_service.full_name}/{method.name}"


class Feed:
    """One stream, read in the background. `match` is the latest match, with all of its turns."""

    def __init__(self, call):
        self.call = call
        self.messages, self.updates, self.answers = [], [], {}
        self.match = match_pb2.Match()
        self.error = None
        self._changed = asyncio.Event()
        self._reader = asyncio.create_task(self._read())

    @property
    def state(self):
        return self.match.state

    @property
    def snapshot(self):
        return self.updates[0].snapshot

    def all(self, kind):
        return [getattr(update, kind) for update in self.updates if update.HasField(kind)]

    async def _read(self):
        try:
            async for message in self.call:
                self.messages.append(message)
                self.answers |= {answer.id: answer for answer in message.answers}
                for update in message.updates:
                    self.updates.append(update)
                    self._follow(update)
                self._changed.set()
        except grpc.aio.AioRpcError as error:
            self.error = Refused(error)
            self._changed.set()

    def _follow(self, update):
        if update.HasField("match") or update.snapshot.HasField("match"):
            self.match.CopyFrom(update.match if update.HasField("match") else update.snapshot.match)
        elif update.HasField("match_state"):
            merged = match_pb2.MatchState()
            for view, past in (("card_clash", "clashes"), ("clash_cardz", "turns")):
                if update.match_state.HasField(view):
                    getattr(getattr(merged, view), past).extend(
                        getattr(getattr(self.state, view), past)
                    )
            merged.MergeFrom(update.match_state)
            self.state.CopyFrom(merged)

    async def until(self, probe):
        async with asyncio.timeout(WAIT_S):
            while not (value := probe()):
                if self.error:
                    raise self.error
                self._changed.clear()
                await self._changed.wait()
        return value

    async def next(self, kind, where=lambda _: True):
        """The first update of this kind, so far or still to come, that passes `where`."""
        return (await self.until(lambda: [u for u in self.all(kind) if where(u)]))[0]

    async def closed(self):
        return await self.until(lambda: self.error)

    async def ending(self):
        await self.until(lambda: self.state.HasField("ending"))
        return self.state.ending

    async def settlement(self):
        return await self.next("settlement", lambda s: s.match_id == self.match.id)

    async def turn(self, number):
        await self.until(lambda: self.state.turn >= number or self.state.HasField("ending"))

    async def send(self, **command):
        """A command on Attach, and its Answer."""
        number = uuid.uuid4().int >> 64
        await self.call.write(play_pb2.AttachRequest(id=number, **command))
        await self.until(lambda: number in self.answers)
        return self.answers[number]

    async def close(self):
        self.call.cancel()
        with suppress(asyncio.CancelledError):
            await self._reader


class Player:
    """`await player.JoinQueue(format=...)` calls that RPC, and raises Refused."""

    def __init__(self, address, session=None, headers=()):
        self.channel = grpc.aio.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        self.session = session
        self.headers = list(headers)
        self.feeds = []

    @property
    def id(self):
        return self.session.profile.player.id

    @property
    def feed(self):
        return self.feeds[-1]

    @property
    def match_id(self):
        return self.feed.match.id

    @property
    def metadata(self):
        token = [("authorization", f"Bearer {self.session.access_token}")] if self.session else []
        return token + self.headers

    def __getattr__(self, name):
        if name not in METHODS:
            raise AttributeError(name)
        method = METHODS[name]

        async def call(**fields):
            data = api.request_class(method)(**fields).SerializeToString()
            return api.response_class(method).FromString(await self.send_bytes(method, data))

        return call

    async def send_bytes(self, method, data):
        try:
            call = self.channel.unary_unary(path_of(method))
            return await call(data, metadata=self.metadata, timeout=WAIT_S)
        except grpc.aio.AioRpcError as error:
            raise Refused(error) from None

    def open(self, attach=False):
        """A stream that nothing reads yet."""
        codecs = lambda m: m.SerializeToString(), play_pb2.Updates.FromString
        if attach:
            return self.channel.stream_stream(path_of(METHODS["Attach"]), *codecs)(
                metadata=self.metadata
            )
        watch = self.channel.unary_stream(path_of(METHODS["Watch"]), *codecs)
        return watch(play_pb2.WatchRequest(), metadata=self.metadata)

    async def watch(self, attach=False):
        feed = Feed(self.open(attach))
        self.feeds.append(feed)
        await feed.until(lambda: feed.updates)
        return feed

    async def balance(self):
        return (await self.GetBalance()).balance

    async def wait_for_wallet(self):
        """Sign-up has left it to a sweep. A test may also be keeping the wallet away."""
        with suppress(TimeoutError):
            async with asyncio.timeout(10 * STALL_S):
                while await outcome(self.GetBalance()) == "UNAVAILABLE":
                    await asyncio.sleep(0.2)

    async def record(self):
        progress = (await self.GetProgress()).progress
        return progress.xp, progress.wins, progress.losses, progress.draws

    async def new_match(self):
        """Wait for a match that has not ended."""
        await self.feed.until(lambda: self.match_id and not self.feed.state.HasField("ending"))

    async def move(self, slot=None, boost=False):
        state = self.feed.state
        if state.HasField("clash_cardz"):
            return await self.Flip(match_id=self.match_id, turn=state.turn)
        if slot is None:
            slot = next(n for n, card in enumerate(state.card_clash.hand) if card)
        return await self.LockIn(match_id=self.match_id, clash=state.turn, slot=slot, boost=boost)

    async def play_out(self):
        while not self.feed.state.HasField("ending"):
            turn = self.feed.state.turn
            await self.move()
            await self.feed.turn(turn + 1)
        return self.feed.state.ending.seats[self.feed.match.seat]

    async def close(self):
        for feed in self.feeds:
            await feed.close()
        await self.channel.close()


async def deal(*players):
    """Wait for their match and its first turn. Returns them in seat order."""
    for player in players:
        await player.new_match()
        await player.Ready(match_id=player.match_id)
    for player in players:
        await player.feed.turn(1)
    return sorted(players, key=lambda player: player.feed.match.seat)


async def play_turn(*players):
    turn = players[0].feed.state.turn
    await asyncio.gather(*(player.move() for player in players))
    for player in players:
        await player.feed.turn(turn + 1)


class Crowd:
    """Makes players on a stack, and closes them all at the end of an `async with`."""

    def __init__(self, stack):
        self.stack = stack
        self._players = []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for player in self._players:
            await player.close()

    def device(self, session=None, gateway=1, headers=()):
        self._players.append(Player(self.stack.process("gateway", gateway).grpc, session, headers))
        return self._players[-1]

    async def guest(self, name="", *, gateway=1, watch=True, headers=()):
        player = self.device(gateway=gateway, headers=headers)
        began_s = time.monotonic()
        player.session = (await player.SignInAsGuest(name=name)).session
        if time.monotonic() - began_s >= STALL_S:
            await player.wait_for_wallet()
        if watch:
            await despite_stalls(player.watch)
        return player

    async def guests(self, count):
        """On alternate gateways, if there are several."""
        gateways = len(self.stack.processes("gateway"))
        return [await self.guest(gateway=1 + n % gateways) for n in range(count)]

    async def quick_match(self, fee, mode="revealed", players=None, **join):
        players = players or await self.guests(4 if mode == "2v2" else 2)
        join["format"] = form(fee, mode)
        await asyncio.gather(
            *(despite_stalls(p.JoinQueue, request_id=str(uuid.uuid4()), **join) for p in players)
        )
        return await deal(*players)
