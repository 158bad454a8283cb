"""What the verification of a file found, and what it could not check."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cardclash_log.export_parts import Period
from cardclash_log.review.times import iso
from cardclash_seal.leaves import Transfer

MAX_LISTED = 1000


class Fault(NamedTuple):
    match_id: str | None  # None when it is the file's as a whole
    event: int | None  # None when no one event is to blame
    problem: str


class Unchecked(NamedTuple):
    code: str
    detail: str


class TournamentSummary(NamedTuple):
    tournament_id: str
    state: str = "in doubt"  # or "finished" or "called off"
    players: int = 0
    pool: int = 0
    winner: str | None = None
    # The pairings that were decided so.
    forfeits: int = 0
    lots: int = 0
    head: str = ""

    def line(self) -> str:
        how = f"finished, and {self.winner or 'nobody'} won" if self.state == "finished" else None
        return (
            f"Tournament {self.tournament_id} {how or 'was called off'}. Players: {self.players}. "
            f"Pool: {self.pool:,}. Pairings by forfeit: {self.forfeits}, and by lot: {self.lots}."
        )


@dataclass
class Coverage:
    """What one export of a period shows about it."""

    period: Period
    # Whether signed logs show that nothing of the period is left out.
    is_complete: bool = False
    # How many, and the coins that they made.
    grants: tuple[int, int] = (0, 0)
    adjustments: tuple[int, int] = (0, 0)
    orders: tuple[int, int] = (0, 0)  # a portal's, which are among the adjustments
    # By staff, of matches of any period, and what the house paid for them.
    match_refunds: tuple[int, int] = (0, 0)

    def add(self, transfer: Transfer) -> None:
        coins = -sum(entry.amount for entry in transfer.entries if entry.account == "mint")
        if transfer.kind == "grant":
            self.grants = self.grants[0] + 1, self.grants[1] + coins
        elif transfer.kind == "adjustment" and transfer.match_id:
            paid = sum(entry.amount for entry in transfer.entries if entry.amount > 0)
            self.match_refunds = self.match_refunds[0] + 1, self.match_refunds[1] + paid
        elif transfer.kind == "adjustment":
            self.adjustments = self.adjustments[0] + 1, self.adjustments[1] + coins
        if transfer.order_id:
            self.orders = self.orders[0] + 1, self.orders[1] + coins

    def as_json(self) -> dict[str, Any]:
        made = {"grants": self.grants, "adjustments": self.adjustments, "orders": self.orders}
        made["match_refunds"] = self.match_refunds
        return {
            "from": iso(self.period.from_ms),
            "to": iso(self.period.to_ms),
            "complete": self.is_complete,
            **{name: {"count": count, "coins": coins} for name, (count, coins) in made.items()},
        }

    def lines(self) -> Iterator[str]:
        whole = " No match or transfer of it is missing." * self.is_complete
        yield f"Period: {iso(self.period.from_ms)} to {iso(self.period.to_ms)}.{whole}"
        made = {"Grants": self.grants, "Adjustments": self.adjustments}
        for name, (count, coins) in (made | {"Of those, a portal's orders": self.orders}).items():
            if count:
                yield f"{name}: {count:,}, for {coins:+,} coins."
        if self.match_refunds[0]:
            yield "Matches refunded by staff: {:,}, for {:,} coins.".format(*self.match_refunds)


@dataclass
class Verdict:
    matches: int = 0
    failed: int = 0
    # Paid matches whose coins the file does not show arriving.
    unsettled: int = 0
    without_ledger: int = 0
    stand_ins: list[str] = field(default_factory=list)
    is_pinned: bool = False
    faults: list[Fault] = field(default_factory=list)
    has_own_keys: bool = False
    sealed: int = 0  # matches that a signed log has just so
    periods: list[Coverage] = field(default_factory=list)
    checkpoints: dict[str, str] = field(default_factory=dict)  # the last of each origin
    unchecked: list[Unchecked] = field(default_factory=list)
    unlisted: int = 0  # faults beyond MAX_LISTED
    tournaments: list[TournamentSummary] = field(default_factory=list)

    def fail(self, problem: str, match_id: str | None = None, event: int | None = None) -> None:
        if len(self.faults) < MAX_LISTED:
            self.faults.append(Fault(match_id, event, problem))
        else:
            self.unlisted += 1

    def fail_tournament(self, tournament_id: str, problem: str) -> None:
        self.fail(f"tournament {tournament_id:.40}: {problem}")

    def leave(self, code: str, detail: str) -> None:
        if len(self.unchecked) < MAX_LISTED and (code, detail) not in self.unchecked:
            self.unchecked.append(Unchecked(code, detail))

    @property
    def ok(self) -> bool:
        return not self.faults

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "matches": self.matches,
            "failed": self.failed,
            "unsettled": self.unsettled,
            "without_ledger": self.without_ledger,
            "stand_ins": self.stand_ins,
            "tournaments": [one._asdict() for one in self.tournaments],
            "problems": [fault._asdict() for fault in self.faults],
            "unlisted_problems": self.unlisted,
            "sealed": self.sealed,
            "keys": "given" if self.has_own_keys else "file" if self.checkpoints else None,
            "checkpoints": list(self.checkpoints.values()),
            "periods": [coverage.as_json() for coverage in self.periods],
            "unchecked": [one._asdict() for one in self.unchecked],
        }

    def lines(self) -> Iterator[str]:
        for match_id, event, problem in self.faults:
            where = f"match {match_id}" + ("" if event is None else f", event {event}")
            yield f"FAILED: {problem}" if match_id is None else f"FAILED: {where}: {problem}"
        if self.unlisted:
            yield f"Problems that are not listed: {self.unlisted:,}."
        counted = f"{self.matches:,} {'match' if self.matches == 1 else 'matches'}"
        if self.ok:
            cups = len(self.tournaments)
            both = f"{cups:,} tournament{'s' * (cups != 1)} and " * bool(cups) + counted
            yield f"OK: {both} verified{', with the head that was given' * self.is_pinned}."
            yield from (one.line() for one in self.tournaments[:MAX_LISTED])
        elif self.failed:
            yield f"{self.failed:,} of {counted} failed."
        if self.ok and self.sealed:
            whose = "given" if self.has_own_keys else "in the file"
            yield f"Sealed just so, under the keys {whose}: {self.sealed:,} of {counted}."
        for coverage in self.periods:
            yield from coverage.lines()
        if self.unsettled:
            yield f"Paid matches whose pot was not yet settled: {self.unsettled:,}."
        if self.without_ledger:
            yield f"Paid matches with no ledger entries to check: {self.without_ledger:,}."
        yield from map(about_stand_in, self.stand_ins)
        yield from (f"Not checked: {detail}." for _, detail in self.unchecked)


def about_stand_in(match_id: str) -> str:
    return (
        f"Match {match_id} has only a stand-in for its log, which could not be read. "
        "It is void and its fees went back. Its play cannot be checked."
    )
