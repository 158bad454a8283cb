"""One card as plain data, the shape that card sets and scenarios share."""

from cardclash_cards.fields import Fields
from cardclash_cards.problems import quote
from cardclash_engine.clash_cardz.cards import TRAITS, Blocks, Card, Effect, Element, Kind

MAX_NAME_CHARS = 40
MAX_GROUPS = 8
# With these, no amount in a match of 30-card decks overflows the API's 32 bits.
MAX_POINTS = 10_000
MAX_BOOST_PERCENT = 500
MAX_TURNS = 30
MAX_FACTOR = 10

_CARD_FIELDS = ("id", "name", "element", "damage", "heal", "groups", "effect")
_BOOSTS = (Kind.DAMAGE_BOOSTING_1, Kind.DAMAGE_BOOSTING_2)


def read_card(table: dict[str, object], faults: list[str]) -> Card:
    """The card, of which only the names can be trusted if anything was added to `faults`."""
    fields = Fields(table, faults)
    fields.allow_only(_CARD_FIELDS)
    return Card(
        fields.text("id", MAX_NAME_CHARS),
        fields.text("name", MAX_NAME_CHARS),
        fields.choice("element", Element) or Element.GREEN,
        fields.number("damage", 0, MAX_POINTS),
        fields.number("heal", 0, MAX_POINTS),
        tuple(
            name
            for group in fields.items("groups", MAX_GROUPS)
            if (name := fields.as_text("a group", group, MAX_NAME_CHARS))
        ),
        _read_effect(fields.get("effect"), faults),
    )


def _read_effect(table: object, faults: list[str]) -> Effect | None:
    if table is None:
        return None
    if not isinstance(table, dict):
        faults.append(f"effect should be a table with a kind, not {quote(table)}")
        return None
    fields = Fields(table, faults, "effect.")
    kind = fields.choice("kind", Kind)
    condition = None if fields.get("with") is None else fields.text("with", MAX_NAME_CHARS)
    if kind is None:
        return Effect(Kind.PRIORITY, condition=condition)  # so that its condition is checked too
    takes = TRAITS[kind].fields
    fields.allow_only(("kind", *takes, "with"))

    def number(key: str, least: int, most: int) -> int:
        return fields.number(key, least, most) if key in takes else 0

    return Effect(
        kind,
        number("percent", 0, MAX_BOOST_PERCENT if kind in _BOOSTS else 100),
        number("amount", 0, MAX_POINTS),
        number("turns", 1, MAX_TURNS),
        number("factor", 1, MAX_FACTOR),
        fields.choice("element", Element) if "element" in takes else None,
        fields.choice("blocks", Blocks) if "blocks" in takes else None,
        condition,
    )


def card_data(card: Card) -> dict[str, object]:
    """What `read_card` reads back as this card."""
    data: dict[str, object] = card._asdict() | {"groups": list(card.groups)}
    del data["effect"]
    if effect := card.effect:
        keys = ("kind", *TRAITS[effect.kind].fields)
        condition = {"with": effect.condition} if effect.condition else {}
        data["effect"] = {key: getattr(effect, key) for key in keys} | condition
    return data
