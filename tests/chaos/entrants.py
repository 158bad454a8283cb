"""One process of players who play one tournament after another. It is run as `crowd` is."""

import asyncio
import os
import pickle
import random
import sys
from pathlib import Path

import uvloop

from cardclash import CardClashError, Client, Mode, Retry, Seals
from cardclash_audit.connection import Access, Admin
from cardclash_bench import Record
from cardclash_bench.crowd import _all, _allow_open_files
from cardclash_bench.games import GAMES
from cardclash_bench.tally import AcknowledgedMove, SeenEnding, Tally
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.common_pb2 import Format
from cardclash_proto.v1.tournaments_pb2_grpc import TournamentServiceStub
from cardclash_runtime.ids import new_id, now_ms
from tests.chaos.crowd import PATIENCE_S, keep_reporting

_MODE = Mode.REVEALED
# Slow enough for most faults to find a match in progress.
_THINK_S = (1, 2.5)
_LOOK_AGAIN_S = 0.3
_FINISH_WITHIN_S = 600
_AT_ONCE = 16
_ONE_IN_SO_MANY_WITHDRAWS = 4
_ENDED = (api.TOURNAMENT_STATE_FINISHED, api.TOURNAMENT_STATE_CALLED_OFF)


class Entrants:
    def __init__(self, gateways, count, admin_key):
        retry = Retry(within_s=PATIENCE_S)
        self.record, self.tally = Record(), Tally()
        self.is_last = False
        self._admin = Admin(Client(gateways, retry=retry, access_token=admin_key))
        self._players = [
            Client(random.sample(gateways, len(gateways)), retry=retry, seals=Seals(wait_s=0))
            for _ in range(count)
        ]

    async def sign_up(self):
        async def sign_up(player):
            await player.account.sign_in_as_guest()
            await player.connect()
            while not await player.wallet.balance():
                await asyncio.sleep(_LOOK_AGAIN_S)

        await _each(sign_up, self._players)

    async def play(self):
        async with asyncio.TaskGroup() as tasks:
            playing = [tasks.create_task(self._play_whatever_comes(p)) for p in self._players]
            await self._hold_tournament()
            while not self.is_last:
                await self._hold_tournament()
            for task in playing:
                task.cancel()

    async def _hold_tournament(self):
        terms = api.TournamentTerms(
            name="Chaos",
            format=Format(game=_MODE.game, mode=_MODE, fee=7),
            size=len(self._players),
            split=(45, 25, 20, 10),
            house_coins=101,
        )
        schedule = api.ScheduleTournamentRequest(
            request_id=new_id(), terms=terms, starts_at_ms=now_ms() + 3_600_000
        )
        cup = (await self._admin.call(lambda stub: stub.ScheduleTournament, schedule)).tournament

        async def enter(player):
            request = api.EnterTournamentRequest(tournament_id=cup.id, entropy=os.urandom(16))
            await player.call(TournamentServiceStub, lambda stub: stub.EnterTournament, request)

        async def enter_and_withdraw(player):
            await enter(player)
            request = api.WithdrawFromTournamentRequest(tournament_id=cup.id)
            await player.call(TournamentServiceStub, lambda s: s.WithdrawFromTournament, request)

        await _each(enter_and_withdraw, self._players[::_ONE_IN_SO_MANY_WITHDRAWS])
        await _each(enter, self._players)
        review = api.ReviewTournamentRequest(tournament_id=cup.id)
        while cup.state not in _ENDED or not cup.settled:
            await asyncio.sleep(1)
            cup = (await self._admin.call(lambda stub: stub.ReviewTournament, review)).tournament

    async def _play_whatever_comes(self, player):
        while True:
            if not (match := player.match):
                await asyncio.sleep(_LOOK_AGAIN_S)
                continue
            async for turn in match.turns():
                await asyncio.sleep(0 if self.is_last else random.uniform(*_THINK_S))
                move, acknowledged = await GAMES[_MODE.game].move(turn)
                if acknowledged:
                    self.record.moves.append(
                        AcknowledgedMove(match.id, match.seat, turn.number, move)
                    )
            await match.result(verify=False)
            ending, head = match.state.ending, match.state.proof.log_head
            self.record.endings.append(
                SeenEnding(match.id, match.seat, player.player.id, ending, head)
            )

    async def close(self):
        await asyncio.gather(*(player.close() for player in (*self._players, self._admin.client)))


async def _each(step, players):
    waiting = iter(players)

    async def work():
        for player in waiting:
            await step(player)

    await _all(work() for _ in range(_AT_ONCE))


async def main(gateways, count, data_dir, file):
    _allow_open_files(int(count))
    entrants = Entrants(gateways.split(","), int(count), Access.local(Path(data_dir)).token)
    await entrants.sign_up()
    playing = asyncio.create_task(entrants.play())
    reporting = asyncio.create_task(keep_reporting(entrants.tally))
    if not await asyncio.to_thread(sys.stdin.readline):
        return
    reporting.cancel()
    entrants.is_last, errors = True, {}
    try:
        await asyncio.wait_for(playing, _FINISH_WITHIN_S)
    except* (TimeoutError, CardClashError) as failures:
        errors["TOURNAMENT"] = f"its players did not finish: {failures.exceptions[0]!r}"
    await entrants.close()
    Path(file).write_bytes(pickle.dumps((entrants.record, errors)))


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
