"""Holds the match logs against the ledger, and both against their seals, through the Admin API.

The wallet first fixes the period's end, so that no entry can still be added to it. The sealed logs
are compared with their rows, which gives the opening balances. The ledger is then added up, which
also finds the pots of matches that did not end in the period. Last, every match that did is read.
Tournaments follow. Only findings, pots that straddle a boundary and the ids of tournaments' matches
stay in memory.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cardclash_audit import records, restores, sealed_rows
from cardclash_audit.connection import Access, Admin, connect
from cardclash_audit.problems import Problem
from cardclash_audit.progress import Progress, silent
from cardclash_audit.restores import Restore
from cardclash_audit.sealed_rows import Findings, SealedStart
from cardclash_audit.tournament_books import TournamentBooks, TournamentRow
from cardclash_engine.table.events import Kind
from cardclash_log.payments import Entry
from cardclash_log.review import match_check, pots
from cardclash_log.review.match_check import Ends
from cardclash_log.stand_in import is_stand_in
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1.care_pb2 import MatchRefund
from cardclash_seal.checkpoints import Log
from cardclash_seal.notes import VerifierKey

HOLDERS = ("player", "house", "pot", "mint")
KINDS = ("grant", "adjustment", "fee", "payout", "refund")
PATIENCE_S = 60
_LAST_TRANSFER = 2**63 - 1


class OpenPot(NamedTuple):
    """A pot that held coins at the period's start, at its end, or both."""

    match_id: str
    opening: int
    closing: int
    state: str  # now: "starting", "live", "settling", "settled" or "in doubt"


@dataclass
class Books:
    from_ms: int = 0
    to_ms: int = 0
    matches: int = 0  # that ended in the period
    # By holder: "opening", and each kind's signed sum in the period.
    ledger: dict[str, Counter[str]] = field(default_factory=lambda: {h: Counter() for h in HOLDERS})
    # The players' part of the adjustments that is a portal's orders. Withdrawals are negative.
    purchases: int = 0
    withdrawals: int = 0
    # As `ledger` has it for the pots, but from what the logs call for.
    logs: Counter[str] = field(default_factory=Counter)
    open_pots: list[OpenPot] = field(default_factory=list)
    match_refunds: dict[str, MatchRefund] = field(default_factory=dict)  # given in the period
    stand_ins: list[str] = field(default_factory=list)  # voided, since their logs were unreadable
    problems: list[Problem] = field(default_factory=list)
    seals: list[Findings] = field(default_factory=list)
    # The time of the sealed balance that the opening ones start from, if they do.
    opened_from_ms: int | None = None
    restores: list[Restore] = field(default_factory=list)  # that lost a part of the period
    tournaments: list[TournamentRow] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems


def reconcile_stack(data_dir: Path, *, deep: bool = False, patience_s: float = PATIENCE_S) -> Books:
    """All of a local stack's books. It blocks: from asyncio, use `reconcile`."""

    async def run() -> Books:
        async with connect(Access.local(data_dir)) as admin:
            return await reconcile(admin, deep=deep, patience_s=patience_s)

    return asyncio.run(run())


async def reconcile(
    admin: Admin,
    period: api.Period | None = None,
    *,
    deep: bool = False,
    patience_s: float = PATIENCE_S,
    progress: Progress = silent,
    keys: Sequence[VerifierKey] | None = None,
) -> Books:
    """`deep` also verifies each log of the period, and every seal there is.

    A pot may lag behind its match by `patience_s`. With no `keys`, the server's own are believed.
    """
    empty = api.ScanLedgerRequest(period=period, after_transfer_id=_LAST_TRANSFER)
    fixed = (await admin.call(lambda stub: stub.ScanLedger, empty)).period
    seals = {
        log: await sealed_rows.compare(admin, log, None if deep else fixed, keys, progress)
        for log in Log
    }
    start = seals[Log.LEDGER].start
    books = await _add_up(admin, fixed, start, deep, patience_s, progress)
    if start and books.ok and books.logs != books.ledger["pot"]:
        # A pot has been open since before the sealed balance. Only the whole ledger can name it.
        books = await _add_up(admin, fixed, None, deep, patience_s, progress)
    flaws = await _check_balances(admin)
    books.seals = list(seals.values())
    books.problems += [flaw for flaw in flaws if flaw.code != "wrong_supply"]
    books.problems += [problem for found in books.seals for problem in found.problems]
    # These two name nothing, so they stand only if nothing else explains them.
    if books.ok:
        books.problems += flaws
    if books.ok and books.logs != books.ledger["pot"]:
        detail = "the pots' totals in the ledger are not those that the logs call for"
        books.problems.append(Problem("wrong_totals", "", "", detail))
    books.restores = await restores.touching(admin, fixed)
    return books


async def _add_up(
    admin: Admin,
    period: api.Period,
    start: SealedStart | None,
    deep: bool,
    patience_s: float,
    progress: Progress,
) -> Books:
    books = Books(period.from_ms, period.to_ms)
    others, pool_ids, now_ms = await _scan_ledger(admin, period, start, books, progress)
    checker = _Checker(books, deep, overdue_ms=now_ms - round(patience_s * 1000))
    async for record in records.by_id(admin, sorted(others)):
        checker.check(record)
    async for record in records.ended_in(admin, period, progress):
        books.matches += 1
        if record.match_id not in others:
            checker.check(record)
    # With no sign of a tournament there is no call that a server of release 0.1.0 would not know.
    if pool_ids or checker.tournament_matches or any(books.ledger.get("pool", {}).values()):
        cups = TournamentBooks(admin, period, checker.overdue_ms)
        await cups.check(pool_ids, checker.tournament_matches, progress)
        books.tournaments = cups.rows
        books.problems += cups.problems
    return books


async def _scan_ledger(
    admin: Admin, period: api.Period, start: SealedStart | None, books: Books, progress: Progress
) -> tuple[set[str], set[str], int]:
    """The period's matches that did not end in it, its pools, and the server's time."""
    others: set[str] = set()
    pool_ids: set[str] = set()
    request = api.ScanLedgerRequest(period=period)
    if start:
        request = api.ScanLedgerRequest(
            period=period, after_transfer_id=start.after_id, through_transfer_id=start.through_id
        )
        books.opened_from_ms = start.mark_ms
        for holder in HOLDERS:
            books.ledger[holder]["opening"] = start.opening[holder]
        if start.opening["pool"]:
            books.ledger["pool"] = Counter(opening=start.opening["pool"])
    while True:
        page = await admin.call(lambda stub: stub.ScanLedger, request)
        for part in page.sums:
            if start and not part.in_period:
                continue
            column = pots.KIND_NAMES[part.kind] if part.in_period else "opening"
            books.ledger.setdefault(part.holder, Counter())[column] += part.amount
            if part.order_kind and part.in_period and part.holder == "player":
                books.purchases += max(0, part.amount)
                books.withdrawals += min(0, part.amount)
        books.problems += map(_problem, page.flaws)
        others.update(page.other_match_ids)
        pool_ids.update(page.pool_ids)
        progress("adding up the ledger", page.done)
        if not page.next_page_token:
            return others, pool_ids, page.server_time_ms
        request.page_token = page.next_page_token


async def _check_balances(admin: Admin) -> list[Problem]:
    flaws: list[Problem] = []
    request = api.CheckBalancesRequest()
    while True:
        page = await admin.call(lambda stub: stub.CheckBalances, request)
        flaws += map(_problem, page.flaws)
        if not page.next_page_token:
            return flaws
        request = api.CheckBalancesRequest(page_token=page.next_page_token)


def _problem(flaw: api.LedgerFlaw) -> Problem:
    return Problem(flaw.code, flaw.match_id, flaw.account, flaw.detail)


@dataclass
class _Checker:
    books: Books
    deep: bool
    overdue_ms: int
    tournament_matches: dict[str, str] = field(default_factory=dict)  # with their tournaments

    def check(self, record: api.MatchRecord) -> None:
        books, entries = self.books, pots.entries_of(record.pot)
        ends = match_check.read_ends(record.events)
        if record.HasField("result"):
            found = [*match_check.check_finished(record, ends, entries, self.overdue_ms)]
            if self.deep and ends:
                found += match_check.check_rules(record)
            state = "settling" if record.pot.open else "settled"
        else:
            found = [*match_check.check_unfinished(record, entries, self.overdue_ms)]
            state = "live" if record.live else "starting"
        books.problems += [Problem(code, record.match_id, "", detail) for code, detail in found]
        own = [entry for entry in entries if entry.account == f"pot:{record.match_id}"]
        opening = sum(entry.amount for entry in own if entry.at_ms < books.from_ms)
        closing = sum(entry.amount for entry in own if entry.at_ms < books.to_ms)
        if opening or closing:
            state = "in doubt" if found else state
            books.open_pots.append(OpenPot(record.match_id, opening, closing, state))
        if record.pot.HasField("refund") and books.from_ms <= record.pot.refund.at_ms < books.to_ms:
            # A copy, or it would keep its whole page of logs in memory.
            books.match_refunds[record.match_id] = deepcopy(record.pot.refund)
        if ends and is_stand_in(ends.start):
            books.stand_ins.append(record.match_id)
        if ends and ends.start.kind is Kind.TOURNAMENT:
            self.tournament_matches[record.match_id] = ends.start.tournament_id
        if ends:
            self._add_logged(ends, own, is_due=bool(found))
        elif not found:
            # A live log is secret, so for its fees the ledger's word stands.
            for entry in own:
                self._add(entry.kind, entry.amount, entry.at_ms)

    def _add_logged(self, ends: Ends, own: list[Entry], is_due: bool) -> None:
        """The amounts are the log's. The ledger says only in which period each one fell."""
        pot = ends.start.fee * len(ends.start.occupants)
        paid = sum(payout.coins for payout in ends.ending.payouts)
        when = {entry.kind: entry.at_ms for entry in reversed(own)}
        self._add("fee", pot, when.get("fee", ends.start.started_at_ms))
        kind = "payout" if paid else "refund"
        if kind in when or is_due:
            self._add(kind, -(paid or pot), when.get(kind, ends.ended_at_ms))

    def _add(self, kind: str, amount: int, at_ms: int) -> None:
        if at_ms < self.books.to_ms:
            self.books.logs["opening" if at_ms < self.books.from_ms else kind] += amount
