"""Opens a match, and closes it when it has ended or undoes it when its pot is refused.

Deleting the match's row is the key: a repeated event finds none, and does nothing.
"""

from collections.abc import Awaitable, Callable, Collection, Sequence

import structlog

from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.admission import cooldowns
from cardclash_matchmaker.lifecycle import store
from cardclash_matchmaker.pair_cap import store as pair_cap
from cardclash_matchmaker.pair_cap.handlers import passed_between_friends
from cardclash_matchmaker.social import store as social
from cardclash_matchmaker.social.handlers import xp_between_friends
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing, PotRefused
from cardclash_proto.v1.common_pb2 import MATCH_KIND_TOURNAMENT
from cardclash_runtime.bus import match_status, subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.outbox import Outbox, Transaction

log = structlog.get_logger()


async def open_matches(tx: Transaction, pairings: Sequence[Pairing]) -> None:
    """From here on only the match's PotRefused or MatchEnded frees its players."""
    await store.add(tx.sql, pairings)
    for pairing in pairings:
        announce(tx, pairing)
        players = [player.id or player.bot for player in pairing.players]
        log.info("paired", match_id=pairing.match_id, players=players)


def announce(tx: Transaction, pairing: Pairing) -> None:
    """A free match skips the wallet."""
    tx.announce(subjects.PAIRED if pairing.format.fee else subjects.PAIRED_FREE, pairing)


class Lifecycle:
    """The players of a refused match are handed to `return_to_queue` or `close_lobby`."""

    def __init__(
        self,
        outbox: Outbox,
        bus: Bus,
        first_cooldown_s: float,
        return_to_queue: Callable[[Transaction, list[Activity], PotRefused], Awaitable[None]],
        close_lobby: Callable[[Transaction, str, PotRefused], Awaitable[None]],
        close_in_tournaments: Callable[[Outbox, list[MatchEnded]], Awaitable[None]],
    ) -> None:
        self._outbox = outbox
        self._bus = bus
        self._first_cooldown_s = first_cooldown_s
        self._return_to_queue = return_to_queue
        self._close_lobby = close_lobby
        self._close_in_tournaments = close_in_tournaments

    async def ended(self, endings: list[MatchEnded]) -> None:
        if of_tournaments := [e for e in endings if e.summary.kind == MATCH_KIND_TOURNAMENT]:
            await self._close_in_tournaments(self._outbox, of_tournaments)
        summaries = {
            e.summary.id: e.summary for e in endings if e.summary.kind != MATCH_KIND_TOURNAMENT
        }
        leavers = {id: cooldowns.early_leaver(summary) for id, summary in summaries.items()}
        earned = {id: xp_between_friends(summary) for id, summary in summaries.items()}
        passed = {id: passed_between_friends(summary) for id, summary in summaries.items()}
        db = self._outbox.db
        # Most batches are one statement, which spares them a BEGIN and a COMMIT.
        has_more = any(leavers.values()) or any(earned.values()) or any(passed.values())
        async with db.transaction() if has_more else db.connection() as sql:
            for match_id in await store.close(sql, summaries):
                if leaver := leavers[match_id]:
                    await cooldowns.note_exit(sql, leaver, self._first_cooldown_s)
                if earned[match_id]:
                    await social.add_xp(sql, earned[match_id])
                if passed[match_id]:
                    await pair_cap.add(sql, passed[match_id])

    async def close_ended(self, match_ids: Collection[str], timeout_s: float) -> bool:
        """Without waiting for their events. Returns whether any of them had ended."""
        status = await match_status.ask(self._bus, match_ids, timeout_s, hedged=True)
        if status.ended:
            await self.ended(list(status.ended.values()))
        return bool(status.ended)

    async def refused(self, refusals: list[PotRefused]) -> None:
        for refusal in refusals:
            refusal.reasons.update(refusal.stops)
            async with self._outbox.transaction() as tx:
                if not (players := await store.undo(tx.sql, refusal.match_id)):
                    continue
                if lobby_id := players[0].lobby_id:
                    await self._close_lobby(tx, lobby_id, refusal)
                else:
                    await self._return_to_queue(tx, players, refusal)
            log.info("pairing undone", match_id=refusal.match_id)
