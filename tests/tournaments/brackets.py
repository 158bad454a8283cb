"""Tournaments played on the engine alone."""

from cardclash_engine.table.events import EndReason
from cardclash_engine.tournament import commands, pairings
from cardclash_engine.tournament.decide import decide
from cardclash_engine.tournament.events import Created, Entry, Terms
from cardclash_engine.tournament.state import begin

NOW_MS = 1_800_000_000_000
TERMS = Terms("cup", 1, 1, 10, 0, (70, 30), 256, NOW_MS + 60_000, 5_000)


class Bracket:
    """A tournament and its record, as a host would keep them."""

    def __init__(self, seed=bytes(32), **terms):
        created = Created(TERMS._replace(**terms), seed)
        self.now_ms = NOW_MS
        self.log = [(self.now_ms, created)]
        self.state = begin(created)

    def do(self, command):
        """The refusal, if there is one."""
        self.state, events, refusal = decide(self.state, command, self.now_ms)
        self.log += [(self.now_ms, event) for event in events]
        return refusal

    def enter(self, player, entropy=b""):
        return self.do(commands.Enter(Entry(player, f"entry-{len(self.log)}", entropy)))

    def start(self, players=0):
        for number in range(players):
            self.enter(f"p{number}")
        self.now_ms = self.state.terms.starts_at_ms
        self.do(commands.Tick())
        return self

    def call(self, number):
        self.now_ms = max(self.now_ms, pairings.due_ms(self.state, self.state.pairings[number]))
        match_id = f"match-{len(self.log)}"
        assert self.do(commands.CallMatch(number, match_id)) is None
        return match_id

    def play(self, number, reason=EndReason.WON, losers=(1,)):
        self.do(commands.ReportMatch(self.call(number), reason, losers))
        return self.state.pairings[number]

    def finish(self):
        while ready := pairings.ready_pairings(self.state):
            self.play(ready[0].number)
        return self.state.ending
