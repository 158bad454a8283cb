"""A card's rules text, generated from its data so that the two cannot disagree."""

from cardclash_engine.clash_cardz.cards import Blocks, Card, Kind
from cardclash_engine.clash_cardz.effects import HAUNT_DIVISOR

# Each effect's title and wording.
_TEXTS = {
    Kind.DAMAGE_BOOSTING_1: ("Damage Boosting I", "your next hit by a {own} card gains {percent}%"),
    Kind.DAMAGE_BOOSTING_2: (
        "Damage Boosting II",
        "this hit gains {percent}% for each {element} ally",
    ),
    Kind.DAMAGE_BOOSTING_3: ("Damage Boosting III", "this hit gains {amount} damage"),
    Kind.MULTI_ATTACK_1: ("Multi Attack I", "hits again for {damage} on {turns}"),
    Kind.MULTI_ATTACK_2: ("Multi Attack II", "each ally hits for its damage on {turns}"),
    Kind.HAUNT: ("Haunt", "hits for {quarter} on {turns}"),
    Kind.MULTI_HEAL: ("Multi Heal", "heals {factor} times as much"),
    Kind.CONVERSION_HEAL: (
        "Conversion Heal",
        "{percent}% of the damage to you heals you instead on {turns}",
    ),
    Kind.DAMAGE_REDUCTION: ("Damage Reduction", "you take {percent}% less damage on {turns}"),
    Kind.DAMAGE_REFLECTING: (
        "Damage Reflecting",
        "your foe also takes {percent}% of the damage to you on {turns}",
    ),
    Kind.DAMAGE_NERFING: (
        "Damage Nerfing",
        "your foe's next hit by a {element} card loses {percent}%",
    ),
    Kind.PRIORITY: ("Priority", "you win the next flip"),
    Kind.STUN: ("Stun", "your foe cannot {blocked} on {turns}"),
    Kind.INFATUATION: (
        "Infatuation",
        "your foe must flip heads to attack or use Priority on {turns}",
    ),
    Kind.ROULETTE: ("Roulette", "your foe flips a coin, and on heads discards their top card"),
    Kind.DISABLE: ("Disable", "win or lose, your foe has no effects this turn"),
    Kind.REVIVE: ("Revive", "a random card from your discard pile goes under your draw pile"),
}

_BLOCKED = {Blocks.ATTACK: "attack", Blocks.HEAL: "heal", Blocks.BOTH: "attack or heal"}


def effect_title(kind: Kind) -> str:
    return _TEXTS[kind][0]


def rules_text(card: Card) -> str:
    """What the card's effect does, in English; empty for a card with none."""
    effect = card.effect
    if effect is None:
        return ""
    title, wording = _TEXTS[effect.kind]
    does = wording.format(
        own=card.element.title(),
        damage=card.damage,
        quarter=card.damage // HAUNT_DIVISOR,
        percent=effect.percent,
        amount=effect.amount,
        factor=effect.factor,
        element=effect.element and effect.element.title(),
        blocked=effect.blocks and _BLOCKED[effect.blocks],
        turns=(
            f"the next {effect.turns} attacking turns"
            if effect.turns > 1
            else "the next attacking turn"
        ),
    )
    condition = f" (with {effect.condition})" if effect.condition else ""
    return f"{title}{condition}: {does}."
