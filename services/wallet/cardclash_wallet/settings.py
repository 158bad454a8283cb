"""The wallet's settings."""

from cardclash_runtime.settings import Coins, Offer, SealKeys, ServiceSettings, setting


class WalletSettings(ServiceSettings, Offer):
    """Wallet"""

    house_grant: Coins = setting(10_000_000, "Given to the house once, when the ledger is new.")
    house_loss_per_player: Coins = setting(20_000, "The most the house loses to a player in a day.")
    wallet_seal_keys: SealKeys = setting(
        (), "Secrets of 32+ characters. Each signs the ledger's log. With none it is unsealed."
    )
