"""Proof that the player's finished matches are in the server's sealed log."""

import os
from pathlib import Path

from cardclash._internal.files import write_whole
from cardclash._internal.tracker import Tracker
from cardclash.errors import UnavailableError
from cardclash.history import History
from cardclash.seals import Seal, SealState
from cardclash_log.chain import head_of
from cardclash_seal.saved import SavedMatch


class Receipts:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._history = History(tracker.caller)

    async def check(self, match_id: str) -> Seal:
        """What `Match.result` does with the receipt, for any match, and as patient as any call."""
        head = self._head_seen(match_id) or head_of(await self._events(match_id))
        return await self._tracker.seals.check(match_id, head)

    async def save(self, match_id: str, path: str | os.PathLike[str]) -> Seal:
        """Write receipt and log for `cardclash audit verify-receipt`, even if the check fails."""
        events = await self._events(match_id)
        head = self._head_seen(match_id) or head_of(events)
        seal = await self._tracker.seals.check(match_id, head)
        if not seal.receipt and seal.state not in (SealState.UNSEALED, SealState.NO_LONGER_SEALED):
            raise UnavailableError("UNAVAILABLE", seal.message)
        saved = SavedMatch(match_id, seal.receipt, seal.keys, seal.earlier_checkpoint, events)
        write_whole(Path(path), str(saved))
        return seal

    def accept(self, seal: Seal) -> None:
        """Trust the server as this verdict found it. Until then each check repeats the alarm."""
        self._tracker.seals.accept(seal)

    async def _events(self, match_id: str) -> tuple[bytes, ...]:
        return tuple((await self._history.match_log(match_id)).events)

    def _head_seen(self, match_id: str) -> bytes:
        followed = self._tracker.matches.get(match_id)
        return followed.state.proof.log_head if followed else b""
