"""Checks a finished match against all that one seat saw of it. See docs/players/fairness.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cardclash_engine.card_clash import model, rules
from cardclash_engine.clash_cardz.rules import face_up
from cardclash_engine.games import GAMES
from cardclash_engine.randomness import MAX_ENTROPY_BYTES, derive_key, fingerprint
from cardclash_engine.table.events import MatchStarted
from cardclash_log import chain, codec
from cardclash_log.games.clash_cardz import read_card
from cardclash_proto.v1 import clash_cardz_pb2
from cardclash_proto.v1.card_clash_pb2 import Clash
from cardclash_proto.v1.match_pb2 import MatchState, Proof

_FACE_DOWN = "?"


@dataclass(frozen=True)
class Fairness:
    # What the server showed that its own proof contradicts.
    problems: tuple[str, ...]
    # False also when Ready arrived after the deal, which an honest server cannot help.
    entropy_in_key: bool
    dealt: bool

    @property
    def ok(self) -> bool:
        """Whether the server provably could not choose the cards."""
        return not self.problems and (self.entropy_in_key or not self.dealt)


@dataclass(slots=True)
class Evidence:
    """What one seat was shown and sent, kept as it first came."""

    seat: int
    fingerprint: bytes
    entropy: bytes = b""
    dealt: bool = False
    contradictions: set[str] = field(default_factory=set)
    # Card Clash. Hands and acknowledged slots are by clash.
    clashes: list[Clash] = field(default_factory=list)
    hands: set[tuple[int, tuple[str, ...]]] = field(default_factory=set)
    slots_locked: dict[int, int] = field(default_factory=dict)
    # Clash Cardz.
    turns: list[clash_cardz_pb2.Turn] = field(default_factory=list)
    cards: dict[str, clash_cardz_pb2.CardDefinition] = field(default_factory=dict)
    deck: tuple[str, ...] = ()

    def add(self, state: MatchState) -> None:
        game = state.WhichOneof("view")
        self.dealt = self.dealt or game is not None
        if game == "card_clash":
            view = state.card_clash
            self.hands.add((state.turn, tuple(view.hand)))
            for clash in view.clashes:
                if clash.number == len(self.clashes) + 1:
                    self.clashes.append(clash)
                elif self.clashes[clash.number - 1 : clash.number] not in ([], [clash]):
                    self.contradictions.add(f"clash {clash.number} was told in two ways")
        elif game == "clash_cardz":
            cardz = state.clash_cardz
            self.deck = self.deck or tuple(cardz.deck)
            for card in cardz.cards:
                self.cards.setdefault(card.id, card)
            for turn in cardz.turns:
                if turn.number == len(self.turns) + 1:
                    self.turns.append(turn)
                elif self.turns[turn.number - 1 : turn.number] not in ([], [turn]):
                    self.contradictions.add(f"turn {turn.number} was told in two ways")


def check(seen: Evidence, proof: Proof, log: Sequence[bytes] | None = None) -> Fairness:
    """A dealt Clash Cardz match needs its `log`, which has the other seats' decks."""
    problems = sorted(seen.contradictions)
    if fingerprint(proof.seed) != seen.fingerprint:
        problems.append("the seed is not the one that the fingerprint promised")
    if any(len(entropy) > MAX_ENTROPY_BYTES for entropy in proof.entropy):
        problems.append("the proof has more entropy than a seat may send")
    elif seen.dealt:
        key = derive_key(proof.seed, proof.entropy)
        found = _card_clash(seen, key) if log is None else _clash_cardz(seen, key, proof, log)
        problems.extend(found)
    in_key = bool(seen.entropy) and proof.entropy[seen.seat : seen.seat + 1] == [seen.entropy]
    return Fairness(tuple(problems), in_key, seen.dealt)


def _card_clash(seen: Evidence, key: bytes) -> Iterator[str]:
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


def _clash_cardz(seen: Evidence, key: bytes, proof: Proof, log: Sequence[bytes]) -> Iterator[str]:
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
