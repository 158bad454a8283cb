"""Pairs of players who meet in a lobby, and then play rematches."""

import asyncio
import random

from cardclash import CardClashError
from cardclash_bench import Crowd
from cardclash_bench.crowd import _all

_REMATCHES = 2
_LOOK_AGAIN_S = 0.2
# What a fault may truly do to a lobby. The pair then begins again.
_ENDS_A_LOBBY = {
    "CANCELLED",
    "INSUFFICIENT_FUNDS",
    "LOBBY_CLOSED",
    "LOBBY_EXPIRED",
    "NO_REMATCH",
    "NOT_CONNECTED",
    "OTHER_CANNOT_PAY",
    "OVERLOADED",
}


class Friends(Crowd):
    async def _play(self, stagger_s):
        pools = self._pools
        await _all(self._pair(lane, pools[n % len(pools)]) for n, lane in enumerate(self._lanes))

    async def _pair(self, pair, pool):
        last, played = None, 0
        while not self._stopping.is_set():
            random.shuffle(pair)
            for player in pair:
                if await player.client.wallet.balance() < self._shared.fee:
                    last = None
                    await player.sign_up()
                    await player.wait_for_grant()
            last = await self._meet(pair, pool, last if played % (_REMATCHES + 1) else None)
            played += 1

    async def _meet(self, pair, pool, rematch_of):
        """The id of the match that they played, if it came to one."""
        (host, guest), fee, lobbies = (
            (player.client.lobbies for player in pair),
            self._shared.fee,
            [],
        )
        try:
            if rematch_of:
                lobbies.append(await host.rematch(rematch_of, fee=fee))
                lobbies.append(await guest.rematch(rematch_of, fee=fee))
            else:
                lobbies.append(await host.create(pair[0].mode, fee=fee))
                lobbies.append(await guest.join(lobbies[0].code, fee=fee))
        except CardClashError as error:
            await self._give_up(error, lobbies)
        waiting = zip(pair, lobbies, strict=False)
        ids = await asyncio.gather(*(self._play_in(*each, lobbies, pool) for each in waiting))
        return ids[0] if ids else None

    async def _play_in(self, player, lobby, lobbies, pool):
        try:
            match = await lobby.match()
        except CardClashError as error:
            await self._give_up(error, lobbies)
            return None
        await player._play(match, pool)
        player._moves_made = 0
        return match.id

    async def _give_up(self, error, lobbies):
        if error.reason not in _ENDS_A_LOBBY:
            self.tally.add_error(error)
        for lobby in lobbies:
            await lobby.cancel()
        await asyncio.sleep(_LOOK_AGAIN_S)
