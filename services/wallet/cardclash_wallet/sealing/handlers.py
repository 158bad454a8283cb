"""Seals transfers, and gives their feed."""

from collections.abc import Sequence

from cardclash_proto.v1.feed_pb2 import FeedEntry, FeedEvent, FeedTransfer
from cardclash_proto.v1.wallet_pb2 import TRANSFER_KIND_UNSPECIFIED
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.sealing.feed import Feed
from cardclash_runtime.sealing.handlers import start_sealing
from cardclash_runtime.service.life_cycle import Service
from cardclash_seal.leaves import Transfer
from cardclash_wallet.ledger.model import TransferKind
from cardclash_wallet.ledger.wire import kind_number
from cardclash_wallet.sealing.store import TRANSFERS
from cardclash_wallet.settings import WalletSettings

_KINDS = {kind.value: kind_number(kind) for kind in TransferKind}


def seal_transfers(service: Service[WalletSettings]) -> None:
    proofs = start_sealing(service, TRANSFERS, service.settings.wallet_seal_keys)
    Feed(proofs, TRANSFERS, describe_transfers).answer_on(service.calls)


async def describe_transfers(sql: Sql, transfers: Sequence[Transfer]) -> list[FeedEvent]:
    return [
        FeedEvent(
            transfer=FeedTransfer(
                transfer_id=transfer.transfer_id,
                kind=_KINDS.get(transfer.kind, TRANSFER_KIND_UNSPECIFIED),
                at_ms=transfer.at_ms,
                match_id=transfer.match_id,
                order_id=transfer.order_id,
                tournament_id=transfer.tournament_id,
                entries=[FeedEntry(**entry._asdict()) for entry in transfer.entries],
            )
        )
        for transfer in transfers
    ]
