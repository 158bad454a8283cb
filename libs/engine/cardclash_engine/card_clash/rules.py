"""The rules of Card Clash, version 1. docs/players/card-clash.md states them in words."""

from collections.abc import Sequence

from cardclash_engine.card_clash.cards import DECK, Card, Rank
from cardclash_engine.card_clash.model import (
    Deal,
    Hidden,
    Mode,
    Pick,
    Play,
    Reveal,
    Setup,
    State,
    View,
)
from cardclash_engine.game import MadeBy, Refusal, Result
from cardclash_engine.randomness import RandomStream

SLOTS = 4
CLASHES_PER_ROUND = 5
REGULAR_CLASHES = 15
LAST_CLASH = 25
BOOSTS_PER_ROUND = 2
SUDDEN_DEATH_BOOSTS = 1
BOOST_STRENGTH = 3
WIN_POINTS = 10
JOKER_POINTS = 5
UPSET_POINTS = 15


def deal(setup: Setup, key: bytes) -> Deal:
    return Deal(RandomStream(key, "deck").shuffled(DECK))


def begin(setup: Setup, dealt: Deal) -> State:
    top, rest = dealt.deck[: 2 * SLOTS], dealt.deck[2 * SLOTS :]
    boosts = (BOOSTS_PER_ROUND, BOOSTS_PER_ROUND)
    return State(setup.mode, (top[0::2], top[1::2]), rest, boosts, score=(0, 0), reveals=())


def check(state: State, seat: int, pick: Pick) -> Refusal | None:
    if result(state) is not None:
        return Refusal.MATCH_OVER
    card = state.hands[seat][pick.slot] if 0 <= pick.slot < SLOTS else None
    if card is None:
        return Refusal.NO_SUCH_CARD
    if pick.boost and state.boosts[seat] == 0:
        return Refusal.NO_BOOSTS_LEFT
    # Refusing in Blind would tell the player that the face-down card is an Ace or a Joker.
    if pick.boost and state.mode is Mode.REVEALED and not takes_boost(card):
        return Refusal.BOOST_NOT_OFFERED
    return None


def takes_boost(card: Card) -> bool:
    return card.rank < Rank.ACE


def is_doubled(clash: int) -> bool:
    return clash <= REGULAR_CLASHES and clash % CLASHES_PER_ROUND == 0


def is_sudden_death(clash: int) -> bool:
    return clash > REGULAR_CLASHES


def clock_move(state: State, seat: int, highlight: Pick | None, key: bytes) -> tuple[Pick, MadeBy]:
    if highlight is not None:
        return Pick(highlight.slot), MadeBy.CLOCK_HIGHLIGHT
    filled = [(card.rank, slot) for slot, card in enumerate(state.hands[seat]) if card]
    if state.mode is Mode.REVEALED:
        return Pick(min(filled)[1]), MadeBy.CLOCK_WEAKEST
    entry = RandomStream(key, f"timeout/{state.clash}/{seat}").below(len(filled))
    return Pick(filled[entry][1]), MadeBy.CLOCK_RANDOM


def points(rank: Rank, boosted: bool, other: Rank, other_boosted: bool) -> int:
    """What a card scores against another, before doubling."""
    if other is Rank.JOKER:
        return 0
    if rank is Rank.JOKER:
        return JOKER_POINTS
    if _upsets(rank, boosted, other):
        return UPSET_POINTS
    if _upsets(other, other_boosted, rank):
        return 0
    return WIN_POINTS if _strength(rank, boosted) > _strength(other, other_boosted) else 0


def _upsets(rank: Rank, boosted: bool, other: Rank) -> bool:
    return rank is Rank.TWO and not boosted and other is Rank.ACE


def _strength(rank: Rank, boosted: bool) -> int:
    return min(rank + BOOST_STRENGTH, Rank.ACE) if boosted else rank


def resolve(state: State, picks: Sequence[Pick], key: bytes) -> Reveal:
    clash = state.clash
    pick0, pick1 = picks
    card0, card1 = state.hands[0][pick0.slot], state.hands[1][pick1.slot]
    assert card0 and card1, "picks are checked before they are resolved"
    boosted0, boosted1 = pick0.boost and takes_boost(card0), pick1.boost and takes_boost(card1)
    points0 = points(card0.rank, boosted0, card1.rank, boosted1)
    points1 = points(card1.rank, boosted1, card0.rank, boosted0)
    upset = UPSET_POINTS in (points0, points1)
    if is_doubled(clash):
        points0, points1 = 2 * points0, 2 * points1
    plays = (
        Play(
            pick0.slot, card0, boosted0, points0, _boosts_after(clash, state.boosts[0] - boosted0)
        ),
        Play(
            pick1.slot, card1, boosted1, points1, _boosts_after(clash, state.boosts[1] - boosted1)
        ),
    )
    ending = _result_after(clash, state.score[0] + points0, state.score[1] + points1)
    return Reveal(plays, upset, ending)


def _boosts_after(clash: int, unspent: int) -> int:
    if clash == REGULAR_CLASHES:
        return SUDDEN_DEATH_BOOSTS
    if clash < REGULAR_CLASHES and clash % CLASHES_PER_ROUND == 0:
        return BOOSTS_PER_ROUND
    return unspent


def _result_after(clash: int, score0: int, score1: int) -> Result | None:
    if clash < REGULAR_CLASHES or (score0 == score1 and clash < LAST_CLASH):
        return None
    return Result.of_totals(score0, score1)


def evolve(state: State, reveal: Reveal) -> State:
    play0, play1 = reveal.plays
    drawn0, drawn1 = state.deck[:2] or (None, None)
    return State(
        state.mode,
        (_refill(state.hands[0], play0.slot, drawn0), _refill(state.hands[1], play1.slot, drawn1)),
        state.deck[2:],
        (play0.boosts_left, play1.boosts_left),
        (state.score[0] + play0.points, state.score[1] + play1.points),
        (*state.reveals, reveal),
    )


def _refill(hand: tuple[Card | None, ...], slot: int, card: Card | None) -> tuple[Card | None, ...]:
    return (*hand[:slot], card, *hand[slot + 1 :])


def result(state: State) -> Result | None:
    return state.reveals[-1].result if state.reveals else None


def totals(state: State) -> tuple[int, int]:
    return state.score


def view(state: State, seat: int) -> View:
    hand: tuple[Card | Hidden | None, ...] = state.hands[seat]
    if state.mode is Mode.BLIND:
        hand = tuple(Hidden.FACE_DOWN if card else None for card in hand)
    return View(state.mode, seat, hand, state.boosts, state.score, len(state.deck), state.reveals)


def legal_picks(seen: View) -> list[Pick]:
    """What `check` accepts from this seat: in slot order, each slot plain and then boosted."""
    picks = []
    for slot, card in enumerate(seen.hand):
        if card is None:
            continue
        picks.append(Pick(slot))
        if seen.boosts[seen.seat] and (isinstance(card, Hidden) or takes_boost(card)):
            picks.append(Pick(slot, boost=True))
    return picks
