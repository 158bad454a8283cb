"""All the simulated players."""

import asyncio
import math
import resource
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, Self

from cardclash import CardClashError, Client, Retry, Tls
from cardclash_bench.games import GAMES
from cardclash_bench.load import BenchError, Load
from cardclash_bench.player import Player, Shared
from cardclash_bench.pool import Pool
from cardclash_bench.tally import Record, Tally

_SIGN_UPS_AT_ONCE = 50
_SPARE_FILES = 200
_FIRST_CONTACT_S = 3


class Crowd:
    """Entering it signs every player up and opens its stream. It can then play many times."""

    def __init__(
        self,
        addresses: Sequence[str],
        load: Load,
        *,
        tls: Tls | None = None,
        record: Record | None = None,
    ) -> None:
        self.load = load
        self.tally = Tally()
        self.record = record
        self.reveal_pause_s = 0.0
        self._addresses = list(addresses)
        self._tls = tls
        self._shared = Shared(self.tally, record, load.verify)
        # A lane is the players for one match at a time. Who meets whom is up to the matchmaker.
        self._lanes: list[list[Player]] = []
        self._players: list[Player] = []
        self._pools: list[Pool] = []
        self._stopping = asyncio.Event()
        self._playing: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        try:
            await self._gather()
        except BaseException as error:
            await self.__aexit__()
            if isinstance(error, CardClashError):
                raise BenchError(f"cannot sign the players up: {error}") from error
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._playing:
            self._playing.cancel()
            await asyncio.gather(self._playing, return_exceptions=True)
        await asyncio.gather(*(player.client.close() for player in self._players))

    def start(
        self, matches: int | None = None, *, stagger_s: float = 0, think: bool = True
    ) -> None:
        """Play `matches`, or until `stop`. The lanes begin spread over `stagger_s`."""
        assert self._playing is None or self._playing.done(), "the crowd is already playing"
        modes = self.load.modes
        self._shared.think_s = self.load.think_s if think else (0, 0)
        self._stopping.clear()
        self._pools = [
            Pool(
                mode,
                math.inf if matches is None else len(range(n, matches, len(modes))),
                self._shared.members,
            )
            for n, mode in enumerate(modes)
        ]
        self._playing = asyncio.create_task(self._play(stagger_s))
        self._playing.add_done_callback(lambda _: self._shared.match_ended.set())

    async def finished(self) -> None:
        """Wait until every match is settled. Raises BenchError if the players gave up."""
        if self._playing:
            await asyncio.shield(self._playing)

    async def stop(self, *, hurry: bool = True) -> None:
        """Start no more matches, and finish the live ones: with `hurry`, without thinking."""
        if hurry:
            self._shared.think_s = (0, 0)
        self._stopping.set()
        for pool in self._pools:
            pool.close()
        await self.finished()

    async def until_ended(self, matches: int) -> None:
        """Wait until `tally.ended` reaches `matches`, or play is over."""
        while self.tally.ended < matches and self._playing and not self._playing.done():
            self._shared.match_ended.clear()
            await self._shared.match_ended.wait()
        if self.tally.ended < matches:
            await self.finished()

    async def _play(self, stagger_s: float) -> None:
        async def run(player: Player, lane: int) -> None:
            if stagger_s:
                await asyncio.wait([stopping], timeout=stagger_s * lane / len(self._lanes))
            await player.run(self._pools[lane % len(self._pools)])

        stopping = asyncio.create_task(self._stopping.wait())
        try:
            await _all(run(player, n) for n, lane in enumerate(self._lanes) for player in lane)
        finally:
            stopping.cancel()

    async def _gather(self) -> None:
        load, shared = self.load, self._shared
        await self._read_config()
        modes = [load.modes[n % len(load.modes)] for n in range(load.concurrency)]
        _allow_open_files(sum(mode.seats for mode in modes))
        retry = Retry(within_s=load.patience_s, on_retry=self.tally.add_retry)
        for mode in modes:
            for _ in range(mode.seats):
                first = len(self._players) % len(self._addresses)
                addresses = self._addresses[first:] + self._addresses[:first]
                client = Client(addresses, tls=self._tls, retry=retry, unary=load.unary)
                self._players.append(Player(client, mode, shared))
            self._lanes.append(self._players[-mode.seats :])
        await self._each(Player.sign_up)
        await self._each(Player.wait_for_grant)
        for game in {mode.game for mode in load.modes}:
            shared.deck_ids[game] = await GAMES[game].deck_ids(self._players[0].client)

    async def _read_config(self) -> None:
        retry = Retry(within_s=_FIRST_CONTACT_S)
        async with Client(self._addresses, tls=self._tls, retry=retry) as client:
            config = await client.account.server_config()
        self.reveal_pause_s = config.clocks.reveal_pause_ms / 1000
        self._shared.fee = config.fees[0] if self.load.fee is None else self.load.fee
        if self._shared.fee not in config.fees:
            offered = ", ".join(map(str, config.fees))
            raise BenchError(f"the server's fees are {offered}, not {self._shared.fee}")

    async def _each(self, step: Callable[[Player], Awaitable[None]]) -> None:
        waiting = iter(self._players)

        async def work() -> None:
            for player in waiting:
                await step(player)

        await _all(work() for _ in range(_SIGN_UPS_AT_ONCE))


async def _all(jobs: Iterable[Coroutine[Any, Any, None]]) -> None:
    """The first failure ends the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def _allow_open_files(connections: int) -> None:
    needed = connections + _SPARE_FILES
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY or allowed >= needed:
        return
    if most != resource.RLIM_INFINITY and most < needed:
        raise BenchError(
            f"{connections} players need {needed} open files, and ulimit allows {most}"
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (needed, most))
