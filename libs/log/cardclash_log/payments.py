"""Holds a match's ledger entries against its log."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cardclash_engine.table.events import HOUSE_ACCOUNT, MatchEnded, MatchStarted

# Far more than hosts' clocks differ by, or than a pairing may wait for its match to start.
SLACK_MS = 3_600_000


class Entry(NamedTuple):
    """One signed row of the ledger."""

    transfer_id: int
    kind: str
    account: str
    amount: int
    at_ms: int


class Ledger(NamedTuple):
    """What the wallet holds about one match, or one tournament."""

    entries: Sequence[Entry]
    head: bytes | None  # the log's head as the settlement recorded it; None until then


class Mismatch(NamedTuple):
    code: str  # such as "double_payout"
    detail: str


def mismatches(
    start: MatchStarted, ending: MatchEnded | None, entries: Sequence[Entry]
) -> Iterator[Mismatch]:
    """Without an `ending`, only the fees should have moved."""
    owed = _owed(start, ending)
    if ending and (repaid := _repaid(start, ending, entries)):
        owed["adjustment"] = repaid
    for kind in dict.fromkeys([*owed, *(entry.kind for entry in entries)]):
        right = owed.get(kind, {})
        found = _totals((entry.account, entry.amount) for entry in entries if entry.kind == kind)
        if found != right:
            detail = f"the log calls for {_tell(kind, right)}; the ledger has {_tell(kind, found)}"
            yield Mismatch(f"{_how_wrong(found, right)}_{kind}", detail)
        elif kind == "adjustment" and len({e.transfer_id for e in entries if e.kind == kind}) > 1:
            yield Mismatch("double_adjustment", "staff have refunded the match more than once")


def misdated(
    start: MatchStarted, lasted_ms: int, length: int, entries: Sequence[Entry]
) -> Iterator[Mismatch]:
    """Fees move as a match starts, and its pot at any time after it has ended."""
    # A match that is void from its start may have been paired before an outage of any length.
    was_played = length > 2
    for entry in entries:
        is_fee = entry.kind == "fee"
        after_ms = entry.at_ms - start.started_at_ms - (0 if is_fee else lasted_ms)
        is_early = after_ms < -SLACK_MS and (was_played or not is_fee)
        if is_early or (is_fee and after_ms > SLACK_MS):
            hours = abs(after_ms) // 3_600_000
            gap = f"{hours // 24:,} days" if hours >= 48 else f"over {hours} h"
            when = f"{'before' if is_early else 'after'} the match's {'start' if is_fee else 'end'}"
            detail = f"the {entry.kind} in transfer {entry.transfer_id} is dated {gap} {when}"
            yield Mismatch("misdated_entry", detail)
            return


def _owed(start: MatchStarted, ending: MatchEnded | None) -> dict[str, dict[str, int]]:
    """For each kind of transfer, the coins that each account gains."""
    if not start.fee:
        return {}
    fees = [(who.account, start.fee) for who in start.occupants]
    moves = {"fee": [(account, -coins) for account, coins in fees]}
    if ending:
        moves["payout" if ending.payouts else "refund"] = [*ending.payouts] or fees
    pot = f"pot:{start.match_id}"
    return {
        kind: _totals([*amounts, (pot, -sum(coins for _, coins in amounts))])
        for kind, amounts in moves.items()
    }


def refunded_seats(start: MatchStarted, ending: MatchEnded, entries: Sequence[Entry]) -> list[int]:
    """The people who lost their fees, and whom an adjustment names. Staff skip an erased one."""
    named = {entry.account for entry in entries if entry.kind == "adjustment"} - {HOUSE_ACCOUNT}
    seats = enumerate(zip(start.occupants, ending.seats, strict=False))
    return [n for n, (who, seat) in seats if start.fee and not seat.coins and who.account in named]


def _repaid(start: MatchStarted, ending: MatchEnded, entries: Sequence[Entry]) -> dict[str, int]:
    """What a refund by staff moves, if there has been one."""
    fees = {start.occupants[n].account: start.fee for n in refunded_seats(start, ending, entries)}
    return {HOUSE_ACCOUNT: -sum(fees.values()), **fees} if fees else {}


def _totals(amounts: Iterable[tuple[str, int]]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for account, coins in amounts:
        totals[account] = totals.get(account, 0) + coins
    return totals


def _how_wrong(found: dict[str, int], right: dict[str, int]) -> str:
    if not found:
        return "missing"
    if not right:
        return "unexpected"
    return "double" if found == {name: 2 * coins for name, coins in right.items()} else "wrong"


def _tell(kind: str, totals: dict[str, int]) -> str:
    if not totals:
        return f"no {kind}"
    shown = [
        f"{name.partition(':')[0] if name.startswith('pot:') else name} {coins:+,}"
        for name, coins in totals.items()
    ]
    return f"{'an' if kind == 'adjustment' else 'a'} {kind} of {', '.join(shown)}"
