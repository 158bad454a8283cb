"""A deck, and how many a player may keep."""

from dataclasses import dataclass

from cardclash_cards.card_set import CardSet, Counts, check_deck
from cardclash_cards.problems import Invalid
from cardclash_runtime.errors import ApiError


@dataclass(frozen=True)
class Deck:
    id: str
    name: str
    counts: Counts
    is_starter: bool = False


def cards_refusal(counts: Counts, card_set: CardSet) -> ApiError | None:
    problems = check_deck(counts, card_set)
    return ApiError("INVALID_DECK", str(Invalid(problems))) if problems else None


def limit_refusal(name: str, saved_names: set[str], max_decks: int) -> ApiError | None:
    """Saving under a name that is in use replaces that deck, and so needs no room."""
    if len(saved_names - {name}) >= max_decks:
        return ApiError("LIMIT_REACHED", f"you already have {max_decks} decks")
    return None
