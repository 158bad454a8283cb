"""One seeded run: players play through a storm of faults, and then the network is calm."""

import itertools
import random
from collections import Counter

from cardclash_link.timing import WORKER_FORGETS_AFTER_S
from tests.link.simulation.gateway import Gateway
from tests.link.simulation.network import Clock, Network
from tests.link.simulation.worker import Match, Worker

_PLAYERS = [f"player-{n}" for n in range(6)]
_STORM_S = 25
_TAKE_OVER_S = 6
# From the end of the last fault. Its late messages, and a dead worker's lease, are part of this.
_RECOVERY_S = 10
_CALM_S = 4


class World:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.clock = Clock()
        self.network = Network(self.clock, self.draw)
        self.processes, self.matches, self.commands = {}, {}, []
        self.breaks = Counter()  # by (gateway, worker)
        self.gateways, self.workers = [], []
        self._numbers = itertools.count(1)
        for _ in range(2):
            self._start(Gateway, self.gateways)
            self._start(Worker, self.workers)

    def run(self):
        self.network.rate = self.draw.choice((0, 0.01, 0.05, 0.2))
        self._repeat(_STORM_S, self._play, self._maybe_fault)
        if self.draw.random() < 0.15:
            self._partition_until_forgotten()
        self.network.rate = 0
        while not all(process.is_reachable for process in self.processes.values()):
            self._repeat(1, self._play)
        self._repeat(_RECOVERY_S)
        self._check_settled()
        self._check_calm_play()
        return self

    def match_of(self, player_id):
        return next((match for match in self._live() if player_id in match.player_ids), None)

    def _live(self):
        return [match for match in self.matches.values() if not match.saved.HasField("ending")]

    def _start(self, kind, running):
        process = kind(f"{kind.__name__.lower()}-{next(self._numbers)}", self)
        self.processes[process.id] = process
        running.append(process)

    def _repeat(self, for_s, *steps):
        end_s = self.clock.now_s + for_s
        while steps and self.clock.now_s < end_s:
            for step in steps:
                step()
            self.clock.run_until(min(end_s, self.clock.now_s + self.draw.expovariate(12)))
        self.clock.run_until(end_s)

    # Play.

    def _play(self):
        player_id, gateway = self.draw.choice(_PLAYERS), self.draw.choice(self.gateways)
        player, match = gateway.end.followers.get(player_id), self.match_of(player_id)
        chance = self.draw.random()
        if chance < (0.05 if player else 0.3):
            gateway.connect(player_id)
        elif player is None:
            pass
        elif chance < 0.15:
            gateway.end.remove(player, cut_off=False)
        elif match is None:
            self._pair(player_id)
        elif chance < 0.2:
            match.worker.if_alive(match.worker.finish, match)
        else:
            gateway.command(player_id, match)

    def _pair(self, player_id):
        if others := [p for p in _PLAYERS if p != player_id and not self.match_of(p)]:
            player_ids = [player_id, self.draw.choice(others)]
            match = Match(
                f"match-{next(self._numbers)}", player_ids, self.draw.choice(self.workers)
            )
            self.matches[match.id] = match
            match.worker.host(match)

    # Faults.

    def _maybe_fault(self):
        if self.draw.random() < 0.015:
            fault = self.draw.choice((self._partition, self._hold, self._restart))
            self.network.faults[fault.__name__.strip("_")] += 1
            fault(self.draw.choice(self.gateways + self.workers))

    def _partition(self, process):
        until_s = self.clock.now_s + self.draw.uniform(0.1, 8)
        for way in self.draw.choice((["in"], ["out"], ["in", "out"])):
            process.cut_until_s[way] = until_s

    def _hold(self, process):
        if all(self.clock.now_s > other.held_until_s for other in self.processes.values()):
            process.held_until_s = self.clock.now_s + self.draw.uniform(0.1, 12)

    def _restart(self, process):
        process.died_at_s = self.clock.now_s
        running = self.gateways if isinstance(process, Gateway) else self.workers
        running.remove(process)
        self._start(type(process), running)
        if isinstance(process, Worker):
            self.clock.at(self.clock.now_s + _TAKE_OVER_S, self._take_over, process)

    def _take_over(self, dead):
        for match in dead.matches.values():
            match.is_over = True
            match.saved = match.next_state()
            orphan = Match(match.id, match.player_ids, worker=None)
            self.draw.choice(self.workers).ask_for([orphan])

    def _partition_until_forgotten(self):
        """Long enough for one end, or both, to count from 1 again."""
        for_s = self.draw.choice((0.6, 1.1)) * WORKER_FORGETS_AFTER_S
        until_s = self.clock.now_s + for_s
        self.network.faults["long partition"] += 1
        self.draw.choice(self.gateways + self.workers).cut_until_s = {"in": until_s, "out": until_s}
        self._repeat(for_s - 1)

    # What must hold once nothing is on its way.

    def _check_calm_play(self):
        self.breaks.clear()
        first = len(self.commands)
        self._repeat(_CALM_S, self._play)
        self._repeat(3)
        self._check_settled()
        # A loss on a link that then lay idle shows only now, once at each end.
        assert max(self.breaks.values(), default=0) <= 2, "a link keeps breaking"
        for command in self.commands[first:]:
            link = command.gateway.id, self.matches[command.match_id].worker.id
            assert not command.was_handed_back or self.breaks[link], "a command fails in the calm"

    def _check_settled(self):
        for match in self._live():
            for player_id in match.player_ids:
                holders = {g.id: p for g in self.gateways if (p := g.end.followers.get(player_id))}
                subscribed = match.subscribers.gateways[player_id]
                assert subscribed <= holders.keys(), "a player who has gone is held present"
                assert subscribed or not holders, "a player who is connected is held absent"
                assert (player_id in match.present) == bool(subscribed), "the table is misinformed"
                for gateway_id, player in holders.items():
                    # A worker stops asking for a player once any one gateway has subscribed it.
                    if gateway_id in subscribed or match.id in player.subscriptions:
                        assert gateway_id in subscribed, "a subscription is lost for good"
                        assert player.versions.get(match.id) == match.saved.turn, "a view is old"
        live = {match.id for match in self._live()}
        for gateway in self.gateways:
            for player in gateway.end.followers.values():
                awaited = player.versions.keys() | player.subscriptions.keys()
                assert awaited - live <= player.ended, "an ending is never shown"
                assert player.subscriptions.keys() <= live, "an ended match is still followed"
