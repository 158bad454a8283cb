"""The house, which is also Blib Bot's strong level. docs/players/house.md explains how it plays.

Replays recompute its moves, so nothing in this package may change what house/1 picks. A better
house gets a new version beside it.
"""

from cardclash_engine.card_clash.house import blind_weights, revealed_weights
from cardclash_engine.card_clash.house.policy import TrainedPolicy
from cardclash_engine.card_clash.model import Mode

house_v1 = TrainedPolicy(
    {Mode.REVEALED: revealed_weights.WEIGHTS, Mode.BLIND: blind_weights.WEIGHTS}
)
