"""Seals transfers."""

from cardclash_runtime.sealing.handlers import start_sealing
from cardclash_runtime.service.life_cycle import Service
from cardclash_wallet.sealing.store import TRANSFERS
from cardclash_wallet.settings import WalletSettings


def seal_transfers(service: Service[WalletSettings]) -> None:
    start_sealing(service, TRANSFERS, service.settings.wallet_seal_keys)
