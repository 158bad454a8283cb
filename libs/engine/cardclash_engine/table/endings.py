"""How a match ends, where the coins go, and the XP."""

from collections import Counter

from cardclash_engine.game import Result, side_of
from cardclash_engine.table.events import EndReason, MatchEnded, Outcome, Payout, SeatEnding
from cardclash_engine.table.state import Table

XP = {Outcome.WIN: 30, Outcome.DRAW: 15, Outcome.LOSS: 10}

_WIN_FOR_SIDE = (Result.SIDE0, Result.SIDE1)


def played_out(table: Table, result: Result) -> MatchEnded:
    reason = EndReason.DRAWN if result is Result.DRAW else EndReason.WON
    return _decided(table, reason, result, forfeiter=None)


def forfeit(table: Table, seat: int, reason: EndReason) -> MatchEnded:
    return _decided(table, reason, _WIN_FOR_SIDE[1 - side_of(seat)], forfeiter=seat)


def left_early(table: Table, leaver: int) -> MatchEnded:
    return _fees_back(table, EndReason.LEFT_EARLY, leaver)


def void(table: Table, reason: EndReason) -> MatchEnded:
    return _fees_back(table, reason, leaver=None)


def _fees_back(table: Table, reason: EndReason, leaver: int | None) -> MatchEnded:
    seats = tuple(
        SeatEnding(Outcome.LOSS if n == leaver else Outcome.VOID, n == leaver, table.start.fee, 0)
        for n in range(len(table.seats))
    )
    return MatchEnded(reason, None, seats, payouts=())


def _decided(table: Table, reason: EndReason, result: Result, forfeiter: int | None) -> MatchEnded:
    fee = table.start.fee
    # The sides are equal in size, so a winner's equal share of the pot is two fees.
    coins = {Outcome.WIN: 2 * fee, Outcome.DRAW: fee, Outcome.LOSS: 0}
    seats = []
    winnings: Counter[str] = Counter()
    for number, seat in enumerate(table.seats):
        outcome = _outcome(result, number)
        forfeited = number == forfeiter or seat.left
        xp = XP[outcome] if table.start.earns_xp and not forfeited and not seat.bot else 0
        seats.append(SeatEnding(outcome, forfeited, coins[outcome], xp))
        if outcome is Outcome.WIN and fee:
            winnings[table.start.occupants[number].account] += coins[outcome]
    return MatchEnded(reason, result, tuple(seats), tuple(map(Payout._make, winnings.items())))


def _outcome(result: Result, seat: int) -> Outcome:
    if result is Result.DRAW:
        return Outcome.DRAW
    return Outcome.WIN if result is _WIN_FOR_SIDE[side_of(seat)] else Outcome.LOSS
