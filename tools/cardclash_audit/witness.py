"""Checks that a sealed log extends what was seen of it before."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from cardclash import CardClashError, InvalidRequestError, ServerError
from cardclash_audit import seals
from cardclash_audit.connection import Admin
from cardclash_audit.witness_folder import Folder, Kept, Sighting
from cardclash_log.review.times import iso
from cardclash_runtime.ids import now_ms
from cardclash_runtime.sealing.wire import DAMAGED
from cardclash_seal.checkpoints import Checkpoint, Log, open_checkpoint
from cardclash_seal.encoding import to_base64
from cardclash_seal.errors import ProofError, SealError, UnknownKeyError
from cardclash_seal.leaves import Beginning, Leaf
from cardclash_seal.notes import Note, VerifierKey, parse_keys
from cardclash_seal.receipts import Receipt
from cardclash_seal.tree import verify_inclusion

# Even a quiet log grows by a mark each hour.
STALLED_AFTER_MS = 2 * 3_600_000
# Longer than a gateway keeps a checkpoint, since the last run may have asked another gateway.
_SECOND_LOOK_S = 2
_MAX_ORIGINS = 1000


class Status(StrEnum):
    FIRST = "first"
    EXTENDS = "extends"
    RESTORED = "restored"
    FORKED = "forked"
    SHRUNK = "shrunk"
    REPLACED = "replaced"
    UNKNOWN_KEY = "unknown_key"
    INVALID = "invalid"
    UNSEALED = "unsealed"
    STALLED = "stalled"
    UNREACHABLE = "unreachable"


SOUND = (Status.FIRST, Status.EXTENDS, Status.RESTORED)


@dataclass
class Verdict:
    log: Log
    status: Status = Status.FIRST
    detail: str = ""
    origin: str | None = None
    size: int | None = None
    lost: int = 0  # leaves that this witness had seen, and a restore took away
    keys: list[str] = field(default_factory=list)
    new_keys: list[str] = field(default_factory=list)  # that the server has, and are not trusted
    evidence: str | None = None


class _AlarmError(Exception):
    def __init__(self, status: Status, detail: str) -> None:
        self.status, self.detail = status, detail


async def witness(
    admin: Admin, folder: Folder, keys: Sequence[VerifierKey] | None = None
) -> list[Verdict]:
    """`keys` replace the pinned ones, for each log that passes under them."""
    visits = [_Visit(admin, folder, log, keys) for log in Log]
    return list(await asyncio.gather(*(visit.run() for visit in visits)))


class _Visit:
    def __init__(
        self, admin: Admin, folder: Folder, log: Log, keys: Sequence[VerifierKey] | None
    ) -> None:
        self._admin, self._folder, self._log = admin, folder, log
        self._kept = folder.read(log)
        self._keys = self._kept.trusted if keys is None and self._kept else keys
        self._verdict = Verdict(log)
        self._shown: dict[str, object] = {}  # by the server, as evidence

    async def run(self) -> Verdict:
        verdict, kept = self._verdict, None
        try:
            kept = await self._check()
        except _AlarmError as alarm:
            verdict.status, verdict.detail = alarm.status, alarm.detail
        except UnknownKeyError:
            verdict.status = Status.UNKNOWN_KEY
            verdict.detail = "no pinned key has signed it; after a rotation, give --keys FILE"
        except SealError as error:
            verdict.status, verdict.detail = Status.INVALID, str(error)
        except CardClashError as error:
            is_damage = isinstance(error, ServerError) and error.message.startswith(DAMAGED)
            verdict.status = Status.INVALID if is_damage else Status.UNREACHABLE
            verdict.detail = str(error)
        if self._kept and verdict.status not in (Status.EXTENDS, Status.UNREACHABLE):
            case = {"status": verdict.status, "detail": verdict.detail, "server": self._shown}
            verdict.evidence = self._folder.keep_evidence(
                self._log, self._kept, verdict.status, case
            )
        if kept:
            self._folder.write(self._log, kept)
        return verdict

    async def _check(self) -> Kept:
        kept, verdict = self._kept, self._verdict
        note, beginning, now = await self._fetch()
        if kept and now.origin in kept.ends and _is_behind(now, kept.latest.checkpoint):
            await asyncio.sleep(_SECOND_LOOK_S)
            note, beginning, now = await self._fetch()
        sighting = Sighting(note=note, at_ms=now_ms())
        if kept is None:
            verdict.detail = f"first seen, with {now.size:,} leaves"
            ends = await self._earlier_origins(beginning, now, {})
            return Kept(keys=verdict.keys, earlier_origins=ends, sightings=[sighting])
        if now.origin == kept.latest.checkpoint.origin:
            await self._check_growth(kept.latest, now)
        else:
            kept = await self._follow_restore(kept, beginning, now)
        return kept.with_latest(sighting, verdict.keys)

    async def _fetch(self) -> tuple[str, str, Checkpoint]:
        """The signed checkpoint, the receipt for its origin's beginning, and what it says."""
        verdict, log = self._verdict, self._log
        try:
            answer = await seals.checkpoint(self._admin, log)
            note, served = answer.checkpoint, await seals.keys(self._admin, log)
        except CardClashError as error:
            if not seals.is_from_before_sealing(error):
                raise
            note = ""
        if not note:
            was = f"it was sealed until {iso(self._kept.latest.at_ms)}, but " if self._kept else ""
            raise _AlarmError(Status.UNSEALED, f"{was}the server runs it unsealed")
        self._shown |= {"checkpoint": note, "beginning": answer.beginning, "keys": served}
        offered = parse_keys("\n".join(served))
        trusted = offered if self._keys is None else self._keys
        verdict.keys = [str(key) for key in trusted if key.name == log.key_name]
        verdict.new_keys = [str(key) for key in offered if key not in trusted]
        now = open_checkpoint(note, log, trusted)
        verdict.origin, verdict.size = now.origin, now.size
        return note, answer.beginning, now

    async def _check_growth(self, last: Sighting, now: Checkpoint) -> None:
        old = last.checkpoint
        if now.size < old.size:
            detail = f"it had {old.size:,} leaves at {iso(last.at_ms)}, and has {now.size:,} now"
            raise _AlarmError(Status.SHRUNK, detail)
        await self._require_extends(now, old, f"seen at {iso(last.at_ms)}")
        if now == old and now_ms() - last.at_ms > STALLED_AFTER_MS:
            raise _AlarmError(Status.STALLED, f"nothing has been sealed since {iso(last.at_ms)}")
        self._verdict.status = Status.EXTENDS
        change = "it still has" if now.size == old.size else f"it has grown from {old.size:,} to"
        self._verdict.detail = f"{change} {now.size:,} leaves"

    async def _follow_restore(self, kept: Kept, beginning: str, now: Checkpoint) -> Kept:
        last, known = kept.latest, kept.ends
        if now.origin in known:
            raise _AlarmError(Status.FORKED, f"it is back at {now.origin}, which a restore ended")
        ends = await self._earlier_origins(beginning, now, known)
        if not (common := next((origin for origin in ends if origin in known), None)):
            detail = f"{now.origin} does not continue {last.checkpoint.origin}"
            raise _AlarmError(Status.REPLACED, detail)
        # Less than the restore says, if it brought back leaves that an earlier one had dropped.
        shared = min(ends[common], known[common])
        surviving = [one for one in kept.sightings if one.checkpoint.size <= shared]
        since = "no checkpoint kept here is old enough to vouch for the rest"
        if surviving:
            seen = iso(surviving[-1].at_ms)
            await self._require_extends(now, surviving[-1].checkpoint, f"seen at {seen}")
            since = f"all that was seen by {seen} is still there"
        verdict = self._verdict
        verdict.status, verdict.lost = Status.RESTORED, last.checkpoint.size - shared
        verdict.detail = (
            f"a restore lost {verdict.lost:,} of the {last.checkpoint.size:,} leaves "
            f"seen at {iso(last.at_ms)}; {since}"
        )
        older = {origin: size for origin, size in kept.earlier_origins.items() if size <= shared}
        return Kept(keys=kept.keys, earlier_origins=older | ends, sightings=surviving)

    async def _earlier_origins(
        self, beginning: str, now: Checkpoint, known: dict[str, int]
    ) -> dict[str, int]:
        """The size at which each was left, from the latest back to the first or a `known` one."""
        ends: dict[str, int] = {}
        origin = now.origin
        while old := await self._continued_by(origin, beginning, now):
            if old.origin in ends or len(ends) == _MAX_ORIGINS:
                raise ProofError(f"its origins go in a circle, or are over {_MAX_ORIGINS:,}")
            origin, ends[old.origin] = old.origin, old.size
            if origin in known:
                break
            try:
                beginning = (await seals.checkpoint(self._admin, self._log, origin)).beginning
            except InvalidRequestError:
                break  # That origin ran unsealed.
        return ends

    async def _continued_by(self, origin: str, text: str, now: Checkpoint) -> Checkpoint | None:
        receipt = Receipt.parse(text)
        # Its key may have been retired. That today's tree extends it is proof enough.
        then = Checkpoint.parse(Note.parse(receipt.note).text)
        verify_inclusion(receipt.leaf, receipt.index, then.size, receipt.proof, then.root)
        await self._require_extends(now, then, f"of {origin}")
        leaf = Leaf.parse(receipt.leaf).content
        if not isinstance(leaf, Beginning) or leaf.origin != origin:
            raise ProofError(f"leaf {receipt.index:,} is not the beginning of {origin}")
        if receipt.index != (leaf.continues.size if leaf.continues else 0):
            raise ProofError(f"the beginning of {origin} is not where it says")
        if leaf.continues:
            await self._require_extends(now, leaf.continues, "that a restore continued from")
        return leaf.continues

    async def _require_extends(self, now: Checkpoint, old: Checkpoint, which: str) -> None:
        try:
            proof = []
            if old.size < now.size:
                proof = await seals.consistency(self._admin, self._log, old.size, now.size)
            self._shown[f"consistency/{old.size}/{now.size}"] = list(map(to_base64, proof))
            now.verify_extends(old, proof)
        except (ProofError, InvalidRequestError):
            detail = f"its {now.size:,} leaves do not begin with the {old.size:,} {which}"
            raise _AlarmError(Status.FORKED, detail) from None


def _is_behind(now: Checkpoint, last: Checkpoint) -> bool:
    return now.origin != last.origin or now.size < last.size
