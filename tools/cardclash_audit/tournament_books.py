"""Reconciling's part for tournaments: each record against its matches and its pool."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cardclash import CardClashError
from cardclash_audit import records, tournaments
from cardclash_audit.connection import Admin
from cardclash_audit.problems import Problem
from cardclash_audit.progress import Progress
from cardclash_engine.tournament.events import Finished
from cardclash_log import chain
from cardclash_log.payments import Ledger, Mismatch
from cardclash_log.tournament import matches, payments
from cardclash_log.tournament.verify import Record, verify_record
from cardclash_log.verify import WrongEventError, verify_log
from cardclash_proto.v1.admin_pb2 import MatchRecord, Period
from cardclash_runtime.ids import is_id


class TournamentRow(NamedTuple):
    tournament_id: str
    state: str  # now: "live", "settling", "paid", "refunded" or "in doubt"
    # Its pool's coins: at the period's start, what moved in the period, and at its end.
    opening: int
    entries: int
    prizes: int
    closing: int


class TournamentBooks:
    """A pool may still be open if its tournament ended after `overdue_ms`."""

    def __init__(self, admin: Admin, period: Period, overdue_ms: int) -> None:
        self.rows: list[TournamentRow] = []
        self.problems: list[Problem] = []
        self._admin = admin
        self._period = period
        self._overdue_ms = overdue_ms
        self._unclaimed: dict[str, set[str]] = defaultdict(set)  # matches, by their tournaments

    async def check(
        self, pool_ids: set[str], played: Mapping[str, str], progress: Progress
    ) -> None:
        """`played` has the period's matches of the kind TOURNAMENT, with their tournaments."""
        for match_id, tournament_id in played.items():
            self._unclaimed[tournament_id].add(match_id)
        ids = pool_ids | {*filter(is_id, self._unclaimed)}
        # The live ones first, or one that ends in between would be in neither list.
        ids |= {one.id async for one in tournaments.listed(self._admin, ended=False) if one.pool}
        async for one in tournaments.ended_since(self._admin, self._period.from_ms):
            if min(one.starts_at_ms, one.ended_at_ms) < self._period.to_ms:
                ids.add(one.id)
        for done, tournament_id in enumerate(sorted(ids)):
            progress(f"{done:,} tournaments", done / len(ids))
            await self._check(tournament_id)
        for tournament_id in self._unclaimed.keys() - ids:
            self._add_strays(tournament_id)

    def _add_strays(self, tournament_id: str) -> None:
        stray = Mismatch("stray_match", "the match was played for it, but is in no bracket")
        for match_id in sorted(self._unclaimed[tournament_id]):
            self._add(tournament_id, stray, match_id=match_id)

    async def _check(self, tournament_id: str) -> None:
        # The pool first: the other way round, one that closes in between looks paid while live.
        pool = await tournaments.pool_of(self._admin, tournament_id)
        known = len(self.problems)
        state = await self._judge(tournament_id, pool)
        self._add_strays(tournament_id)
        own = [e for e in pool.entries if e.account == payments.pool_account(tournament_id)]
        opening = sum(e.amount for e in own if e.at_ms < self._period.from_ms)
        moved = [e for e in own if self._period.from_ms <= e.at_ms < self._period.to_ms]
        entries, prizes = (sum(e.amount for e in moved if e.kind == k) for k in ("entry", "prize"))
        closing = opening + sum(e.amount for e in moved)
        state = state if len(self.problems) == known else "in doubt"
        self.rows.append(TournamentRow(tournament_id, state, opening, entries, prizes, closing))

    async def _judge(self, tournament_id: str, pool: Ledger) -> str:
        try:
            log = await tournaments.log_of(self._admin, tournament_id)
            record = verify_record(tournament_id, log.events, log.head)
        except WrongEventError as error:
            self._add(tournament_id, Mismatch("invalid_record", str(error)))
            self._unclaimed[tournament_id].clear()
            return "in doubt"
        except CardClashError as error:
            if error.reason == tournaments.LIVE:
                so_far = await tournaments.matches_so_far(self._admin, tournament_id)
                self._unclaimed[tournament_id] -= so_far
                if pool.head is not None:
                    closed = Mismatch("settled_early", "it is live, but its pool is closed")
                    self._add(tournament_id, closed)
                return "live"
            if error.reason != tournaments.UNKNOWN:
                raise
            self._add(tournament_id, *self._without_record(pool))
            return "settling" if pool.head is None else "refunded"
        await self._check_matches(record)
        if (
            payments.has_coins(record)
            and pool.head is None
            and record.ended_at_ms > self._overdue_ms
        ):
            return "settling"
        self._add(tournament_id, *payments.mismatches(record, pool))
        return "paid" if isinstance(record.tournament.ending, Finished) else "refunded"

    def _without_record(self, pool: Ledger) -> Iterator[Mismatch]:
        """The wallet refunds a pool whose tournament is unknown, and keeps no head for it."""
        nets: Counter[str] = Counter()
        for entry in pool.entries:
            nets[entry.account] += entry.amount
        is_recent = any(entry.at_ms > self._overdue_ms for entry in pool.entries)
        if pool.head or (any(nets.values()) and (pool.head is not None or not is_recent)):
            yield Mismatch("missing_tournament", "the ledger has its pool, but it has no record")

    async def _check_matches(self, record: Record) -> None:
        called = matches.called_in(record)
        self._unclaimed[record.id] -= called.keys()
        for match_id in sorted(id for id in called if not is_id(id)):
            self._add(record.id, Mismatch("missing_match", f"{match_id!a:.40} is no match's id"))
        async for match in records.by_id(self._admin, [*filter(is_id, called)]):
            self._add(record.id, *_against(called[match.match_id], match), match_id=match.match_id)

    def _add(self, tournament_id: str, *found: Mismatch, match_id: str = "") -> None:
        account = payments.pool_account(tournament_id)
        for code, detail in found:
            told = f"tournament {tournament_id}: {detail}"
            self.problems.append(Problem(code, match_id, account, told))


def _against(called: matches.Called, match: MatchRecord) -> Iterator[Mismatch]:
    if not match.HasField("result"):
        if called.has_ended:
            yield Mismatch("missing_match", "its bracket has a result, but no such match has ended")
        return
    try:
        table = verify_log(match.events)
    except WrongEventError as error:
        yield Mismatch("invalid_log", str(error))
        return
    for detail in matches.differences(called, table, chain.head_of(match.events)):
        yield Mismatch("wrong_bracket", detail)
