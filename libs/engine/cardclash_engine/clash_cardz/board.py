"""The working copy on which one turn is played out. It never outlives `turn.play`."""

from dataclasses import dataclass

from cardclash_engine.clash_cardz.cards import Card, Effect, Kind
from cardclash_engine.clash_cardz.model import Copy, State, Step, What
from cardclash_engine.randomness import RandomStream


@dataclass(slots=True, eq=False)
class InPlay:
    copy: Copy
    card: Card
    running: bool = False  # cleared when its effect is used up
    turns_left: int = 0
    carried: int = 0

    @property
    def effect(self) -> Effect:
        assert self.card.effect, "only asked of a card that acts through its effect"
        return self.card.effect


class Contestant:
    """One seat's cards, and what the turn has done to it so far."""

    __slots__ = (
        "active",
        "attack_blocked_by",
        "board",
        "disabled_by",
        "discard_pile",
        "draw_pile",
        "effects",
        "flipped",
        "heal_blocked_by",
        "healing",
        "incoming",
        "number",
        "reflected",
        "tails_by",
    )
    flipped: InPlay

    def __init__(self, board: "Board", number: int, state: State) -> None:
        self.board = board
        self.number = number
        self.draw_pile = state.draw_piles[number]
        self.discard_pile = state.discard_piles[number]
        self.active: list[InPlay] = []
        # What may act this turn: an effect that stays joins it only on the next.
        self.effects: dict[Kind, list[InPlay]] = {}
        self.tails_by: InPlay | None = None
        self.disabled_by: InPlay | None = None
        self.attack_blocked_by: InPlay | None = None
        self.heal_blocked_by: InPlay | None = None
        self.incoming = 0
        self.reflected = 0
        self.healing = 0

    @property
    def foe(self) -> "Contestant":
        return self.board.seats[self.number ^ 1]

    def allies_of(self, card: InPlay) -> list[InPlay]:
        team = self.board.seats[self.number % 2 :: 2]
        return [other for seat in team for other in seat.active if other is not card]

    def condition_met(self) -> bool:
        """Whether the effect of the card just flipped has what it needs."""
        condition = self.flipped.effect.condition
        return condition is None or any(
            other is not self.flipped and other.card.meets(condition)
            for seat in self.board.seats
            for other in seat.active
        )

    def stream(self, purpose: str) -> RandomStream:
        return RandomStream(self.board.key, f"{purpose}/{self.board.turn}/{self.number}")

    def note(self, what: What, cause: InPlay, amount: int = 0, other: Copy | None = None) -> None:
        """Record what the effect of `cause` did to this seat."""
        step = Step(what, self.number, cause.copy, cause.effect.kind, amount, other)
        self.board.steps.append(step)

    def note_plain(self, what: What, cause: InPlay, amount: int) -> None:
        self.board.steps.append(Step(what, self.number, cause.copy, None, amount))


class Board:
    __slots__ = ("key", "seats", "steps", "turn")

    def __init__(self, state: State, key: bytes) -> None:
        self.key = key
        self.turn = state.turn
        self.steps: list[Step] = []
        self.seats = [Contestant(self, number, state) for number in range(len(state.decks))]
        for copy, running, turns_left, carried in state.table:
            seat = self.seats[copy.seat]
            card = InPlay(copy, state.cards[copy.card], running, turns_left, carried)
            seat.active.append(card)
            if running:
                seat.effects.setdefault(card.effect.kind, []).append(card)


# Its name in release 0.1.0.
Seat = Contestant
