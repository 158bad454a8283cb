"""A month of play on the engine, by honest pairs and by pairs that pass coins on purpose.

`python -m tests.audit.crowd FIRST_SEED LAST_SEED` counts those that the report lists.
"""

import random
import sys
from collections import Counter

from cardclash_audit.passing import Passing
from cardclash_cards import build_setup, shipped_set
from cardclash_engine.card_clash import rules
from cardclash_engine.clash_cardz.cards import BEATS
from cardclash_engine.table import commands
from cardclash_engine.table.events import Kind
from tests.support.matches import NEW_YEAR_MS, Play

HOUR_MS = 3_600_000
FEES, FEE_WEIGHTS = (100, 500, 2500, 10_000), (8, 6, 3, 1)


def casual(play, seat, picks):
    return play.rng.choice(picks)


def novice(play, seat, picks):
    return play.rng.choice([pick for pick in picks if not pick.boost])


def keen(play, seat, picks):
    return max(picks, key=lambda pick: (play.table.state.hands[seat][pick.slot].rank, pick.boost))


def throwing(play, seat, picks):
    return min(picks, key=lambda pick: (play.table.state.hands[seat][pick.slot].rank, pick.boost))


class Person(Play):
    styles = (casual, casual)

    def any_move(self, seat):
        if not self.table.game.has_choices:
            return super().any_move(seat)
        return self.styles[seat](self, seat, rules.legal_picks(rules.view(self.table.state, seat)))


def never(play):
    return False


def after(turns):
    return lambda play: play.table.turn > turns


def in_a_rage(play):
    """Two clashes down, one time in four at each turn."""
    own, other = play.table.state.score
    return other - own >= 20 and play.rng.random() < 0.25


class Group:
    """Players who meet again and again. The first, and in 2v2 the third, are the ones who give."""

    def __init__(self, rng, name):
        self.rng, self.people = rng, [f"{name}/{seat}" for seat in range(4)]
        self.fee = rng.choices(FEES, FEE_WEIGHTS)[0]
        self.now_ms = NEW_YEAR_MS + rng.randrange(240 * HOUR_MS)

    def times(self, least, most):
        return range(self.rng.randint(least, most))

    def play(self, styles=Person.styles, quits=never, mode="revealed", wait_ms=None, **terms):
        rng = self.rng
        if wait_ms is None:
            wait_ms = rng.randrange(2000, 20_000) if rng.random() < 0.8 else 24 * HOUR_MS
        self.now_ms += wait_ms
        terms = {"kind": Kind.FRIENDS, "fee": self.fee, "started_at_ms": self.now_ms} | terms
        play = Person(rng.random(), mode, people=self.people, **terms).deal()
        play.styles = styles
        # One match in thirty, somebody is called away.
        called_away = rng.randrange(1, 450), rng.choice(play.people)
        while not play.turn().table.ending:
            if quits(play):
                play.do(commands.Leave(0), 50)
            elif play.table.turn == called_away[0]:
                play.do(commands.Leave(called_away[1]), 50)
            if play.table.ending:
                break
        self.now_ms += play.now_ms
        return play


def _friends(group):
    mode = group.rng.choice(["revealed", "revealed", "blind", "1v1"])
    return [group.play(mode=mode) for _ in group.times(5, 40)]


def _with_bad_decks(group):
    """Leaving a 2v2 does not lose it. But one team can bring only the element that loses."""
    cards, element = shipped_set(), group.rng.choice(list(BEATS))
    good, bad = (
        dict.fromkeys(
            group.rng.sample([c.id for c in cards.cards.values() if c.element is e], 10), 3
        )
        for e in (element, BEATS[element])
    )
    setup = build_setup(cards, [bad, good, bad, good])
    return [group.play(mode="2v2", setup=setup) for _ in group.times(5, 10)]


def _hidden_among_wins(group):
    cheap = [group.play(fee=100) for _ in group.times(8, 12)]
    return cheap + [group.play(quits=after(1), fee=2500) for _ in group.times(3, 6)]


# Each kind, how many of it a crowd has, and what it plays.
HONEST = {
    "strangers": (60, lambda g: [g.play() for _ in g.times(1, 3)]),
    "friends": (10, _friends),
    "lopsided": (6, lambda g: [g.play((novice, keen)) for _ in g.times(5, 25)]),
    "rage-quitters": (6, lambda g: [g.play(quits=in_a_rage) for _ in g.times(5, 25)]),
    "teams": (2, lambda g: [g.play(mode="2v2") for _ in g.times(5, 15)]),
}
PLANTED = {
    "fast forfeits": (2, lambda g: [g.play(quits=after(1), wait_ms=200) for _ in g.times(3, 6)]),
    "slow drip": (
        2,
        lambda g: [
            g.play(quits=after(g.rng.randint(1, 10)), wait_ms=24 * HOUR_MS) for _ in g.times(15, 25)
        ],
    ),
    "thrown": (2, lambda g: [g.play((throwing, keen)) for _ in g.times(15, 25)]),
    "a few large": (
        2,
        lambda g: [g.play(quits=after(8), wait_ms=HOUR_MS, fee=10_000) for _ in g.times(4, 5)],
    ),
    "hidden among wins": (2, _hidden_among_wins),
    "2v2": (2, _with_bad_decks),
}
KINDS = HONEST | PLANTED


def listed(seed):
    """How many groups of each kind the report lists, and how many `one_way_pairs` does."""
    rng, passing = random.Random(seed), Passing()
    for kind, (groups, plays) in KINDS.items():
        for number in range(groups):
            for play in plays(Group(rng, f"{kind}/{number}")):
                passing.add(play.table, play.log)
    return _kinds(passing.suspect_rows()), _kinds(passing.one_way_rows())


def _kinds(rows):
    givers = {tuple(row["from_player_id"].split("/")) for row in rows}
    # A planted group is found only if the coins are shown going the right way.
    groups = {(kind, number) for kind, number, seat in givers if kind in HONEST or seat == "0"}
    return Counter(kind for kind, _ in groups)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]), int(sys.argv[2]) + 1)
    new, old = (sum(found, Counter()) for found in zip(*map(listed, seeds), strict=True))
    for kind, (groups, _) in KINDS.items():
        print(f"{kind}: {new[kind]} of {groups * len(seeds)}; one_way_pairs has {old[kind]}")
