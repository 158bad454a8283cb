"""Synthetic but valid match logs, played on the engine with no server."""

import random
import uuid
from functools import cache

from cardclash_cards import build_setup, shipped_set
from cardclash_engine.card_clash import rules
from cardclash_engine.card_clash.model import Mode, Setup
from cardclash_engine.clash_cardz.model import Flip
from cardclash_engine.games import CURRENT
from cardclash_engine.table import commands
from cardclash_engine.table.clock import due_ms
from cardclash_engine.table.decide import decide
from cardclash_engine.table.events import (
    Clocks,
    EndReason,
    Kind,
    MatchStarted,
    Occupant,
    OutageCause,
)
from cardclash_engine.table.state import begin
from cardclash_log import codec
from cardclash_log.games import BY_NAME

CLOCKS = Clocks(5000, 5000, 1500, 25_000, 2000)
NEW_YEAR_MS = 1_767_225_600_000  # 2026-01-01
SEATS = {"revealed": 2, "blind": 2, "1v1": 2, "2v2": 4}


def an_id(rng):
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


@cache
def _cardz_setup(starters):
    cards = shipped_set()
    decks = [None if n is None else cards.starter_decks[n].counts for n in starters]
    return build_setup(cards, decks)


class Play:
    """One match, driven by hand or by `finish`. `bots` are the seats that no person has."""

    def __init__(
        self, seed=0, mode="revealed", *, bots=(), kind=Kind.QUICK, fee=100, people=(), **start
    ):
        self.rng = rng = random.Random(seed)
        seats = range(SEATS[mode])
        if mode in ("revealed", "blind"):
            game, setup = CURRENT["card-clash"], Setup(Mode(mode))
        else:
            starters = tuple(None if n in bots else rng.randrange(3) for n in seats)
            game, setup = CURRENT["clash-cardz"], _cardz_setup(starters)
        policy = game.easy_bot if kind is Kind.PRACTICE else game.strong_bot
        fee = 0 if kind is Kind.PRACTICE else fee
        people = people or [an_id(rng) for _ in seats]
        fields = {
            "match_id": an_id(rng),
            "game": game.name,
            "rules_version": game.rules_version,
            "setup": setup,
            "kind": kind,
            "occupants": tuple(
                Occupant(bot=policy) if n in bots else Occupant(people[n]) for n in seats
            ),
            "fee": fee,
            "earns_xp": fee > 0,
            "seed": rng.randbytes(32),
            "clocks": CLOCKS,
            "started_at_ms": NEW_YEAR_MS,
        }
        self.start = MatchStarted(**fields | start)
        self.table = begin(self.start)
        self.people = [n for n in seats if n not in bots]
        self.log = [(0, self.start)]
        self.now_ms = 0

    @property
    def id(self):
        return self.start.match_id

    @property
    def stored(self):
        return stored(self.log)

    def do(self, command, after_ms=0):
        self.now_ms += after_ms
        self.table, events, _ = decide(self.table, command, self.now_ms)
        self.log += [(self.now_ms, event) for event in events]
        return self

    def tick(self, highlights=None):
        """Wait for whatever falls due next."""
        self.now_ms = max(self.now_ms, due_ms(self.table))
        return self.do(commands.Tick(highlights or {}))

    def deal(self):
        for seat in self.people:
            self.do(commands.Connect(seat), 20)
        for seat in self.people:
            self.do(commands.Ready(seat, self.rng.randbytes(16)), 20)
        return self

    def any_move(self, seat):
        if not self.table.game.has_choices:
            return Flip()
        return self.rng.choice(rules.legal_picks(rules.view(self.table.state, seat)))

    def turn(self, idle=(), highlights=None):
        """Every person moves in time, except those in `idle`, for whom the clock does."""
        turn = self.table.turn
        self.now_ms = max(self.now_ms, self.table.opens_at_ms)
        for seat in self.people:
            if seat not in idle:
                move = commands.Move(seat, turn, self.any_move(seat))
                self.do(move, self.rng.randrange(100, 390))
        while self.table.turn == turn and not self.table.ending:
            self.tick(highlights)
        return self

    def finish(self, idle=()):
        while not self.table.ending:
            self.turn(idle)
        return self

    def wait_out(self):
        while not self.table.ending:
            self.tick()
        return self


def stored(log):
    game = BY_NAME[log[0][1].game]
    return [codec.encode(game, event, at_ms) for at_ms, event in log]


def _everybody_goes(play):
    for seat in play.people:
        play.do(commands.Disconnect(seat))
    return play.wait_out()


def _eventful(play):
    """A missed deadline with a late move, a highlight, a disconnect and a short outage."""
    seat = play.people[0]
    late = commands.Move(seat, 2, play.deal().turn().any_move(seat))
    play.turn(idle=[seat]).do(late, 230)
    play.turn(idle=[seat], highlights={seat: play.any_move(seat)})
    play.do(commands.Disconnect(seat), 100).turn(idle=[seat]).do(commands.Connect(seat), 100)
    play.do(commands.StopClock(OutageCause.DATABASE, play.now_ms), 1500)
    play.do(commands.ResumeClock(), 2000)
    play.do(commands.Disconnect(seat, cut_off=True), 10).do(commands.Connect(seat), 900)
    return play.finish()


def _stopped(play):
    return play.do(commands.StopClock(OutageCause.GATEWAYS, play.now_ms), 1500)


# Ways that a match can go. What each ends in depends on the game and the number of seats.
STORIES = {
    "played out": lambda play: play.deal().finish(),
    "eventful": _eventful,
    "idle": lambda play: play.deal().finish(idle=play.people),
    "leaves": lambda play: play.deal().turn().do(commands.Leave(play.people[0]), 50).finish(),
    "leaves early": lambda play: play.deal().do(commands.Leave(play.people[0]), 50).finish(),
    "drops": lambda play: (
        play.deal().turn().do(commands.Disconnect(play.people[0])).finish(play.people[:1])
    ),
    "all drop": lambda play: _everybody_goes(play.deal().turn()),
    "nobody comes": lambda play: play.wait_out(),
    "restart": lambda play: play.deal().turn().do(commands.Abort(EndReason.SERVER_RESTARTED), 900),
    "outage": lambda play: _stopped(play.deal().turn()).wait_out(),
    "expired": lambda play: play.do(commands.Abort(EndReason.EXPIRED)),
}


def played(story="played out", seed=0, mode="revealed", **options):
    return STORIES[story](Play(seed, mode, **options))
