"""Sends made-up requests to every call, from players who are in the middle of things."""

import asyncio
import random
from collections import Counter, defaultdict

import grpc

from cardclash_gateway import api
from cardclash_proto.v1 import play_pb2
from cardclash_runtime.errors import reason_name
from tests.security.requests import Requests
from tests.support.operator import operator_of
from tests.support.players import METHODS, WAIT_S, Crowd, Feed, Refused, form, path_of

FEE = 100
# The made-up requests never queue for this fee, so none of them takes a seat that is being set.
_SCENE_FEE = 500
# These end what the other calls need, so they come last.
_ENDINGS = ("CancelQueue", "CancelLobby", "Leave", "SetPaused", "SetSuspended", "ErasePlayer")
_ENDINGS += ("SetFees",)
# Each of these costs a tenth of a second of CPU.
_HASHING = ("Register", "LogIn")
_ODD_HEADERS = [
    *(("authorization", value) for value in ("", "Bearer", "Bearer a.b.c", "Bearer " + "x" * 3000)),
    # Tokens whose headers are {"kid":[]} and [].
    *(("authorization", f"Bearer {header}.e30.AA") for header in ("eyJraWQiOltdfQ", "W10")),
    *(("x-forwarded-for", value) for value in (",,", "::%", "9" * 900)),
    ("x-request-id", '"%s' * 300),
]


class Fuzzer:
    def __init__(self, stack, seed, pause_s=0):
        self._stack = stack
        self._random = random.Random(seed)
        self._pause_s = pause_s
        self.outcomes = defaultdict(Counter)
        self.failures = []

    async def round(self, calls_each):
        """New players, and then that many requests to each call."""
        self._requests = Requests(self._random, FEE)
        async with Crowd(self._stack) as crowd:
            operator = operator_of(crowd)
            players = await self._set_scene(crowd)
            early = [
                name
                for name in METHODS.keys() - {*_ENDINGS, "LogOut"}
                for _ in range(calls_each // 5 if name in _HASHING else calls_each)
            ]
            early.sort()
            self._random.shuffle(early)
            for name in [*early, *(n for n in (*_ENDINGS, "LogOut") for _ in range(calls_each))]:
                method = METHODS[name]
                is_staff = method.containing_service in api.GUARDED and self._random.random() < 0.9
                await self._call(method, operator if is_staff else self._random.choice(players))
                await asyncio.sleep(self._pause_s)
            for scope in (await operator.GetPauses()).pauses:
                await operator.SetPaused(scope=scope, paused=False)
            await operator.SetFees(use_setting=True)

    async def _set_scene(self, crowd):
        finished = await crowd.quick_match(_SCENE_FEE)
        await asyncio.gather(*(player.play_out() for player in finished))
        decks = await finished[0].ListDecks()
        deck = {"deck_id": decks.decks[0].id}
        playing = await crowd.quick_match(_SCENE_FEE)
        playing += await crowd.quick_match(_SCENE_FEE, "1v1", **deck)
        host, guest, queued, idle = await crowd.guests(4)
        lobby = (await host.CreateLobby(format=form(FEE, "2v2"), **deck)).lobby
        await guest.JoinLobby(code=lobby.code, fee=FEE, **deck)
        await host.AddFriend(player_id=idle.id)
        await idle.AddFriend(player_id=host.id)
        players = [*finished, *playing, host, guest, queued, idle]
        for message in (
            lobby,
            await queued.JoinQueue(format=form(FEE, "2v2"), **deck),
            await idle.ListCards(),
            decks,
            *(player.session for player in players),
            *(player.feed.match for player in players),
        ):
            self._requests.learn(message)
        return players

    def _request(self, method, player):
        own = {"StartPractice": {"fee": None}, "Rematch": {"fee": _SCENE_FEE}}.get(method.name, {})
        if player.feeds and player.match_id:
            turn = player.feed.state.turn
            own |= {"match_id": player.match_id, "clash": turn, "turn": turn}
        return self._requests.bytes_for(method, **own)

    async def _call(self, method, player):
        data, metadata = self._request(method, player), dict(player.metadata)
        if self._random.random() < 0.05:
            metadata.update([self._random.choice(_ODD_HEADERS)])
        options = {"metadata": list(metadata.items()), "timeout": WAIT_S}
        try:
            if method.server_streaming and method.containing_service is not api.PLAY:
                call = player.channel.unary_stream(path_of(method))(data, **options)
                await call.read()
                call.cancel()
                result = "OK"
            elif method.server_streaming:
                result = await self._stream(method, player, data, options)
            else:
                answer = await player.channel.unary_unary(path_of(method))(data, **options)
                self._requests.learn(api.response_class(method).FromString(answer))
                result = "OK"
        except grpc.aio.AioRpcError as error:
            result = _result(Refused(error))
        except Refused as error:
            result = _result(error)
        self.outcomes[method.name][result] += 1
        if result in ("UNKNOWN", "INTERNAL", "DEADLINE_EXCEEDED", "UNSPECIFIED"):
            self.failures.append(f"{method.name} gave {result} for {data[:300]!r}")

    async def _stream(self, method, player, data, options):
        path, read = path_of(method), play_pb2.Updates.FromString
        if method.client_streaming:
            call = player.channel.stream_stream(path, None, read)(**options)
        else:
            call = player.channel.unary_stream(path, None, read)(data, **options)
        feed = Feed(call)
        try:
            # Not sooner: if a write meets the server's refusal, grpc.aio hides that as INTERNAL.
            await feed.until(lambda: feed.updates)
            if method.client_streaming:
                await call.write(data)
                await call.done_writing()
                await feed.until(lambda: feed.answers)
        finally:
            await feed.close()
        errors = [answer.error for answer in feed.answers.values() if answer.HasField("error")]
        return reason_name(errors[0].reason) if errors else "OK"


def _result(error):
    return error.reason or error.code.name
