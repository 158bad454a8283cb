"""Many matches at once as arrays, which training needs for speed. Tests hold it to the engine."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cardclash_engine.card_clash import rules
from cardclash_engine.card_clash.cards import DECK, Rank
from cardclash_engine.card_clash.house.inputs import FACE_DOWN, kind_of
from cardclash_engine.card_clash.model import Mode

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]

# A pick is `2 * slot + boost`, and a played card is `2 * kind + boosted`.
PICKS = 2 * rules.SLOTS
PICK_SLOT, PICK_BOOST = np.divmod(np.arange(PICKS), 2)

# A match stops as a draw when the deck runs out, which takes eight ties in sudden death.
LAST_CLASH = (len(DECK) - 2 * rules.SLOTS) // 2

_KINDS = np.array([kind_of(card) for card in DECK])
_TAKES_BOOST = np.array([rank < Rank.ACE for rank in Rank])
_CARDS = [(rank, boosted) for rank in Rank for boosted in (False, True)]
_POINTS = np.array([[rules.points(*card, *other) for other in _CARDS] for card in _CARDS])
_MARGIN = _POINTS - _POINTS.T
_FACTOR = np.array([1 + rules.is_doubled(clash) for clash in range(LAST_CLASH + 1)])


class Batch:
    """Arrays are indexed by match, then by seat. A finished match is replaced by a new one."""

    def __init__(self, mode: Mode, size: int, rng: np.random.Generator) -> None:
        self.mode = mode
        self.rows = np.arange(size)
        self.deck = np.zeros((size, len(DECK)), np.int64)
        self.hands = np.zeros((size, 2, rules.SLOTS), np.int64)
        self.drawn_after = np.zeros_like(self.hands)  # the clash, or 0 for the deal
        self.played = np.zeros((size, 2, LAST_CLASH + 1), np.int64)  # kinds, by clash
        self.discards = np.zeros((size, len(Rank)), np.int64)  # how many of each kind
        self.boosts = np.zeros((size, 2), np.int64)
        self.lead = np.zeros(size, np.int64)  # seat 0's
        self.clash = np.zeros(size, np.int64)
        self._rng = rng
        self.redeal(self.rows)

    def redeal(self, rows: Ints) -> None:
        self.deck[rows] = self._rng.permuted(np.tile(_KINDS, (len(rows), 1)), axis=1)
        top = self.deck[rows, : 2 * rules.SLOTS]
        self.hands[rows] = top.reshape(-1, rules.SLOTS, 2).transpose(0, 2, 1)
        self.drawn_after[rows] = self.discards[rows] = self.lead[rows] = 0
        self.boosts[rows] = rules.BOOSTS_PER_ROUND
        self.clash[rows] = 1

    def visible_hands(self) -> Ints:
        return self.hands if self.mode is Mode.REVEALED else np.full_like(self.hands, FACE_DOWN)

    def legal(self) -> Flags:
        """By match, seat and pick."""
        offered = _TAKES_BOOST[self.hands[..., PICK_SLOT]] | (self.mode is Mode.BLIND)
        legal: Flags = (PICK_BOOST == 0) | (offered & (self.boosts[..., None] > 0))
        return legal

    def cards(self, rows: Ints, picks: Ints) -> Ints:
        """What each seat plays in these matches, given its pick."""
        kinds = self.hands[rows[:, None], (0, 1), PICK_SLOT[picks]]
        cards: Ints = 2 * kinds + (PICK_BOOST[picks] & _TAKES_BOOST[kinds])
        return cards

    def after(self, rows: Ints, cards: Ints) -> tuple[Ints, Ints, Flags]:
        """The lead, the Boosts and whether the match is over, were these cards played."""
        clash = self.clash[rows]
        lead = self.lead[rows] + _MARGIN[cards[:, 0], cards[:, 1]] * _FACTOR[clash]
        boosts = self.boosts[rows] - cards % 2
        boosts[_FACTOR[clash] > 1] = rules.BOOSTS_PER_ROUND
        boosts[clash == rules.REGULAR_CLASHES] = rules.SUDDEN_DEATH_BOOSTS
        over = ((clash >= rules.REGULAR_CLASHES) & (lead != 0)) | (clash == LAST_CLASH)
        return lead, boosts, over

    def play(self, picks: Ints) -> Flags:
        """Play one clash of every match, and say which are over."""
        rows, cards = self.rows, self.cards(self.rows, picks)
        self.lead, self.boosts, over = self.after(rows, cards)
        for seat in (0, 1):
            slot, kind = PICK_SLOT[picks[:, seat]], cards[:, seat] // 2
            self.played[rows, seat, self.clash] = kind
            self.discards[rows, kind] += 1
            self.drawn_after[rows, seat, slot] = self.clash
            drawn = 2 * (rules.SLOTS + self.clash - 1) + seat
            self.hands[rows, seat, slot] = self.deck[rows, drawn]
        self.clash += 1
        return over
