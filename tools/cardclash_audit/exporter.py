"""Writes an export: its matches as they are stored, and then what the sealed logs say of them.

It judges nothing. Whatever has been changed goes into the file, for verification to name.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from typing import TextIO, TypeVar

from cardclash import CardClashError, PermissionDeniedError, UnavailableError
from cardclash_audit import records, seals
from cardclash_audit.claims import Claim, Claims
from cardclash_audit.connection import Admin
from cardclash_audit.progress import Progress
from cardclash_audit.stretches import Stretches
from cardclash_log.export import first_line, last_line
from cardclash_log.export_parts import Closing, Opening, Period, Stretch
from cardclash_proto.v1 import admin_pb2 as api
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
        record = await records.finished(self._admin, match_id)
        await self._fetch_keys()
        with closing(Claims()) as wanted:
            self._write(record, await self._receipt(seals.receipt, match_id), wanted)
            ledger = Stretches(self._admin, Log.LEDGER, wanted)
            try:
                page = await self._if_served(ledger.pin) if record.pot.entries else None
                if page:
                    await ledger.catch_up(await self._now_ms())
                    await self._prove(ledger.still_wanted(and_no_others=True))
                    self._warn_of_gaps(ledger, wanted)
            except PermissionDeniedError:
                self._warn("only an auditor can export the proofs of the ledger's entries")
        self._close()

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
            self._warn(f"the log of {log.log} lacks match {claim.match_id}, so verify will fail")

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
