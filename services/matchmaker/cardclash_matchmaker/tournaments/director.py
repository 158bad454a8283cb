"""Tends the tournaments that are due, and says which of them are stuck."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from cardclash_matchmaker import metrics
from cardclash_matchmaker.brackets import model, store
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.lifetimes.handlers import after_call_to_tournament
from cardclash_matchmaker.tournaments.changes import changing
from cardclash_matchmaker.tournaments.making import Making
from cardclash_matchmaker.tournaments.pools import PrizePools
from cardclash_matchmaker.tournaments.starter import Loose, TournamentStarter
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.admin_pb2 import Stuck
from cardclash_runtime import metrics as shared_metrics
from cardclash_runtime.bus import match_status
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import UnavailableError

# A longer gap between two looks at a player who is elsewhere was an outage, and is not its wait.
_LONGEST_COUNTED_MS = 2 * model.SOON_MS
_STATES = {api.TOURNAMENT_STATE_OPEN: "open", api.TOURNAMENT_STATE_RUNNING: "running"}

log = structlog.get_logger()


class Director:
    def __init__(
        self,
        outbox: Outbox,
        bus: Bus,
        starter: TournamentStarter,
        pools: PrizePools,
        making: Making,
        close_matches: Callable[[list[MatchEnded]], Awaitable[None]],
    ) -> None:
        self._outbox = outbox
        self._bus = bus
        self._starter = starter
        self._pools = pools
        self._making = making
        self._close_matches = close_matches
        self._is_due = asyncio.Event()

    def wake(self) -> None:
        """It asks the database nothing until then."""
        self._is_due.set()

    async def tend_when_woken(self) -> None:
        await self._is_due.wait()
        self._is_due.clear()
        await self.tend_due()

    async def tend_due(self) -> None:
        await _guarded(self._making.continue_repeats(), "")
        while due := await store.claim_due(self._outbox.db):
            await asyncio.gather(*(_guarded(self._tend(id), id) for id in due))
            if len(due) < store.CLAIMED_AT_ONCE:
                return

    async def _tend(self, tournament_id: str) -> None:
        async with self._outbox.transaction() as tx, changing(tx, tournament_id) as change:
            unseen_ms = change.now_ms - change.listing.tended_at_ms
            change.is_tended = True
            loose = await self._starter.advance(change)
        # Each by itself: the wallet's outage must not hold up play, nor the reverse.
        waited_ms = max(0, min(unseen_ms, _LONGEST_COUNTED_MS))
        await _guarded(self._tie_up(tournament_id, loose, waited_ms), tournament_id)
        await self._pools.catch_up(change)

    async def _tie_up(self, tournament_id: str, loose: Loose, waited_ms: int) -> None:
        for player_id in loose.waiting_ids:
            async with self._outbox.transaction() as tx:
                await after_call_to_tournament(tx, player_id)
        status = await match_status.ask(
            self._bus, {*loose.elsewhere.values(), *loose.lost_match_ids}
        )
        if status.ended:
            await self._close_matches(list(status.ended.values()))
        # Only while the other match is being played: any other delay is ours.
        if playing := [entry for entry, match in loose.elsewhere.items() if match in status.live]:
            async with self._outbox.transaction() as tx, changing(tx, tournament_id) as change:
                change.is_tended = True
                await entry_store.add_wait(tx.sql, playing, waited_ms)

    async def measure(self) -> None:
        counts, overdue_ms = await store.census(self._outbox.db)
        for state, name in _STATES.items():
            metrics.TOURNAMENTS.labels(name).set(counts.pop(state, 0))
        metrics.TOURNAMENTS.labels("paying").set(sum(counts.values()))
        metrics.TOURNAMENT_OVERDUE.set(overdue_ms / 1000)

    async def stuck(self, older_than_s: int) -> list[Stuck]:
        return [
            Stuck(
                kind="tournament",
                detail=f"tournament {listing.id} {_what_is_owed(listing)}",
                since_ms=listing.owed_since_ms or 0,
            )
            for listing in await store.overdue(self._outbox.db, 1000 * older_than_s)
        ]


def _what_is_owed(listing: model.Listing) -> str:
    if listing.state not in _STATES:
        return "has ended, and the wallet has not confirmed its prizes or refunds"
    return "is overdue for a step, or for the wallet's answer about its pool or an entry"


async def _guarded(step: Awaitable[None], tournament_id: str) -> None:
    """Whatever fails is due again soon. One tournament's bug must not stop the service."""
    try:
        await step
    except UnavailableError as error:
        log.debug("a tournament must wait", tournament_id=tournament_id, cause=str(error))
    except Exception:
        log.exception("tending a tournament failed", tournament_id=tournament_id)
        shared_metrics.BUGS.inc()
