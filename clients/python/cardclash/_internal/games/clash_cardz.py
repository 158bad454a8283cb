"""Clash Cardz: what a match and a turn offer, and the check of the shuffle."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cardclash._internal.games.interface import GameSupport, TableEvidence, in_time
from cardclash._internal.stream import Stream
from cardclash_engine.clash_cardz.rules import face_up
from cardclash_engine.games import GAMES
from cardclash_engine.table.events import MatchStarted
from cardclash_log import chain, codec
from cardclash_log.games.clash_cardz import read_card
from cardclash_proto.v1 import clash_cardz_pb2
from cardclash_proto.v1.match_pb2 import MatchState, Proof
from cardclash_proto.v1.play_pb2 import AttachRequest


@dataclass
class ClashCardzEvidence(TableEvidence):
    turns: list[clash_cardz_pb2.Turn] = field(default_factory=list)
    cards: dict[str, clash_cardz_pb2.CardDefinition] = field(default_factory=dict)
    deck: tuple[str, ...] = ()


class ClashCardzMatch:
    id: str
    _stream: Stream
    _seen: ClashCardzEvidence

    @property
    def flips(self) -> Sequence[clash_cardz_pb2.Turn]:
        """Clash Cardz: the account of every finished turn."""
        return self._seen.turns

    @property
    def cards(self) -> Mapping[str, clash_cardz_pb2.CardDefinition]:
        """Clash Cardz: the seat's own cards and all that have been face up, by id."""
        return self._seen.cards

    async def flip(self, turn: int) -> None:
        request = AttachRequest()
        request.flip.match_id, request.flip.turn = self.id, turn
        await self._stream.command("Flip", request)


class ClashCardzTurn:
    __slots__ = ()
    match: ClashCardzMatch
    number: int

    async def flip(self) -> bool:
        """Clash Cardz: be ready for the turn to be played."""
        return await in_time(self.match.flip(self.number))


def _keep(seen: ClashCardzEvidence, state: MatchState) -> None:
    view = state.clash_cardz
    seen.deck = seen.deck or tuple(view.deck)
    for card in view.cards:
        seen.cards.setdefault(card.id, card)
    seen.keep_turns(seen.turns, view.turns, "turn")


def _problems(
    seen: ClashCardzEvidence, key: bytes, proof: Proof, log: Sequence[bytes]
) -> Iterator[str]:
    if not log or chain.head_of(log) != proof.log_head:
        yield "the log is not the one that the ending pinned"
        return
    try:
        _, start = codec.decode(log[0])
    except codec.UnreadableEventError:
        start = None
    game = GAMES.get((start.game, start.rules_version)) if isinstance(start, MatchStarted) else None
    if not isinstance(start, MatchStarted) or game is None or game.name != "clash-cardz":
        yield "the log does not begin a Clash Cardz match under rules that this SDK knows"
        return
    state = game.begin(start.setup, game.deal(start.setup, key))
    if seen.deck != state.decks[seen.seat]:
        yield "the deck that was shuffled is not the one that this seat was shown"
    for card_id, card in seen.cards.items():
        if state.cards.get(card_id) != read_card(card):
            yield f"the card {card_id!r} in the log is not as it was shown"
    for turn in seen.turns:
        if game.result(state) is not None:
            yield f"turn {turn.number} was played after the game's end"
            return
        reveal = game.resolve(state, (), key)
        milled = [s.other.card_id for s in turn.steps if s.kind == clash_cardz_pb2.STEP_KIND_MILLED]
        if face_up(reveal) != [*milled, *turn.flipped]:
            yield f"turn {turn.number} showed cards that the shuffle did not put there"
        elif list(reveal.hp) != list(turn.hp):
            yield f"turn {turn.number} left other hp than the rules give"
        state = game.evolve(state, reveal)


SUPPORT = GameSupport(
    field="clash_cardz",
    totals=lambda state: state.clash_cardz.hp,
    keep=_keep,
    turns_finished=lambda seen: len(seen.turns),
    # The other seats' decks are nowhere else.
    needs_log=True,
    problems=_problems,
)
