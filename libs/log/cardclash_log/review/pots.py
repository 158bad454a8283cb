"""A pot as the Admin API gives it, in the terms of `payments`."""

from cardclash_log.payments import Entry, Ledger
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1.wallet_pb2 import TransferKind

KIND_NAMES = {n: name.removeprefix("TRANSFER_KIND_").lower() for name, n in TransferKind.items()}


def entries_of(pot: api.Pot) -> list[Entry]:
    return [
        Entry(e.transfer_id, KIND_NAMES[e.kind], e.account, e.amount, e.at_ms) for e in pot.entries
    ]


def ledger_of(record: api.MatchRecord) -> Ledger | None:
    """None if the wallet has, and should have, nothing."""
    if not record.HasField("pot") and not record.result.fee:
        return None
    return Ledger(entries_of(record.pot), record.pot.head if record.pot.HasField("head") else None)
