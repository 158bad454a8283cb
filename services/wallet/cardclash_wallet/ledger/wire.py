"""The ledger's words as the protos spell them."""

from cardclash_proto.v1 import wallet_pb2
from cardclash_wallet.ledger.model import MINT, TransferKind


def kind_number(kind: TransferKind) -> wallet_pb2.TransferKind.ValueType:
    return wallet_pb2.TransferKind.Value(f"TRANSFER_KIND_{kind.name}")


def order_kind(account: str, amount: int) -> wallet_pb2.OrderKind.ValueType:
    """From either of an order's two entries."""
    is_purchase = (amount > 0) != (account == MINT)
    return wallet_pb2.ORDER_KIND_PURCHASE if is_purchase else wallet_pb2.ORDER_KIND_WITHDRAWAL
