"""The ledger's words as the protos spell them."""

from cardclash_proto.v1 import wallet_pb2
from cardclash_wallet.ledger.model import TransferKind


def kind_number(kind: TransferKind) -> wallet_pb2.TransferKind.ValueType:
    return wallet_pb2.TransferKind.Value(f"TRANSFER_KIND_{kind.name}")
