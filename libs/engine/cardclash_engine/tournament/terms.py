"""Which terms a tournament may have."""

from collections.abc import Iterator, Sequence

from cardclash_engine.tournament.events import RULES_VERSION, Terms

MIN_PLAYERS = 4
MAX_PLAYERS = 256
WHOLE_POOL = 100
MAX_SPLIT_PARTS = MAX_PLAYERS.bit_length()


def problems(terms: Terms) -> Iterator[str]:
    """What is wrong with the terms, in words for whoever set them."""
    split = terms.split
    if terms.rules_version != RULES_VERSION:
        yield f"this program does not know version {terms.rules_version} of a tournament's rules"
    if not MIN_PLAYERS <= terms.size <= MAX_PLAYERS:
        yield f"a tournament is for {MIN_PLAYERS} to {MAX_PLAYERS} players, not {terms.size}"
    if min(terms.fee, terms.house_coins, terms.countdown_ms) < 0:
        yield "the fee, the house's sum and the countdown cannot be negative"
    if sum(split) != WHOLE_POOL:
        yield f"the split must add up to {WHOLE_POOL} percent, not {sum(split)}"
    if any(percent < 1 for percent in split):
        yield "each part of the split must be at least 1 percent"
    if len(split) > MAX_SPLIT_PARTS:
        yield f"the split has at most {MAX_SPLIT_PARTS} parts, not {len(split)}"
    elif (by_place := weights(split)) != sorted(by_place, reverse=True):
        yield "the split may not give a player more than one who went further"


def weights(split: Sequence[int]) -> list[int]:
    """What each place is worth, from the first. The split's parts cover 1, 1, 2, 4, ... places."""
    result = []
    for part, percent in enumerate(split):
        places = 1 << max(part - 1, 0)
        result += [percent * (MAX_PLAYERS // 2 // places)] * places
    return result
