"""Card Clash: what a match and a turn offer, and the check of the shuffle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cardclash._internal.games.interface import GameSupport, TableEvidence, in_time
from cardclash._internal.stream import Stream
from cardclash_engine.card_clash import model, rules
from cardclash_engine.card_clash.cards import BY_CODE
from cardclash_proto.v1.card_clash_pb2 import Clash
from cardclash_proto.v1.match_pb2 import MatchState, Proof
from cardclash_proto.v1.play_pb2 import AttachRequest

_FACE_DOWN = "?"


@dataclass
class CardClashEvidence(TableEvidence):
    clashes: list[Clash] = field(default_factory=list)
    # Hands and acknowledged slots are by clash.
    hands: set[tuple[int, tuple[str, ...]]] = field(default_factory=set)
    slots_locked: dict[int, int] = field(default_factory=dict)


class CardClashMatch:
    id: str
    seat: int
    _stream: Stream
    _seen: CardClashEvidence
    _last_highlight = 0

    @property
    def clashes(self) -> Sequence[Clash]:
        """Card Clash: every finished clash."""
        return self._seen.clashes

    async def highlight(self, clash: int, slot: int) -> None:
        # The time, so that the order also holds across this player's clients.
        self._last_highlight = max(self._last_highlight + 1, int(self._stream.server_time_ms()))
        request = AttachRequest()
        marked = request.highlight
        marked.match_id, marked.clash, marked.slot = self.id, clash, slot
        marked.order = self._last_highlight
        await self._stream.command("Highlight", request)

    async def lock_in(self, clash: int, slot: int, *, boost: bool = False) -> None:
        request = AttachRequest()
        pick = request.lock_in
        pick.match_id, pick.clash, pick.slot, pick.boost = self.id, clash, slot, boost
        await self._stream.command("LockIn", request)
        self._seen.slots_locked[clash] = slot


class CardClashTurn:
    __slots__ = ()
    match: CardClashMatch
    state: MatchState
    number: int

    @property
    def hand(self) -> dict[int, str]:
        """Card Clash: the card in each filled slot, such as "10H". In Blind each is "?"."""
        return {slot: card for slot, card in enumerate(self.state.card_clash.hand) if card}

    def can_boost(self, slot: int) -> bool:
        view = self.state.card_clash
        if slot not in self.hand or not view.boosts[self.match.seat]:
            return False
        face_up = BY_CODE.get(view.hand[slot])
        return face_up is None or rules.takes_boost(face_up)

    async def highlight(self, slot: int) -> bool:
        """Card Clash: mark the card that the clock plays if time runs out."""
        return await in_time(self.match.highlight(self.number, slot))

    async def lock_in(self, slot: int, *, boost: bool = False) -> bool:
        """Card Clash: make the pick, which is final."""
        return await in_time(self.match.lock_in(self.number, slot, boost=boost))


def _keep(seen: CardClashEvidence, state: MatchState) -> None:
    view = state.card_clash
    seen.hands.add((state.turn, tuple(view.hand)))
    seen.keep_turns(seen.clashes, view.clashes, "clash")


def _problems(
    seen: CardClashEvidence, key: bytes, proof: Proof, log: Sequence[bytes]
) -> Iterator[str]:
    # The mode decides only what a seat is shown.
    setup = model.Setup(model.Mode.REVEALED)
    state = rules.begin(setup, rules.deal(setup, key))
    hands = {1: state.hands[seen.seat]}
    for clash in seen.clashes:
        picks = [model.Pick(slot) for slot in clash.slots]
        if len(picks) != 2 or any(
            pick.slot >= rules.SLOTS or not hand[pick.slot]
            for pick, hand in zip(picks, state.hands, strict=True)
        ):
            yield f"clash {clash.number} played a slot that the shuffle left empty"
            return
        reveal = rules.resolve(state, picks, key)
        if [play.card.code for play in reveal.plays] != list(clash.cards):
            yield f"clash {clash.number} showed cards that the shuffle did not put there"
        slot = picks[seen.seat].slot
        if seen.slots_locked.get(clash.number, slot) != slot:
            yield f"clash {clash.number} did not play the slot that was locked in"
        state = rules.evolve(state, reveal)
        hands[state.clash] = state.hands[seen.seat]
    for number, shown in sorted(seen.hands):
        due = [card.code if card else "" for card in hands.get(number, ())]
        if list(shown) not in (due, [code and _FACE_DOWN for code in due]):
            yield f"the hand shown in clash {number} is not the one that the shuffle dealt"


SUPPORT = GameSupport(
    field="card_clash",
    totals=lambda state: state.card_clash.score,
    keep=_keep,
    turns_finished=lambda seen: len(seen.clashes),
    needs_log=False,
    problems=_problems,
)
