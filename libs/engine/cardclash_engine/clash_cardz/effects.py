"""What each of the 17 effects does: one function each, named after its kind.

turn.py says when each is called. `owner` is the seat whose effect it is, and `cards` are its cards
with that effect that may act now; there is at least one. How long an effect stays and which block
keeps it from activating is in `cards.TRAITS`.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from cardclash_engine.clash_cardz.board import Contestant, InPlay
from cardclash_engine.clash_cardz.cards import Blocks
from cardclash_engine.clash_cardz.model import Copy, What

Cards: TypeAlias = Sequence[InPlay]
Rule: TypeAlias = Callable[[Contestant, Cards], None]

HAUNT_DIVISOR = 4


def pct(x: int, percent: int) -> int:
    return x * percent // 100


# Before the flip.


def roulette(owner: Contestant, cards: Cards) -> None:
    foe = owner.foe
    if _flips_heads(foe, "roulette", cards[0]) and foe.draw_pile:
        top, foe.draw_pile = foe.draw_pile[0], foe.draw_pile[1:]
        foe.discard_pile += (top,)
        foe.note(What.MILLED, cards[0], other=Copy(top, foe.number, 0))
    for card in cards:
        owner.active.remove(card)
        owner.discard_pile += (card.copy.card,)


def infatuation(owner: Contestant, cards: Cards) -> None:
    foe = owner.foe
    if not _flips_heads(foe, "infatuation", cards[0]):
        foe.tails_by = foe.attack_blocked_by = cards[0]


def _flips_heads(seat: Contestant, purpose: str, cause: InPlay) -> bool:
    heads = seat.stream(purpose).heads()
    seat.note(What.HEADS if heads else What.TAILS, cause)
    return heads


# At the flip.


def priority(owner: Contestant, cards: Cards) -> bool:
    """Whether the owner wins the flip whatever the elements."""
    for card in cards:
        card.running, card.turns_left = False, 0
        owner.note(What.PRIORITY_LOST if owner.tails_by else What.PRIORITY_WON, card)
    return owner.tails_by is None


def disable(owner: Contestant, cards: Cards) -> None:
    owner.foe.disabled_by = cards[0]
    owner.foe.effects = {}
    owner.attack_blocked_by = None  # the foe's Infatuation has flipped its coin already


def stun(owner: Contestant, cards: Cards) -> None:
    foe = owner.foe
    for card in cards:
        if card.effect.blocks is not Blocks.HEAL:
            foe.attack_blocked_by = card
        if card.effect.blocks is not Blocks.ATTACK:
            foe.heal_blocked_by = card


def revive(owner: Contestant, cards: Cards) -> None:
    if owner.discard_pile:
        # Code points sort as their UTF-8 bytes do.
        pile = sorted(owner.discard_pile)
        chosen = pile[owner.stream("revive").below(len(pile))]
        owner.draw_pile += (chosen,)
        owner.note(What.REVIVED, cards[0], other=Copy(chosen, owner.number, 0))


# The winner's hit and heal. While these act, the loser's `incoming` is that hit alone.


def damage_boosting_3(owner: Contestant, cards: Cards) -> None:
    _boost(owner.foe, cards[0], cards[0].effect.amount)


def damage_boosting_1(owner: Contestant, cards: Cards) -> None:
    hitter, hit = owner.flipped, owner.foe.incoming
    for card in cards:
        if card.card.element is hitter.card.element:
            card.running = False
            # The percentages add up before they are rounded; each card is credited its share.
            gained = pct(hit, hitter.carried)
            hitter.carried += card.effect.percent
            _boost(owner.foe, card, pct(hit, hitter.carried) - gained)


def damage_boosting_2(owner: Contestant, cards: Cards) -> None:
    card, gain = cards[0], pct(owner.foe.incoming, cards[0].effect.percent)
    for ally in owner.allies_of(card):
        if ally.card.element is card.effect.element:
            _boost(owner.foe, card, gain, ally.copy)


def _boost(target: Contestant, cause: InPlay, amount: int, ally: Copy | None = None) -> None:
    target.incoming += amount
    target.note(What.BOOSTED, cause, amount, ally)


def damage_nerfing(owner: Contestant, cards: Cards) -> None:
    hit, percent = owner.incoming, 0
    for card in cards:
        if card.effect.element is owner.foe.flipped.card.element:
            card.running = False
            lost = pct(hit, percent)
            percent = min(percent + card.effect.percent, 100)
            _reduce(owner, card, pct(hit, percent) - lost)


def _reduce(target: Contestant, cause: InPlay, amount: int) -> None:
    target.incoming -= amount
    target.note(What.REDUCED, cause, amount)


def multi_heal(owner: Contestant, cards: Cards) -> None:
    _heal(owner, cards[0], owner.healing * (cards[0].effect.factor - 1))


def _heal(target: Contestant, cause: InPlay, amount: int) -> None:
    target.healing += amount
    target.note(What.HEALED, cause, amount)


# End-of-turn hits.


def multi_attack_1(owner: Contestant, cards: Cards) -> None:
    for card in cards:
        _hit(owner.foe, card, card.card.damage + pct(card.card.damage, card.carried))


def multi_attack_2(owner: Contestant, cards: Cards) -> None:
    for card in cards:
        for ally in owner.allies_of(card):
            damage = ally.card.damage
            _hit(owner.foe, card, damage + pct(damage, card.carried), ally.copy)


def haunt(owner: Contestant, cards: Cards) -> None:
    for card in cards:
        _hit(owner.foe, card, card.card.damage // HAUNT_DIVISOR)


def _hit(target: Contestant, cause: InPlay, amount: int, ally: Copy | None = None) -> None:
    if amount:
        target.incoming += amount
        target.note(What.HIT, cause, amount, ally)


# The totals. Each of these stays for one turn, so a seat never has two of them.


def damage_reduction(owner: Contestant, cards: Cards) -> None:
    _reduce(owner, cards[0], pct(owner.incoming, cards[0].effect.percent))


def conversion_heal(owner: Contestant, cards: Cards) -> None:
    if owner.heal_blocked_by:
        owner.note(What.HEAL_BLOCKED, owner.heal_blocked_by, other=cards[0].copy)
        return
    converted = pct(owner.incoming, cards[0].effect.percent)
    _reduce(owner, cards[0], converted)
    _heal(owner, cards[0], converted)


def damage_reflecting(owner: Contestant, cards: Cards) -> None:
    # Kept apart from `incoming`, since nothing modifies it.
    owner.foe.reflected = pct(owner.incoming, cards[0].effect.percent)
    owner.foe.note(What.HIT, cards[0], owner.foe.reflected)
