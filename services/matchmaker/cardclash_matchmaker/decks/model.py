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
    plan: str = ""


@dataclass(frozen=True)
class Choice:
    deck_id: str
    brought: Counts | None  # what the player's ticket or seat holds


def deck_brought(choice: Choice, decks: list[Deck]) -> Deck | None:
    """Known by its cards, since the saved deck may have changed. If none has them, it has no id."""
    if choice.brought is None:
        return None
    chosen_first = sorted(decks, key=lambda deck: deck.id != choice.deck_id)
    same = (deck for deck in chosen_first if dict(deck.counts) == choice.brought)
    return next(same, Deck("", "", choice.brought))


def cards_refusal(counts: Counts, card_set: CardSet) -> ApiError | None:
    problems = check_deck(counts, card_set)
    return ApiError("INVALID_DECK", str(Invalid(problems))) if problems else None


def limit_refusal(name: str, saved_names: set[str], max_decks: int) -> ApiError | None:
    """Saving under a name that is in use replaces that deck, and so needs no room."""
    if len(saved_names - {name}) >= max_decks:
        return ApiError("LIMIT_REACHED", f"you already have {max_decks} decks")
    return None


def replacing_refusal(namesake: Deck, counts: Counts, is_rename: bool) -> ApiError | None:
    """For a caller that wants no other deck lost."""
    # The same cards under the same name are most likely this very call, repeated.
    if namesake.counts == counts and not is_rename:
        return None
    return ApiError("INVALID_NAME", "you already have a deck with this name")
