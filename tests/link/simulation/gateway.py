"""A real gateway end, with players who check all that they are shown and told."""

from dataclasses import dataclass, field

from cardclash_link.gateway_end import Follower, GatewayEnd
from cardclash_link.timing import BEAT_S
from cardclash_proto.bus.v1.link_pb2 import Summons
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_UNAVAILABLE
from cardclash_proto.v1.play_pb2 import AttachRequest
from tests.link.ends import state_in
from tests.link.simulation.network import Process

_FLUSH_S = 0.01
_LOOK_UP_S = 0.02
_ANSWERED_WITHIN_S = 5 + BEAT_S


@dataclass
class Command:
    number: int
    gateway: "Gateway"
    player_id: str
    match_id: str
    sent_at_s: float
    applied: bool = False
    answers: list = field(default_factory=list)

    def answer(self, error):
        assert not self.answers, "a command is answered twice"
        assert error or self.applied, "a command is acknowledged but was not applied"
        self.answers.append(error.reason if error else None)

    @property
    def was_handed_back(self):
        return self.answers == [ERROR_REASON_UNAVAILABLE]


@dataclass
class Player(Follower):
    versions: dict = field(default_factory=dict)
    ended: set = field(default_factory=set)

    def show(self, match_id, update, is_whole):
        state, last = state_in(update), self.versions.get(match_id)
        assert last is None or state.turn >= last, "a view goes backwards"
        assert is_whole or state.turn - 1 == last, "news is missed or repeated"
        self.versions[match_id] = state.turn
        if state.HasField("ending"):
            self.ended.add(match_id)


class Gateway(Process):
    def __init__(self, name, world):
        super().__init__(name, world.clock)
        self.end = GatewayEnd(name, self.clock.now_s, self._mail_waits, self._echo_later)
        self._world = world
        self._flush_is_due = False
        self._unanswered = []
        self.run(self._beat())

    def connect(self, player_id):
        player = self.end.followers.setdefault(player_id, Player(player_id))
        # If the look-up fails, it is for the worker to ask for the player.
        if (match := self._world.match_of(player_id)) and self._can_look_up():
            self.end.subscribe(player, match.id, match.worker.id, self.clock.now_s)

    def command(self, player_id, match):
        commands, now_s = self._world.commands, self.clock.now_s
        command = Command(len(commands), self, player_id, match.id, now_s)
        commands.append(command)
        self._unanswered.append(command)
        match.worker.on_their_way[self.id].append(command)
        request = AttachRequest(lock_in={"clash": command.number})
        self.end.command(match.worker.id, player_id, match.id, request, command.answer, now_s)

    def receive(self, message):
        if isinstance(message, Summons):
            self.end.asked_to_subscribe(message, self.clock.now_s)
        else:
            self.end.receive(message, self.clock.now_s, int(self.clock.now_s * 1000))

    def _echo_later(self, delay_s, worker_id, probe):
        self.later(delay_s, self.end.echo, worker_id, probe)

    def _mail_waits(self, is_urgent):
        if not self._flush_is_due:
            self._flush_is_due = True
            self.later(_FLUSH_S, self._flush)

    def _flush(self):
        self._flush_is_due = False
        for worker_id, message in self.end.take_mail(self.clock.now_s):
            self._world.network.publish(self, [self._world.processes[worker_id]], message)

    def _beat(self):
        while True:
            now_s = self.clock.now_s
            self._world.network.publish(self, self._world.workers, self.end.beat(True, now_s))
            self._unanswered = [command for command in self._unanswered if not command.answers]
            for command in self._unanswered:
                assert now_s - command.sent_at_s < _ANSWERED_WITHIN_S, "a command is not answered"
            for player, match_id in self.end.doubts(now_s):
                if self._can_look_up():
                    self.later(_LOOK_UP_S, self._look_up, player, self._world.matches[match_id])
            yield BEAT_S

    def _can_look_up(self):
        return self.is_reachable and not self._world.network.happens("failed look-up")

    def _look_up(self, player, match):
        if match.saved.HasField("ending"):
            self.end.found_ended(player, match.whole())
        else:
            self.end.found_live(player, match.id, self.clock.now_s)
