"""Finds pairs of players between whom coins seem to pass on purpose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import hypot
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from cardclash_audit.significance import at_least_p, sign_test_p
from cardclash_engine.game import side_of
from cardclash_engine.table.events import Dealt, EndReason, Event, Outcome
from cardclash_engine.table.state import Table

Log: TypeAlias = Sequence[tuple[int, Event]]

LARGE_COINS = 30_000
ONE_WAY_SHARE = 0.8
PAIR_MATCHES = 5
# The fewest losses that make a burst, or a habit of forfeits.
_REPEATS = 3
_BURST_MS = 20_000
# A side that forfeits after no more turns than this has no cause yet to give up.
_OPENING_TURNS = 1
# How often a much better player honestly wins, and how unlikely a run must be even for them.
_SKILLED_SHARE = 0.7
_RUN_P = 0.01
# Even players' shares of a match's scoring lie this far from a half: 2.4 standard deviations, in a
# game of choices and in one without. The mean of n matches lies closer, by the root of n.
_LUCK = {True: 0.36, False: 0.6}
_THROWN_SHARE = 0.43


class Loss(NamedTuple):
    """One decided match, as coins that one player lost to one opponent."""

    ended_at_ms: int
    match_id: str
    coins: int
    is_forfeit: bool
    is_needless: bool  # a forfeit in the opening, or by a side that was not behind
    share: float | None  # the loser's, of all the scoring, if it was played out
    luck: float


class Passing:
    def __init__(self, large_coins: int = LARGE_COINS) -> None:
        self._large_coins = large_coins
        self._losses: dict[tuple[str, str], list[Loss]] = defaultdict(list)

    def add(self, table: Table, log: Log) -> None:
        start, ending = table.start, table.ending
        if not ending or not ending.payouts:
            return
        people = [(n, who.player_id) for n, who in enumerate(start.occupants) if not who.bot]
        losers = [(n, id) for n, id in people if ending.seats[n].outcome is Outcome.LOSS]
        winners = [id for n, id in people if ending.seats[n].outcome is Outcome.WIN]
        for (seat, loser), winner in product(losers, winners):
            self._losses[loser, winner].append(_loss(table, seat, log))

    def _pairs(self) -> Iterator[tuple[dict[str, Any], Sequence[Loss], Sequence[Loss]]]:
        for (giver, taker), lost in self._losses.items():
            won = self._losses.get((taker, giver), [])
            if (net := _coins(lost) - _coins(won)) > 0:
                row = {"from_player_id": giver, "to_player_id": taker}
                yield row | {"lost": len(lost), "won": len(won), "net_coins": net}, lost, won

    def one_way_rows(self) -> Iterator[dict[str, Any]]:
        for row, lost, won in self._pairs():
            if len(lost) + len(won) >= PAIR_MATCHES and _is_one_way(lost, won):
                yield row | {"p": sign_test_p(len(lost), len(won))}

    def suspect_rows(self) -> list[dict[str, Any]]:
        """All of them, most coins first: a cut-off would let small pairs hide behind large ones."""
        rows = [
            row
            | {
                "forfeits": sum(loss.is_forfeit for loss in lost),
                "seconds": (max(lost).ended_at_ms - min(lost).ended_at_ms) // 1000,
                "signs": signs,
                "last_match_id": max(lost).match_id,
            }
            for row, lost, won in self._pairs()
            if (signs := self._signs(lost, won))
        ]
        return sorted(rows, key=lambda row: (-row["net_coins"], row["last_match_id"]))

    def _signs(self, lost: Sequence[Loss], won: Sequence[Loss]) -> list[str]:
        net = _coins(lost) - _coins(won)
        signs = {
            "amount": net >= self._large_coins and _is_one_way(lost, won),
            "speed": _has_burst(lost),
            "forfeits": _forfeits_explain(lost, net),
            "count": _loses_too_often(len(lost), len(won)),
            "margin": _scores_too_little(lost, won),
        }
        return [name for name, holds in signs.items() if holds]


def _loss(table: Table, seat: int, log: Log) -> Loss:
    start, ending, side = table.start, table.ending, side_of(seat)
    assert ending
    totals = (0, 0) if table.state is None else table.game.totals(table.state)
    # Not `forfeited`: a team whose players leave plays on, and is no likelier to lose.
    is_forfeit = ending.reason in (EndReason.LEFT, EndReason.DISCONNECTED)
    is_early = len(table.past_moves) <= _OPENING_TURNS
    return Loss(
        start.started_at_ms + log[-1][0],
        start.match_id,
        start.fee * 2 // len(start.occupants),
        is_forfeit,
        is_forfeit and (is_early or totals[side] >= totals[1 - side]),
        _losers_share(table, log) if ending.reason is EndReason.WON else None,
        _LUCK[table.game.has_choices],
    )


def _losers_share(table: Table, log: Log) -> float | None:
    """Of how far both totals moved, whether a game's totals rise or fall."""
    game = table.game
    deal = next(event.deal for _, event in log if isinstance(event, Dealt))
    before, after = game.totals(game.begin(table.start.setup, deal)), game.totals(table.state)
    moved = abs(after[0] - before[0]) + abs(after[1] - before[1])
    return (1 - abs(after[0] - after[1]) / moved) / 2 if moved else None


def _coins(losses: Sequence[Loss]) -> int:
    return sum(loss.coins for loss in losses)


def _is_one_way(lost: Sequence[Loss], won: Sequence[Loss]) -> bool:
    return _coins(lost) >= ONE_WAY_SHARE * (_coins(lost) + _coins(won))


def _has_burst(lost: Sequence[Loss]) -> bool:
    ends = sorted(loss.ended_at_ms for loss in lost)
    spans = zip(ends, ends[_REPEATS - 1 :], strict=False)
    return any(last - first <= _BURST_MS for first, last in spans)


def _forfeits_explain(lost: Sequence[Loss], net: int) -> bool:
    needless = [loss for loss in lost if loss.is_needless]
    return len(needless) >= _REPEATS and 2 * _coins(needless) >= net


def _loses_too_often(lost: int, won: int) -> bool:
    return lost > won and at_least_p(lost, lost + won, _SKILLED_SHARE) < _RUN_P


def _scores_too_little(lost: Sequence[Loss], won: Sequence[Loss]) -> bool:
    """Weighted by coins, so that cheap wins do not hide dear losses."""
    shares = [(one.share, one) for one in lost if one.share is not None]
    if len(shares) < PAIR_MATCHES:
        return False
    shares += [(1 - one.share, one) for one in won if one.share is not None]
    coins = [one.coins for _, one in shares]
    luck = hypot(*(one.luck * one.coins for _, one in shares)) / sum(coins)
    return fmean([share for share, _ in shares], coins) <= min(_THROWN_SHARE, 0.5 - luck)
