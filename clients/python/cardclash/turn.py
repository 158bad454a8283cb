"""One open clash or turn."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING

from cardclash.errors import RefusedError
from cardclash_engine.card_clash.cards import BY_CODE
from cardclash_engine.card_clash.rules import takes_boost
from cardclash_proto.v1.match_pb2 import MatchState

if TYPE_CHECKING:
    from cardclash.match import Match


class Turn:
    """A move made through it is for this turn alone, however late it is made.

    Each move returns True once it is acknowledged, and False if the turn or the match was over.
    """

    __slots__ = ("match", "number", "state")

    def __init__(self, match: "Match", state: MatchState) -> None:
        self.match = match
        self.state = state  # as the turn opened
        self.number = state.turn

    @property
    def hand(self) -> dict[int, str]:
        """Card Clash: the card in each filled slot, such as "10H". In Blind each is "?"."""
        return {slot: card for slot, card in enumerate(self.state.card_clash.hand) if card}

    def can_boost(self, slot: int) -> bool:
        view = self.state.card_clash
        if slot not in self.hand or not view.boosts[self.match.seat]:
            return False
        face_up = BY_CODE.get(view.hand[slot])
        return face_up is None or takes_boost(face_up)

    async def highlight(self, slot: int) -> bool:
        """Card Clash: mark the card that the clock plays if time runs out."""
        return await _in_time(self.match.highlight(self.number, slot))

    async def lock_in(self, slot: int, *, boost: bool = False) -> bool:
        """Card Clash: make the pick, which is final."""
        return await _in_time(self.match.lock_in(self.number, slot, boost=boost))

    async def flip(self) -> bool:
        """Clash Cardz: be ready for the turn to be played."""
        return await _in_time(self.match.flip(self.number))

    async def revealed(self) -> bool:
        """Wait until this turn has been played. False if the match ended first."""
        return await self.match.wait_for(lambda: len(self.match.reveal_times_s) >= self.number)


async def _in_time(move: Awaitable[None]) -> bool:
    try:
        await move
    except RefusedError as error:
        if error.reason in ("CLASH_CLOSED", "MATCH_OVER"):
            return False
        raise
    return True
