"""Looks over many matches for what no single log can show. Each section is a list of rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from cardclash_audit.passing import LARGE_COINS, Passing
from cardclash_audit.significance import Shuffles, chi_squared_p, low_mean_p, sign_test_p
from cardclash_engine.game import side_of
from cardclash_engine.table import events as ev
from cardclash_engine.table.state import Table
from cardclash_log import codec
from cardclash_log.games import BY_NAME
from cardclash_log.rerun import WrongEventError, rerun
from cardclash_log.review.games import GAMES
from cardclash_log.review.games.interface import Hands

Row: TypeAlias = dict[str, Any]

SUSPICIOUS_P = 0.001
MAX_LISTED = 50
LEAVER_P = 0.05

_LEADERS = ("house_ahead", "house_behind", "player_ahead", "level")


class Report:
    def __init__(self, large_coins: int = LARGE_COINS) -> None:
        self.matches = 0
        self.invalid = 0
        self._shuffles: dict[tuple[str, int], Shuffles] = {}
        self._house: dict[tuple[str, str, int], Counter[str]] = defaultdict(Counter)
        self._voids: dict[str, Counter[str]] = defaultdict(Counter)
        # By game and player, with "" for all players: its early exits, and their hands' sum.
        self._exits: dict[tuple[Hands, str], list[float]] = defaultdict(lambda: [0, 0.0])
        self._passing = Passing(large_coins)

    def add(self, events: Sequence[bytes]) -> None:
        try:
            log = list(codec.decode_all(events))
            table = rerun(log)
        except (codec.UnreadableEventError, WrongEventError):
            self.invalid += 1
            return
        ending = table.ending
        assert ending
        self.matches += 1
        for _, event in log:
            if isinstance(event, ev.Dealt):
                self._add_deal(table.start.game, event.deal)
        house = _house_side(table.start)
        if house is not None:
            self._add_house(table.start, ending, house)
        if ending.reason is ev.EndReason.LEFT_EARLY:
            self._add_exit(table)
        elif ending.result is None:
            self._voids[ending.reason.value][_leader(table, house)] += 1
        self._passing.add(table, log)

    def _add_deal(self, game: str, deal: Any) -> None:
        for order in filter(None, GAMES[game].shuffles(deal)):
            if (game, len(order)) not in self._shuffles:
                self._shuffles[game, len(order)] = Shuffles(order)
            self._shuffles[game, len(order)].add(order)

    def _add_house(self, start: ev.MatchStarted, ending: ev.MatchEnded, side: int) -> None:
        mode = BY_NAME[start.game].mode_title(start.setup).lower()
        tally = self._house[start.game, mode, start.fee]
        tally[ending.seats[side].outcome if ending.result else ev.Outcome.VOID] += 1
        for who, seat in zip(start.occupants, ending.seats, strict=True):
            tally["coins"] += seat.coins - start.fee if who.bot else 0

    def _add_exit(self, table: Table) -> None:
        hands = GAMES[table.start.game].hands
        # Without a fee there is nothing to shop for.
        if hands is None or table.state is None or not table.start.fee:
            return
        seat = next(n for n, one in enumerate(table.seats) if one.left)
        if (strength := hands.strength(table.state, seat)) is not None:
            for player_id in ("", table.start.occupants[seat].player_id):
                self._exits[hands, player_id][0] += 1
                self._exits[hands, player_id][1] += strength

    def sections(self) -> dict[str, list[Row]]:
        return {
            "shuffles": [*self._shuffle_rows()],
            "house": [*self._house_rows()],
            "voids": [*self._void_rows()],
            "early_leavers": _least_likely([*self._exit_rows()]),
            "one_way_pairs": _least_likely([*self._passing.one_way_rows()]),
            "passed_coins": self._passing.suspect_rows(),
        }

    def _shuffle_rows(self) -> Iterator[Row]:
        for (game, _), shuffles in sorted(self._shuffles.items()):
            row = {"game": game, "shuffles": shuffles.count, "degrees_of_freedom": shuffles.freedom}
            if shuffles.count < shuffles.needed or not shuffles.freedom:
                verdict = f"too few: the test needs {shuffles.needed}"
                yield row | {"chi_squared": None, "p": None, "verdict": verdict}
                continue
            statistic = shuffles.statistic()
            p = chi_squared_p(statistic, shuffles.freedom)
            verdict = "not uniform" if p < SUSPICIOUS_P else "no sign of bias"
            yield row | {"chi_squared": round(statistic, 1), "p": p, "verdict": verdict}

    def _house_rows(self) -> Iterator[Row]:
        for (game, mode, fee), tally in sorted(self._house.items()):
            won, lost = tally[ev.Outcome.WIN], tally[ev.Outcome.LOSS]
            yield {
                "game": game,
                "mode": mode,
                "fee": fee,
                "won": won,
                "lost": lost,
                "drawn": tally[ev.Outcome.DRAW],
                "void": tally[ev.Outcome.VOID],
                "win_rate": round(won / (won + lost), 3) if won + lost else None,
                "net_coins": tally["coins"],
            }

    def _void_rows(self) -> Iterator[Row]:
        for reason, tally in sorted(self._voids.items()):
            ahead, behind = tally["house_ahead"], tally["house_behind"]
            p = sign_test_p(ahead, behind) if ahead + behind else None
            yield {"ending": reason, **{leader: tally[leader] for leader in _LEADERS}, "p": p}

    def _exit_rows(self) -> Iterator[Row]:
        for (hands, player_id), (exits, strengths) in self._exits.items():
            p = low_mean_p(strengths / exits, int(exits), hands.fair_strength, hands.deviation)
            if not player_id or (exits > 1 and p < LEAVER_P):
                yield {
                    "player_id": player_id or "all",
                    "exits": exits,
                    "mean_card": round(strengths / exits, 2),
                    "fair_mean_card": round(hands.fair_strength, 2),
                    "p": p,
                }


def _house_side(start: ev.MatchStarted) -> int | None:
    """The side on which the house has more seats, and so wants to win."""
    if start.kind is not ev.Kind.QUICK:
        return None
    bots = Counter(side_of(seat) for seat, who in enumerate(start.occupants) if who.bot)
    return None if bots[0] == bots[1] else int(bots[1] > bots[0])


def _leader(table: Table, house: int | None) -> str:
    totals = (0, 0) if table.state is None else table.game.totals(table.state)
    if totals[0] == totals[1]:
        return "level"
    if house is None:
        return "player_ahead"
    return "house_ahead" if totals[house] == max(totals) else "house_behind"


def _least_likely(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row.get("player_id") != "all", row["p"]))[:MAX_LISTED]
