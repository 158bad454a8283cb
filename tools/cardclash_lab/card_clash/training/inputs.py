"""The networks' inputs for a whole batch."""

import numpy as np

from cardclash_engine.card_clash.cards import DECK
from cardclash_engine.card_clash.house import inputs as house
from cardclash_engine.card_clash.house.network import ONE
from cardclash_engine.card_clash.model import Mode
from cardclash_engine.card_clash.rules import CLASHES_PER_ROUND, REGULAR_CLASHES
from cardclash_lab.card_clash.training.batch import LAST_CLASH, Batch, Floats, Ints

_LEADS = range(-house.MAX_LEAD, house.MAX_LEAD + 1, house.LEAD_STEP)
_STANDING = np.array(
    [[house.standing(n + 1, lead) for lead in _LEADS] for n in range(house.SUDDEN_DEATH)],
    np.float32,
) / np.float32(ONE)
_HEIGHT = np.array(house.HEIGHT, np.float32) / np.float32(ONE)
_COPIES = np.array(house.COPIES)
_ONE_HOT = np.eye(house.RANKS + 1, house.RANKS, dtype=np.float32)
_BOOSTS = np.array([[a > 0, a > 1, b > 0, b > 1] for a in range(3) for b in range(3)], np.float32)
_KEPT_CARD = np.column_stack([_ONE_HOT, _HEIGHT, np.maximum(_HEIGHT - 0.5, 0)])


def policy_inputs(batch: Batch, seat: int) -> Floats:
    """What the engine's `read_view` gives for this seat in each match."""
    hand = np.sort(batch.visible_hands()[:, seat])
    held = _ONE_HOT[hand.T].sum(axis=0)
    boosts = batch.boosts[:, seat] * 3 + batch.boosts[:, 1 - seat]
    return np.column_stack(
        [
            _standing(batch.clash, -batch.lead if seat else batch.lead),
            _BOOSTS[boosts],
            held,
            _HEIGHT[hand],
            _card_count(_COPIES - batch.discards - held.astype(np.int64)),
            *_tells(batch, 1 - seat),
        ]
    )


def critic_inputs(batch: Batch, rows: Ints, cards: Ints, lead: Ints, boosts: Ints) -> Floats:
    """These matches once `cards` are played and before the draw, with both hands face up."""
    hands = _KEPT_CARD[batch.visible_hands().transpose(2, 0, 1)].sum(axis=0)
    unseen = _COPIES - batch.discards - hands[..., : house.RANKS].sum(axis=1).astype(np.int64)
    kept = hands[rows]
    if batch.mode is Mode.REVEALED:
        kept -= _KEPT_CARD[cards // 2]
    return np.column_stack(
        [
            _standing(batch.clash[rows] + 1, lead),
            _BOOSTS[boosts[:, 0] * 3 + boosts[:, 1]],
            kept.reshape(len(rows), -1),
            _card_count(unseen)[rows],
        ]
    )


def _standing(clash: Ints, lead: Ints) -> Floats:
    step = (lead.clip(-house.MAX_LEAD, house.MAX_LEAD) + house.MAX_LEAD) // house.LEAD_STEP
    standing: Floats = _STANDING[np.minimum(clash, house.SUDDEN_DEATH) - 1, step]
    return standing


def _card_count(unseen: Ints) -> Floats:
    scaled = unseen * len(DECK) * ONE // unseen.sum(axis=1, keepdims=True)
    count: Floats = ((scaled - _COPIES * ONE) // 2).astype(np.float32) / ONE
    return count


def _tells(batch: Batch, opponent: int) -> list[Floats]:
    done = batch.clash - 1
    heights = _HEIGHT[batch.played[:, opponent]]
    last_doubled = np.minimum(done, REGULAR_CLASHES) // CLASHES_PER_ROUND * CLASHES_PER_ROUND
    by_clash = np.ascontiguousarray(heights.T)
    clashes = np.arange(LAST_CLASH + 1)[:, None]
    tells: list[Floats] = [heights[batch.rows, done] * (done > 0)]
    for drawn in np.sort(batch.drawn_after[:, opponent]).T[:-1]:
        instead = (clashes > drawn) & (clashes <= done)
        passed_over = drawn < last_doubled
        tells += [
            np.minimum(done - drawn, house.MAX_AGE).astype(np.float32) / 4,
            np.where(instead, by_clash, _HEIGHT.min()).max(axis=0) * (done > drawn),
            np.where(instead, by_clash, _HEIGHT.max()).min(axis=0) * (done > drawn),
            passed_over.astype(np.float32),
            heights[batch.rows, last_doubled] * passed_over,
        ]
    return tells
