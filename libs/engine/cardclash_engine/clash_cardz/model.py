"""Clash Cardz's moves, events, state and views. Cards are named by their ids throughout."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from cardclash_engine.clash_cardz.cards import Card, Kind
from cardclash_engine.game import Result


class Deck(NamedTuple):
    name: str
    cards: tuple[str, ...]  # one id per copy, in the order that the shuffle starts from


class Setup(NamedTuple):
    set_version: int
    cards: tuple[Card, ...]  # every card that a deck below holds
    decks: tuple[tuple[str, ...] | None, ...]  # for 2 or 4 seats; None for a bot's
    bot_decks: tuple[Deck, ...] = ()


class DealtDeck(NamedTuple):
    order: tuple[int, ...]  # places in the deck's list, top card first
    bot_deck: int | None = None  # the entry of `Setup.bot_decks` that a bot drew


class Deal(NamedTuple):
    seats: tuple[DealtDeck, ...]


@dataclass(frozen=True)
class Flip:
    """The only move."""


class Copy(NamedTuple):
    """One copy of a card. A seat flips once a turn, so `seat` and `turn` tell copies apart."""

    card: str
    seat: int
    turn: int  # when it was flipped; 0 for a card that moves between the piles


class Active(NamedTuple):
    """A card on the table between turns."""

    copy: Copy
    running: bool  # false for a tied card and a spent Priority
    turns_left: int  # 0 for an effect that waits until it is used
    carried: int  # the percentage that it has from Damage Boosting I


class What(StrEnum):
    """What happened to a step's seat.

    A side's hp changes by its seats' HEALED and REDUCED amounts, less their HIT and BOOSTED ones.
    """

    HEADS = "heads"
    TAILS = "tails"
    MILLED = "milled"  # `other` went from the top of its draw pile to its discard pile
    REVIVED = "revived"  # `other` went from its discard pile to the bottom of its draw pile
    PRIORITY_WON = "priority_won"
    PRIORITY_LOST = "priority_lost"
    ACTIVATED = "activated"
    CONDITION_UNMET = "condition_unmet"
    EFFECT_STOPPED = "effect_stopped"  # the effect of `other` did not activate
    ATTACK_BLOCKED = "attack_blocked"
    HEAL_BLOCKED = "heal_blocked"
    HIT = "hit"  # under Multi Attack II, `other` is the ally that hit
    BOOSTED = "boosted"  # the hit on it grew
    REDUCED = "reduced"  # the hit on it, or its total, shrank
    HEALED = "healed"


class Step(NamedTuple):
    what: What
    seat: int  # to whom it happened
    cause: Copy
    effect: Kind | None  # the cause's effect; None for its plain hit or heal
    amount: int = 0
    other: Copy | None = None


class Reveal(NamedTuple):
    """The account of one turn. Every seat may see all of it."""

    flipped: tuple[str, ...]  # per seat; empty when a seat had no card to draw
    winners: tuple[int | None, ...]  # per lane; None is a tie
    steps: tuple[Step, ...]
    table: tuple[Active, ...]  # afterwards; whatever has left it is in its owner's discard pile
    hp: tuple[int, int]
    result: Result | None


class State(NamedTuple):
    set_version: int
    cards: Mapping[str, Card]
    decks: tuple[tuple[str, ...], ...]  # each seat's list, sorted
    draw_piles: tuple[tuple[str, ...], ...]  # top first
    discard_piles: tuple[tuple[str, ...], ...]
    table: tuple[Active, ...]
    hp: tuple[int, int]
    reveals: tuple[Reveal, ...]

    @property
    def turn(self) -> int:
        """The number of the turn to be played next."""
        return len(self.reveals) + 1


class View(NamedTuple):
    """All that one seat may see."""

    set_version: int
    seat: int
    cards: tuple[Card, ...]  # those in its own deck and those that have been face up, by id
    deck: tuple[str, ...]  # its own list, sorted
    cards_to_draw: tuple[int, ...]
    discard_piles: tuple[tuple[str, ...], ...]
    table: tuple[Active, ...]
    hp: tuple[int, int]
    reveals: tuple[Reveal, ...]

    @property
    def turn(self) -> int:
        return len(self.reveals) + 1
