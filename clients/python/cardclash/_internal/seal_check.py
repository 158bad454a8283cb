"""Checks a match's receipt, and holds its checkpoint against the one that was kept."""

import asyncio
import logging
import time

from cardclash._internal.caller import Caller
from cardclash._internal.pins import Pin, Pins, keys_of_matches
from cardclash.errors import CardClashError, FileError, InvalidRequestError, NotFoundError
from cardclash.seals import Seal, Seals, SealState
from cardclash_proto.v1 import seal_pb2 as api
from cardclash_proto.v1.seal_pb2_grpc import SealServiceStub as Stub
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.errors import ProofError, SealError, UnknownKeyError
from cardclash_seal.leaves import Beginning, Ending, Leaf
from cardclash_seal.notes import VerifierKey
from cardclash_seal.receipts import Receipt

log = logging.getLogger("cardclash")

# Asking sooner would mostly add refusals to the server's count of errors.
_USUALLY_SEALED_S = 1.4
_MATCHES = api.SEALED_LOG_MATCHES


class SealChecker:
    def __init__(self, caller: Caller, options: Seals) -> None:
        self._caller = caller
        self._wait_s = options.wait_s
        self._pins = Pins(options)

    async def at_ending(self, match_id: str, head: bytes, ended_at_s: float) -> Seal:
        if self._wait_s <= 0:
            return Seal(SealState.UNCHECKED, "the receipt was not asked for")
        due_s = min(ended_at_s + _USUALLY_SEALED_S, time.monotonic() + self._wait_s / 2)
        return await self.check(match_id, head, due_s, self._wait_s)

    async def check(
        self, match_id: str, head: bytes, due_s: float = 0, within_s: float | None = None
    ) -> Seal:
        """Whatever the server does, this gives a verdict."""
        check = _Check(self._caller, self._pins)
        try:
            async with asyncio.timeout(within_s):
                await check.run(match_id, head, due_s)
        except TimeoutError:
            check.found[SealState.UNCHECKED] = f"the receipt was not checked within {within_s} s"
        except FileError:
            raise
        except CardClashError as error:
            check.found[SealState.UNCHECKED] = f"the receipt could not be checked: {error}"
        except SealError as error:
            check.found[SealState.BROKEN] = f"the receipt does not hold: {error}"
        seal = check.verdict()
        if seal.state not in (SealState.SEALED, SealState.UNSEALED):
            log.warning("match %s: %s", match_id, seal.message)
        return seal

    def accept(self, seal: Seal) -> None:
        if not seal.alarming:
            return
        pins, keys = self._pins, keys_of_matches("\n".join(seal.keys))
        if pins.given and set(keys) != set(pins.given):
            raise ValueError("the keys were given in Seals(keys=), so change them there")
        if seal.state is SealState.NO_LONGER_SEALED:
            # The checkpoint stays, for the day when the server seals again.
            pins.save(pins.load()._replace(keys=()))
        elif seal.receipt:
            try:
                receipt = Receipt.parse(seal.receipt)
                receipt.verify(Log.MATCHES, keys)
            except SealError as error:
                raise ValueError(f"this receipt cannot be accepted: {error}") from None
            # A checkpoint is given up only if it is known not to fit.
            pins.save(Pin(keys, receipt.note if seal.earlier_checkpoint else pins.load().note))


class _Check:
    """What has been found stays found, even if a later call fails."""

    def __init__(self, caller: Caller, pins: Pins) -> None:
        self.found: dict[SealState, str] = {}
        self._call = caller.call
        self._pins = pins
        self._pinned = pins.load().keys
        self._keys = self._pinned
        self._receipt = self._earlier = ""

    def verdict(self) -> Seal:
        states = [state for state in reversed(SealState) if state in self.found]
        message = "; ".join(self.found[state] for state in states)
        return Seal(states[0], message, self._receipt, tuple(map(str, self._keys)), self._earlier)

    async def run(self, match_id: str, head: bytes, due_s: float) -> None:
        try:
            self._keys = self._pinned or await self._served_keys()
            if self._keys:
                await asyncio.sleep(max(0, due_s - time.monotonic()))
                request = api.GetReceiptRequest(match_id=match_id)
                self._receipt = (await self._call(Stub, lambda s: s.GetReceipt, request)).receipt
        except NotFoundError:
            self.found[SealState.RESTORED] = (
                "the server no longer has this match: a restore lost it, or it was deleted"
            )
            return
        except CardClashError as error:
            if error.reason != "UNIMPLEMENTED":  # as release 0.1.0 answers
                raise
        if self._receipt:
            await self._check_receipt(Receipt.parse(self._receipt), match_id, head)
        elif self._pinned:
            self._keys = ()
            self.found[SealState.NO_LONGER_SEALED] = (
                "the server runs unsealed, though this client holds a key of it"
            )
        else:
            self.found[SealState.UNSEALED] = "the server runs unsealed, so there is no receipt"

    async def _check_receipt(self, receipt: Receipt, match_id: str, head: bytes) -> None:
        if not (new := await self._open(receipt)):
            return
        ending = Leaf.parse(receipt.leaf).content
        if not isinstance(ending, Ending) or ending.match_id != match_id:
            raise ProofError("it is not for this match")
        if ending.head != head:
            raise ProofError("it seals another log than the one that this match ended with")

        # Another check may move the pin while this one waits for a proof.
        compared = None
        while (pin := self._pins.load()) != compared:
            compared = pin
            if pin.checkpoint and not await self._agree(pin.checkpoint, new):
                self._earlier = pin.note
                await self._explain(pin.checkpoint, new)
                return
        if self.found:
            return
        old = pin.checkpoint
        note = pin.note if old and old.size >= new.size else receipt.note
        if (moved := Pin(pin.keys or self._keys, note)) != pin:
            self._pins.save(moved)
        self.found[SealState.SEALED] = f"sealed as leaf {receipt.index} of {new.origin}" + (
            ", which agrees with the last checkpoint seen" if old else ", seen for the first time"
        )

    async def _open(self, receipt: Receipt) -> Checkpoint | None:
        try:
            return receipt.verify(Log.MATCHES, self._keys)
        except UnknownKeyError:
            if self._pinned:
                ids = ", ".join(key.id.hex() for key in self._pinned)
                self.found[SealState.KEY_CHANGED] = (
                    f"the server's key has changed: no trusted key ({ids}) signed the receipt"
                )
        # The new key is not trusted, but it must not hide a rewritten history.
        self._keys = await self._served_keys()
        try:
            return receipt.verify(Log.MATCHES, self._keys)
        except UnknownKeyError:
            # Replicas differ for a moment while their keys are changed.
            self.found[SealState.UNCHECKED] = "no key that the server lists signed the receipt"
            return None

    async def _served_keys(self) -> tuple[VerifierKey, ...]:
        request = api.GetSealKeysRequest(log=_MATCHES)
        answer = await self._call(Stub, lambda s: s.GetSealKeys, request, authenticated=False)
        return keys_of_matches("\n".join(answer.keys))

    async def _agree(self, one: Checkpoint, other: Checkpoint) -> bool:
        old, new = sorted((one, other), key=lambda checkpoint: checkpoint.size)
        if old.size == new.size:
            return old.root == new.root
        request = api.GetConsistencyProofRequest(log=_MATCHES, old_size=old.size, new_size=new.size)
        try:
            proof = await self._call(
                Stub, lambda s: s.GetConsistencyProof, request, authenticated=False
            )
            new.verify_extends(old, proof.hashes)
        except (InvalidRequestError, SealError):  # The first: the log has become shorter.
            return False
        return True

    async def _explain(self, kept: Checkpoint, new: Checkpoint) -> None:
        """Why the two do not agree."""
        if new.origin != kept.origin:
            self.found[SealState.RESTORED] = (
                "the server has begun a new log, which lacks leaves that this client saw"
            )
            restored = await self._restored_to(new)
            if not restored or restored.origin != kept.origin:
                return
            if restored.size < kept.size:
                self.found[SealState.RESTORED] = (
                    f"the server was restored from a backup, and kept only {restored.size} of "
                    f"the {kept.size} leaves that this client saw"
                )
                return
            del self.found[SealState.RESTORED]
        self.found[SealState.BROKEN] = (
            f"history was rewritten: the server's log of {new.size} leaves does not extend "
            f"the one of {kept.size} that this client saw"
        )

    async def _restored_to(self, new: Checkpoint) -> Checkpoint | None:
        request = api.GetCheckpointRequest(log=_MATCHES, origin=new.origin)
        answer = await self._call(Stub, lambda s: s.GetCheckpoint, request, authenticated=False)
        try:
            receipt = Receipt.parse(answer.beginning)
            receipt.verify(Log.MATCHES, self._keys)
            beginning = Leaf.parse(receipt.leaf).content
        except SealError:
            return None
        return beginning.continues if isinstance(beginning, Beginning) else None
