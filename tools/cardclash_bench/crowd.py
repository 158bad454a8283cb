"""All the simulated players."""

import asyncio
import math
import resource
import ssl
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

from cardclash import CardClashError, Mode, Tls
from cardclash_bench.load import BenchError, Load, Transport
from cardclash_bench.page.habits import habits_of
from cardclash_bench.page.player import PagePlayer
from cardclash_bench.player import Player, Shared
from cardclash_bench.pool import Pool
from cardclash_bench.sdk_player import SdkPlayer
from cardclash_bench.tally import Record, Tally

_SIGN_UPS_AT_ONCE = 50
_SPARE_FILES = 200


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
        self.players: list[Player] = []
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
        await asyncio.gather(*(player.close() for player in self.players))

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
        load = self.load
        modes = [load.modes[n % len(load.modes)] for n in range(load.concurrency)]
        each = 1 if load.transport is Transport.GRPC else habits_of(load.old_page).connections
        _allow_open_files(each * (sum(mode.seats for mode in modes) + load.idle))
        self._lanes = [[self._add_player(mode) for _ in range(mode.seats)] for mode in modes]
        for _ in range(load.idle):
            self._add_player(modes[0])
        await self._read_config()
        await self._each(Player.sign_up)
        await self._each(Player.wait_for_grant)

    def _add_player(self, mode: Mode) -> Player:
        first = len(self.players) % len(self._addresses)
        addresses = self._addresses[first:] + self._addresses[:first]
        if self.load.transport is Transport.GRPC:
            self.players.append(SdkPlayer(addresses, self._tls, self.load, mode, self._shared))
        else:
            self.players.append(PagePlayer(addresses, self._ssl, self.load, mode, self._shared))
        return self.players[-1]

    @cached_property
    def _ssl(self) -> ssl.SSLContext | None:
        return ssl.create_default_context(cafile=self._tls.ca_file) if self._tls else None

    async def _read_config(self) -> None:
        config = await self.players[0].server_config()
        self.reveal_pause_s = config.clocks.reveal_pause_ms / 1000
        self._shared.fee = config.fees[0] if self.load.fee is None else self.load.fee
        if self._shared.fee not in config.fees:
            offered = ", ".join(map(str, config.fees))
            raise BenchError(f"the server's fees are {offered}, not {self._shared.fee}")

    async def _each(self, step: Callable[[Player], Awaitable[None]]) -> None:
        waiting = iter(self.players)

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
            f"{connections} connections need {needed} open files, and ulimit allows {most}"
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (needed, most))
