"""What a Clash Cardz card is. The cards themselves are data, which comes in with each match."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Element(StrEnum):
    GREEN = "green"
    BLUE = "blue"
    RED = "red"


BEATS = {Element.GREEN: Element.BLUE, Element.BLUE: Element.RED, Element.RED: Element.GREEN}


class Kind(StrEnum):
    """The effects. What each does is the function of the same name in effects.py."""

    DAMAGE_BOOSTING_1 = "damage_boosting_1"
    DAMAGE_BOOSTING_2 = "damage_boosting_2"
    DAMAGE_BOOSTING_3 = "damage_boosting_3"
    MULTI_ATTACK_1 = "multi_attack_1"
    MULTI_ATTACK_2 = "multi_attack_2"
    HAUNT = "haunt"
    MULTI_HEAL = "multi_heal"
    CONVERSION_HEAL = "conversion_heal"
    DAMAGE_REDUCTION = "damage_reduction"
    DAMAGE_REFLECTING = "damage_reflecting"
    DAMAGE_NERFING = "damage_nerfing"
    PRIORITY = "priority"
    STUN = "stun"
    INFATUATION = "infatuation"
    ROULETTE = "roulette"
    DISABLE = "disable"
    REVIVE = "revive"


class Blocks(StrEnum):
    ATTACK = "attack"
    HEAL = "heal"
    BOTH = "both"


class Effect(NamedTuple):
    """Only the fields that `TRAITS` lists for the kind are set, and perhaps the condition."""

    kind: Kind
    percent: int = 0
    amount: int = 0
    turns: int = 0
    factor: int = 0
    element: Element | None = None
    blocks: Blocks | None = None
    condition: str | None = None  # the name or group that another active card must have


class Card(NamedTuple):
    id: str
    name: str
    element: Element
    damage: int
    heal: int = 0
    groups: tuple[str, ...] = ()
    effect: Effect | None = None

    def meets(self, condition: str) -> bool:
        return condition == self.name or condition in self.groups


class Stays(Enum):
    """How long a card stays on the table once its effect has activated."""

    NO = auto()
    ONE_TURN = auto()
    ITS_TURNS = auto()
    UNTIL_USED = auto()


class Traits(NamedTuple):
    fields: tuple[str, ...]
    stays: Stays
    sort: Blocks | None = None  # the block that keeps it from activating


TRAITS = {
    Kind.DAMAGE_BOOSTING_1: Traits(("percent",), Stays.UNTIL_USED),
    Kind.DAMAGE_BOOSTING_2: Traits(("percent", "element"), Stays.NO, Blocks.ATTACK),
    Kind.DAMAGE_BOOSTING_3: Traits(("amount",), Stays.NO, Blocks.ATTACK),
    Kind.MULTI_ATTACK_1: Traits(("turns",), Stays.ITS_TURNS, Blocks.ATTACK),
    Kind.MULTI_ATTACK_2: Traits(("turns",), Stays.ITS_TURNS, Blocks.ATTACK),
    Kind.HAUNT: Traits(("turns",), Stays.ITS_TURNS, Blocks.ATTACK),
    Kind.MULTI_HEAL: Traits(("factor",), Stays.NO, Blocks.HEAL),
    Kind.CONVERSION_HEAL: Traits(("percent",), Stays.ONE_TURN, Blocks.HEAL),
    Kind.DAMAGE_REDUCTION: Traits(("percent",), Stays.ONE_TURN),
    Kind.DAMAGE_REFLECTING: Traits(("percent",), Stays.ONE_TURN),
    Kind.DAMAGE_NERFING: Traits(("percent", "element"), Stays.UNTIL_USED),
    Kind.PRIORITY: Traits((), Stays.ONE_TURN),
    Kind.STUN: Traits(("turns", "blocks"), Stays.ITS_TURNS),
    Kind.INFATUATION: Traits(("turns",), Stays.ITS_TURNS),
    Kind.ROULETTE: Traits((), Stays.UNTIL_USED),
    Kind.DISABLE: Traits((), Stays.NO),
    Kind.REVIVE: Traits((), Stays.NO),
}
