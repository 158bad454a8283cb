"""How the pool is split."""

from collections.abc import Sequence

from cardclash_engine.tournament.events import Standing
from cardclash_engine.tournament.terms import weights


def standings(pool: int, split: Sequence[int], ties: Sequence[Sequence[str]]) -> list[Standing]:
    """Places and prizes for `ties`: the groups of players who came equally far, best first.

    A group shares the worth of all the places that it covers. Places that nobody holds are left
    out, which scales the others up. Shares are rounded down, and the coins left over go to the
    best group.
    """
    by_place = weights(split)
    whole = sum(by_place[: sum(map(len, ties))])
    result: list[Standing] = []
    for tie in ties:
        above = len(result)
        each = pool * sum(by_place[above : above + len(tie)]) // (whole * len(tie))
        result += (Standing(player_id, above + 1, each) for player_id in tie)
    each, odd = divmod(pool - sum(standing.prize for standing in result), len(ties[0]))
    for number, best in enumerate(result[: len(ties[0])]):
        result[number] = best._replace(prize=best.prize + each + (number < odd))
    return result
