"""A mixed strategy: a network says how much it likes each pick, and the stream draws one."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

from cardclash_engine.card_clash.house.inputs import kind_of, read_view
from cardclash_engine.card_clash.house.network import ONE, Network
from cardclash_engine.card_clash.model import Mode, Pick, View
from cardclash_engine.card_clash.rules import legal_picks
from cardclash_engine.randomness import RandomStream

# 1024 × 2^(-n/8), rounded: one halving in eight steps.
_HALVING = (1024, 939, 861, 790, 724, 664, 609, 558)


class TrainedPolicy:
    """The network has two outputs for each kind of card: played plain, and with a Boost."""

    def __init__(self, weights: Mapping[Mode, str]) -> None:
        self.weights = weights
        self._networks = {mode: Network(text) for mode, text in weights.items()}

    def __call__(self, view: View, stream: RandomStream) -> Pick:
        odds = self.odds(view)
        bounds = list(accumulate(odds.values()))
        return list(odds)[bisect_right(bounds, stream.below(bounds[-1]))]

    def odds(self, view: View) -> dict[Pick, int]:
        """Each legal pick's weight: 1024 for the favourite, halved per point of liking less."""
        outputs = self._networks[view.mode](read_view(view))
        kinds = {slot: kind_of(card) for slot, card in enumerate(view.hand) if card}
        liking = {pick: outputs[2 * kinds[pick.slot] + pick.boost] for pick in legal_picks(view)}
        best = max(liking.values())
        return {pick: _weight(best - value) for pick, value in liking.items()}


def _weight(gap: int) -> int:
    halvings, step = divmod(gap * len(_HALVING) // ONE, len(_HALVING))
    return _HALVING[step] >> halvings
