"""A real worker end, hosting matches whose whole state is a version number."""

from collections import defaultdict

from cardclash_engine.table.commands import Connect
from cardclash_link.subscribers import Subscribers
from cardclash_link.timing import PROBE_S
from cardclash_link.worker_end import WorkerEnd
from cardclash_proto.bus.v1.link_pb2 import GatewayAlive, ToGateway
from cardclash_proto.v1 import match_pb2
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_MATCH_OVER
from tests.link.ends import STALL_S
from tests.link.simulation.network import Process

_POLL_S = 0.1


class Match:
    def __init__(self, name, player_ids, worker):
        self.id = name
        self.player_ids = player_ids
        self.worker = worker
        self.subscribers = Subscribers({who: seat for seat, who in enumerate(player_ids)})
        self.present = set()  # as its table has been told
        self.is_over = False
        self.saved = match_pb2.MatchState(match_id=name)

    def next_state(self):
        ending = {} if self.is_over else None
        return match_pb2.MatchState(match_id=self.id, turn=self.saved.turn + 1, ending=ending)

    def whole(self):
        return match_pb2.Match(state=self.saved)


class Worker(Process):
    def __init__(self, name, world):
        super().__init__(name, world.clock)
        self.end = WorkerEnd(name, STALL_S)
        self.matches = {}
        # By gateway: commands that have not arrived, and that no cut-off has made up for.
        self.on_their_way = defaultdict(list)
        self._world = world
        self._last_command = defaultdict(lambda: -1)
        self._committing = False
        self._changed, self._newcomers, self._mail = {}, set(), defaultdict(ToGateway)
        self.run(self._rounds())

    def host(self, match):
        self.matches[match.id] = match
        self.ask_for([match])

    def finish(self, match):
        match.is_over = True
        self._change(match)

    def ask_for(self, matches):
        absent = [
            (player_id, match.id)
            for match in matches
            for player_id, gateways in match.subscribers.gateways.items()
            if not gateways
        ]
        for message in self.end.ask_to_subscribe(absent):
            self._world.network.publish(self, self._world.gateways, message)

    def receive(self, message):
        if isinstance(message, GatewayAlive):
            self.end.receive_beat(message, self.clock.now_s)
        else:
            self.end.receive(message, self.clock.now_s, self)

    def handle(self, gateway_id, request):
        player_id, match = request.player_id, self.matches.get(request.match_id)
        self._commit_soon()
        if request.HasField("command"):
            self._apply(gateway_id, request, match)
        elif request.subscribe and match:
            self._tell_table(match, match.subscribers.add(player_id, gateway_id))
            self._newcomers.add((match.id, player_id, gateway_id))
        elif request.subscribe:
            unknown = request.match_id
            self._mail[gateway_id].deliveries.add(player_id=player_id, unknown_match_id=unknown)
        elif match:
            cut_off = request.unsubscribe_cut_off
            self._tell_table(match, *match.subscribers.remove(player_id, gateway_id, cut_off))

    def cut_off(self, gateway_id):
        self._world.breaks[gateway_id, self.id] += 1
        self.on_their_way[gateway_id].clear()
        for match in self.matches.values():
            for player_id in match.player_ids:
                self._tell_table(match, *match.subscribers.remove(player_id, gateway_id, True))

    def _apply(self, gateway_id, request, match):
        command = self._world.commands[request.command.lock_in.clash]
        sent = (command.gateway.id, command.player_id, command.match_id)
        assert sent == (gateway_id, request.player_id, request.match_id), "nobody sent a command"
        assert command.number > self._last_command[gateway_id], "a command is stale or repeated"
        self._last_command[gateway_id] = command.number
        if command in self.on_their_way[gateway_id]:
            self.on_their_way[gateway_id].remove(command)
        answer = self._mail[gateway_id].answers.add(id=request.command.id)
        if match and not match.is_over:
            command.applied = True
            self._change(match)
        else:
            answer.error.reason = ERROR_REASON_MATCH_OVER

    def _tell_table(self, match, *changes):
        for change in changes:
            note = match.present.add if isinstance(change, Connect) else match.present.discard
            note(match.player_ids[change.seat])
            self._change(match)

    def _change(self, match):
        self._changed[match.id] = match
        self._commit_soon()

    def _commit_soon(self):
        if not self._committing:
            self._committing = True
            self.later(0.005, self.run, self._commits())

    def _commits(self):
        """As in the real worker, mail is written when a commit begins and sent when it is done."""
        while self._changed or self._newcomers or self._mail:
            changed, newcomers, mail = self._changed, self._newcomers, self._mail
            self._changed, self._newcomers, self._mail = {}, set(), defaultdict(ToGateway)
            states = {
                m.id: m.next_state() for m in changed.values() if not m.saved.HasField("ending")
            }
            self._write_views(states, newcomers, mail)
            yield self._world.draw.choice((0.002, 0.002, 0.02, 0.3))
            for match_id, state in states.items():
                self._world.matches[match_id].saved = state
                if state.HasField("ending"):
                    del self.matches[match_id]
            self._send(mail)
        self._committing = False

    def _write_views(self, states, newcomers, mail):
        for match_id, state in states.items():
            for player_id, gateways in self.matches[match_id].subscribers.gateways.items():
                for gateway_id in gateways:
                    if (match_id, player_id, gateway_id) not in newcomers:
                        update = {"match_state": state}
                        mail[gateway_id].deliveries.add(player_id=player_id, update=update)
        for match_id, player_id, gateway_id in sorted(newcomers):
            state = states.get(match_id, self._world.matches[match_id].saved)
            update = {"match": {"state": state}}
            mail[gateway_id].deliveries.add(player_id=player_id, update=update)

    def _send(self, mail):
        # Sorted, since the order of a set of strings differs from one interpreter to the next.
        for gateway_id, message in sorted(mail.items()):
            for data in self.end.encode(gateway_id, message, int(self.clock.now_s * 1000)):
                self._world.network.send(self, self._world.processes[gateway_id], ToGateway, data)

    def _rounds(self):
        probed_s = defaultdict(list)  # by gateway, since it was last given up on
        while True:
            began_s = self.clock.now_s
            probes = self.end.probes(False, began_s)
            for gateway_id in probes:
                probed_s[gateway_id].append(began_s)
            self._send(probes)
            self.ask_for(self.matches.values())
            while self.clock.now_s < began_s + PROBE_S:
                yield _POLL_S
                silent = self.end.give_up_on_silent(self.clock.now_s, self)
                for gateway_id, times_s in probed_s.items():
                    self._check(gateway_id, times_s)
                for gateway_id in silent or ():
                    del probed_s[gateway_id]

    def _check(self, gateway_id, probed_s):
        """Its players' deadlines would now be acted on, up to the time that it has vouched for."""
        until_s = min(probed_s[-1], self.end.heard_until_s([gateway_id]))
        for command in self.on_their_way[gateway_id]:
            is_overdue = command.sent_at_s < until_s and not command.answers
            assert not is_overdue, "time moves on with a command missing unnoticed"
        died_at_s = self._world.processes[gateway_id].died_at_s
        if died_at_s is not None and any(
            died_at_s < at_s and self.clock.now_s - at_s >= STALL_S for at_s in probed_s
        ):
            for match in self.matches.values():
                is_held = any(gateway_id in ids for ids in match.subscribers.gateways.values())
                assert not is_held, "a dead gateway's players stay present"
