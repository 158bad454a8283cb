"""Writes an export: its matches as they are stored, and then what the sealed logs say of them.

It judges nothing. Whatever has been changed goes into the file, for verification to name.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from typing import TextIO, TypeVar

from cardclash import CardClashError, PermissionDeniedError, UnavailableError
from cardclash_audit import records, seals, tournaments
from cardclash_audit.claims import Claim, Claims
from cardclash_audit.connection import Admin
from cardclash_audit.progress import Progress
from cardclash_audit.stretches import Stretches
from cardclash_log.export import first_line, last_line
from cardclash_log.export_parts import (
    END_OF_TIME_MS,
    FILING_SLACK_MS,
    Closing,
    Opening,
    Period,
    Stretch,
)
from cardclash_log.payments import SLACK_MS, Ledger
from cardclash_log.tournament.export import calls_in, tournament_lines
from cardclash_log.tournament.payments import pool_account
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1.tournaments_pb2 import TournamentLog
from cardclash_runtime.ids import is_id
from cardclash_seal.checkpoints import Log

T = TypeVar("T")

# As JSON, with the stretch that passes this, they stay far below the longest line that is read.
_PROOF_BYTES_A_LINE = 500_000
_STRETCH_OVERHEAD_BYTES = 6000


class Exporter:
    """For one export. Nothing is written until the server has given the first match, or none."""

    def __init__(self, admin: Admin, out: TextIO, progress: Progress, with_proofs: bool) -> None:
        self.warnings: list[str] = []
        self._admin = admin
        self._out = out
        self._progress = progress
        self._with_proofs = with_proofs
        self._opening = Opening()
        self._is_open = False
        self._count = 0
        self._stretches: list[Stretch] = []

    async def one(self, match_id: str) -> None:
        """A match, or else the tournament with that id."""
        found = await records.match_or_tournament(self._admin, match_id)
        await self._fetch_keys()
        with closing(Claims()) as wanted:
            if isinstance(found, api.MatchRecord):
                self._write(found, await self._receipt(seals.receipt, match_id), wanted)
            else:
                await self._tournament(*found, wanted)
            ledger = Stretches(self._admin, Log.LEDGER, wanted)
            try:
                has_entries = next(wanted.unmet(Log.LEDGER), None) is not None
                page = await self._if_served(ledger.pin) if has_entries else None
                if page:
                    await ledger.catch_up(await self._now_ms())
                    await self._prove(ledger.still_wanted(and_no_others=True))
                    self._warn_of_gaps(ledger, wanted)
            except PermissionDeniedError:
                self._warn("only an auditor can export the proofs of the ledger's entries")
        self._close()

    async def _tournament(self, log: TournamentLog, is_staff: bool, wanted: Claims) -> None:
        """A player gets no ledger entries, and only its own matches."""
        pool = await tournaments.pool_of(self._admin, log.tournament_id) if is_staff else None
        self._write_tournament(log, pool, wanted, has_all_matches=is_staff)
        calls = calls_in(log.events)
        since_ms = min(calls.values(), default=END_OF_TIME_MS) - SLACK_MS
        ids = [*filter(is_id, calls)]
        own = records.own_among(self._admin, ids, since_ms)
        async for record in records.by_id(self._admin, ids) if is_staff else own:
            if record.events:
                self._write(record, await self._receipt(seals.receipt, record.match_id))
                self._progress(f"{self._count:,} matches", None)

    async def _tournaments_of(self, period: Period, wanted: Claims) -> None:
        """Those that ended in it."""
        try:
            since = [one async for one in tournaments.ended_since(self._admin, period.from_ms)]
        except CardClashError as error:
            if seals.is_from_before_sealing(error):
                return
            if not isinstance(error, UnavailableError):
                raise
            self._warn(f"the export lacks any tournaments ({error})")
            return
        for one in reversed(since):
            if period.holds(one.ended_at_ms):
                pool = await tournaments.pool_of(self._admin, one.id)
                log = await tournaments.log_of(self._admin, one.id)
                # Its matches are dated by other hosts' clocks.
                inside = Period(period.from_ms + FILING_SLACK_MS, period.to_ms - FILING_SLACK_MS)
                has_all = inside.holds(one.starts_at_ms) and inside.holds(one.ended_at_ms)
                self._write_tournament(log, pool, wanted, has_all_matches=has_all)

    def _write_tournament(
        self, log: TournamentLog, pool: Ledger | None, wanted: Claims, *, has_all_matches: bool
    ) -> None:
        self._open()
        told = log.tournament_id, log.events, pool, log.head
        self._out.write(tournament_lines(*told, has_all_matches=has_all_matches))
        for entry in pool.entries if pool and self._with_proofs else ():
            whose = pool_account(log.tournament_id)
            wanted.add(Claim(Log.LEDGER, str(entry.transfer_id), whose, entry.at_ms))

    async def own(self, period: api.Period) -> None:
        await self._fetch_keys()
        async for record in records.own_in(self._admin, period, self._progress):
            self._write(record, await self._receipt(seals.own_receipt, record.match_id))
        self._close()

    async def whole(self, asked: api.Period) -> None:
        began_ms = await self._now_ms()
        to_ms = min(asked.to_ms, began_ms) if asked.HasField("to_ms") else began_ms
        period = Period(min(asked.from_ms, to_ms), to_ms)
        self._opening = Opening(period)
        await self._fetch_keys()
        with closing(Claims()) as wanted:
            logs = [Stretches(self._admin, log, wanted) for log in Log]
            for log in logs:
                await self._if_served(log.pin)
            await self._tournaments_of(period, wanted)
            bounds = api.Period(from_ms=period.from_ms, to_ms=period.to_ms)
            async for record in records.ended_in(self._admin, bounds, self._progress):
                self._write(record, wanted=wanted)
            if self._with_proofs:
                await self._prove_period(logs, period, began_ms, wanted)
        self._close()

    async def _prove_period(
        self, logs: list[Stretches], period: Period, began_ms: int, wanted: Claims
    ) -> None:
        matches, ledger = logs
        async for record in records.by_id(self._admin, await matches.catch_up(began_ms, period)):
            if record.HasField("result"):
                self._write(record, wanted=wanted)
        await ledger.catch_up(began_ms)
        for log in logs:
            await self._prove(log.spanning(period))
            await self._prove(log.still_wanted())
            self._warn_of_gaps(log, wanted)

    def _warn_of_gaps(self, log: Stretches, wanted: Claims) -> None:
        if not log.is_signed:
            self._warn(f"the log of {log.log} runs unsealed, so the export is not signed")
        if claim := next(wanted.unmet(log.log), None):
            whose = claim.match_id if ":" in claim.match_id else f"match {claim.match_id}"
            self._warn(f"the log of {log.log} lacks {whose}, so verify will fail")

    async def _now_ms(self) -> int:
        return (await self._admin.client.account.server_config()).server_time_ms

    async def _fetch_keys(self) -> None:
        keys = await self._if_served(lambda: seals.keys(self._admin))
        self._opening = self._opening._replace(keys=keys or ())

    async def _receipt(self, fetch: Callable[[Admin, str], Awaitable[str]], match_id: str) -> str:
        receipt = await self._if_served(lambda: fetch(self._admin, match_id))
        if receipt == "":
            self._warn("the log of matches runs unsealed, so the export is not signed")
        return receipt or ""

    async def _if_served(self, call: Callable[[], Awaitable[T]]) -> T | None:
        """A server of release 0.1.0 has no proofs, and nor has one that is being upgraded."""
        try:
            return await call() if self._with_proofs else None
        except CardClashError as error:
            if not isinstance(error, UnavailableError) and error.reason != "UNIMPLEMENTED":
                raise
            self._with_proofs = False
            self._warn(f"the export lacks proofs, which the server does not give ({error})")
            return None

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def _write(
        self, record: api.MatchRecord, receipt: str = "", wanted: Claims | None = None
    ) -> None:
        self._open()
        self._out.write(records.lines_of(record, receipt))
        self._count += 1
        if wanted and self._with_proofs:
            match_id = record.match_id
            wanted.add(Claim(Log.MATCHES, match_id, match_id, record.result.ended_at_ms))
            for transfer_id, at_ms in {e.transfer_id: e.at_ms for e in record.pot.entries}.items():
                wanted.add(Claim(Log.LEDGER, str(transfer_id), match_id, at_ms))

    async def _prove(self, stretches: AsyncIterator[Stretch]) -> None:
        async for stretch in stretches:
            held = (sum(map(len, s.leaves)) + _STRETCH_OVERHEAD_BYTES for s in self._stretches)
            if sum(held) > _PROOF_BYTES_A_LINE:
                self._close(more=True)
            self._stretches.append(stretch)
            self._progress(f"proofs from the log of {stretch.log}", None)

    def _open(self) -> None:
        if not self._is_open:
            self._out.write(first_line(self._opening))
            self._is_open = True

    def _close(self, more: bool = False) -> None:
        self._open()
        period = None if self._opening.continues else self._opening.period
        self._out.write(last_line(self._count, Closing(period, self._stretches, more)))
        self._opening, self._is_open = Opening(continues=True), False
        self._count, self._stretches = 0, []
