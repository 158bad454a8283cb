"""The wallet's settings."""

from cardclash_runtime.settings import Coins, Offer, ServiceSettings, setting


class WalletSettings(ServiceSettings, Offer):
    """Wallet"""

    house_grant: Coins = setting(10_000_000, "Given to the house once, when the ledger is new.")
    house_loss_per_player: Coins = setting(20_000, "The most the house loses to a player in a day.")
