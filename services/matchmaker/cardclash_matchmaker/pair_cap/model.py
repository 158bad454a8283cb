"""What a match passes between each two opponents, and whether the cap has room for it."""

from collections.abc import Iterable, Mapping

from cardclash_matchmaker.social.model import Pair, opponents
from cardclash_runtime.errors import ApiError


def stake(fee: int, team_size: int) -> int:
    """What one player can lose to one opponent: its fee, shared among the winners, rounded up."""
    return -(-fee // team_size)


def passed(fee: int, coins_in_seat_order: Mapping[str, int]) -> dict[Pair, int]:
    """What the first of each pair lost to the second, given what each seat got from the pot."""
    coins, players = coins_in_seat_order, list(coins_in_seat_order)
    each = stake(fee, len(players) // 2)
    pairs = opponents(players[0::2], players[1::2])
    return {
        (a, b): each if coins[a] < coins[b] else -each for a, b in pairs if coins[a] != coins[b]
    }


def refusal(cap: int, at_stake: int, nets_today: Iterable[int]) -> ApiError | None:
    """Either side may lose, so there must be room in the direction that has less."""
    if not at_stake or max(map(abs, nets_today), default=0) + at_stake <= cap:
        return None
    advice = "play for less" if at_stake > cap else "play for less, or wait until midnight UTC"
    # No pair's total is given: in a match of four it would be other people's business.
    cause = f"at most {cap:,} coins a day may pass between two players in lobbies"
    return ApiError("PAIR_CAP_REACHED", f"{cause}, and this match could pass more; {advice}")
