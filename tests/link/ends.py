"""Each end of a link by itself. The test plays the other end, and the clock."""

from dataclasses import dataclass, field

from cardclash_link.gateway_end import Follower, GatewayEnd
from cardclash_link.worker_end import WorkerEnd
from cardclash_proto.bus.v1.link_pb2 import Delivery, GatewayAlive, ToGateway, ToWorker
from cardclash_proto.v1.play_pb2 import AttachRequest

STALL_S = 1.5


def whole(turn=1, **state):
    state = {"match_id": "m", "turn": turn, **state}
    return Delivery(player_id="ann", update={"match": {"state": state}})


def news(turn=1, **state):
    state = {"match_id": "m", "turn": turn, **state}
    return Delivery(player_id="ann", update={"match_state": state})


def state_in(update):
    return update.match.state if update.HasField("match") else update.match_state


@dataclass
class Viewer(Follower):
    states: list = field(default_factory=list)

    def show(self, match_id, update, is_whole):
        self.states.append(state_in(update))

    @property
    def turns(self):
        return [state.turn for state in self.states]


class Gateway:
    """Ann is connected, and has subscribed to match `m` on worker `w`."""

    def __init__(self):
        self.now_s = 100.0
        self.echoes, self.answers, self.urgencies = [], [], []
        self.end = GatewayEnd(
            "g", self.now_s, self.urgencies.append, lambda *e: self.echoes.append(e)
        )
        self.ann = self.end.followers["ann"] = Viewer("ann")
        self.end.subscribe(self.ann, "m", "w", self.now_s)
        self.mail()

    def hear(self, number, *deliveries, after_s=0, wall_ms=0, **fields):
        self.now_s += after_s
        message = ToGateway(worker_id="w", number=number, deliveries=deliveries, **fields)
        self.end.receive(message, self.now_s, wall_ms)

    def command(self, name, worker_id="w"):
        def answer(error):
            self.answers.append((name, error and error.reason))

        self.end.command(worker_id, "ann", "m", AttachRequest(id=77), answer, self.now_s)

    def beat(self, after_s=0, accepting=True):
        self.now_s += after_s
        return self.end.beat(accepting, self.now_s)

    def mail(self):
        return [message for _, message in self.end.take_mail(self.now_s)]

    def asks(self):
        """For each waiting message, the kinds of its requests."""
        return [
            ["lost"] * message.lost + [request.WhichOneof("kind") for request in message.requests]
            for message in self.mail()
        ]


class Worker:
    """`done` has the requests that reached its matches, and "cut off" for each broken link."""

    def __init__(self):
        self.now_s = 100.0
        self.done = []
        self.end = WorkerEnd("w", STALL_S)

    def handle(self, gateway_id, request):
        self.done.append(request)

    def cut_off(self, gateway_id):
        self.done.append("cut off")

    def hear(self, number, *requests, after_s=0, gateway_id="g", **fields):
        self.now_s += after_s
        message = ToWorker(gateway_id=gateway_id, number=number, requests=requests, **fields)
        self.end.receive(message, self.now_s, self)

    def hear_beat(self, after_s=0, gateway_id="g", behind=False):
        self.now_s += after_s
        self.end.receive_beat(GatewayAlive(gateway_id=gateway_id, behind=behind), self.now_s)

    def probe(self, after_s=0, overloaded=False):
        self.now_s += after_s
        return self.end.probes(overloaded, self.now_s)

    def give_up(self, after_s=0):
        self.now_s += after_s
        return self.end.give_up_on_silent(self.now_s, self)

    def send(self, **fields):
        return [ToGateway.FromString(data) for data in self.end.encode("g", ToGateway(**fields), 0)]
