"""An ending or a transfer, as an export has it and as a leaf has it, in one form to compare."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from cardclash_audit.claims import Claim
from cardclash_engine.table.state import Table
from cardclash_log import codec
from cardclash_log.export import ExportedMatch
from cardclash_log.export_parts import END_OF_TIME_MS
from cardclash_log.payments import Entry
from cardclash_log.rerun import brief
from cardclash_log.review.times import iso
from cardclash_seal.checkpoints import Log
from cardclash_seal.leaves import Ending, Record


def when(at_ms: int) -> str:
    return iso(at_ms) if 0 <= at_ms < END_OF_TIME_MS else f"{at_ms} ms"


def facts_of(record: Record) -> dict[str, Any]:
    if isinstance(record, Ending):
        return {
            "match": record.match_id,
            "winners": list(record.winners),
            "ending": record.ending,
            "game": record.game,
            "fee": record.fee,
            "time": record.at_ms,
            "head": record.head.hex(),
        }
    return {
        "match": record.match_id,
        "kind": record.kind,
        "entries": sorted([entry.account, entry.amount] for entry in record.entries),
        "time": record.at_ms,
        "record's head": record.head.hex() if record.head else None,
    }


def ending_of(match: ExportedMatch, table: Table) -> Ending:
    """`match` has been verified, and `table` is that at its end."""
    start, ending = table.start, table.ending
    assert ending
    at_ms = start.started_at_ms + codec.parse(match.events[-1].stored).at_ms
    winners = tuple(payout.account for payout in ending.payouts)
    return Ending(
        match.match_id, at_ms, match.head, start.game, start.fee, ending.reason.value, winners
    )


def transfer_claims(match_id: str, entries: Sequence[Entry]) -> Iterator[Claim]:
    transfers = defaultdict(list)
    for entry in entries:
        transfers[entry.transfer_id].append(entry)
    for transfer_id, own in transfers.items():
        told = {(entry.at_ms, entry.kind) for entry in own}
        at_ms, kind = told.pop() if len(told) == 1 else (0, "mixed")
        moved = sorted([entry.account, entry.amount] for entry in own)
        facts = {"match": match_id, "kind": kind, "entries": moved, "time": at_ms}
        facts["record's head"] = None
        yield Claim(Log.LEDGER, str(transfer_id), match_id, at_ms, facts)


def pool_claims(pool: str, entries: Sequence[Entry], head: bytes) -> Iterator[Claim]:
    """Each claim has the pool's account where that of a match's transfer has its id."""
    for claim in transfer_claims(pool, entries):
        facts = {**(claim.facts or {}), "match": None, "record's head": head.hex()}
        yield claim._replace(facts=facts)


def difference(claimed: dict[str, Any], record: Record) -> str | None:
    for name, sealed in facts_of(record).items():
        if name == "record's head" and sealed is None and claimed["kind"] != "prize":
            continue  # Only the transfers that close a pool have one.
        if (found := claimed[name]) != sealed:
            show = when if name == "time" else brief
            return f"the export has the {name} {show(found)}, but {show(sealed)} was sealed"
    return None
