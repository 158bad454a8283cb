"""A match worker's end of its links to the gateways."""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Protocol

from cardclash_link.link import Arrival, Link
from cardclash_link.timing import PROBE_S, WORKER_FORGETS_AFTER_S
from cardclash_proto.bus.v1.link_pb2 import GatewayAlive, SeatRequest, Summons, ToGateway, ToWorker

# NATS refuses a message over 1 MiB.
_MAX_MESSAGE_BYTES = 512 * 1024
_MAX_PLAYERS_PER_MESSAGE = 5000
# A gateway that comes back from a stall only then finds the streams whose clients gave up on it.
_RECOVERY_S = 3
# For this long after any outage, a player who has not arrived may still be on the way back.
_WAY_BACK_S = 20


class Matches(Protocol):
    """The worker's matches, as the link acts on them."""

    def handle(self, gateway_id: str, request: SeatRequest) -> None: ...

    def cut_off(self, gateway_id: str) -> None:
        """End all of that gateway's subscriptions, as a fault of ours."""


class _Probe(NamedTuple):
    number: int
    sent_at_s: float


@dataclass(slots=True)
class _GatewayLink(Link):
    alive_at_s: float = -math.inf  # when it last said that it accepts streams
    broke_at_s: float = -math.inf  # when it last lost messages or failed to echo
    behind_at_s: float = -math.inf  # when it last said that it keeps players waiting
    may_have_players: bool = False
    unechoed: deque[_Probe] = field(default_factory=deque)
    echoed_s: float = -math.inf  # when the last probe that it has echoed was sent


class WorkerEnd:
    """Send `probes` at most `PROBE_S` apart, and `give_up_on_silent` often. Act on a deadline once
    a probe has been sent after it, and `heard_until_s` has passed it for the match's gateways.
    Every `PROBE_S`, `ask_to_subscribe` whoever is absent.
    """

    def __init__(self, worker_id: str, stall_s: float) -> None:
        self._id = worker_id
        self._stall_s = stall_s
        self._links: defaultdict[str, _GatewayLink] = defaultdict(_GatewayLink)
        self._probe = 0
        self._outage_at_s = -math.inf
        # When a gateway that we have given up on was last heard, until we know if any is left.
        self._maybe_last_heard_s = math.inf

    # Messages.

    def receive(self, message: ToWorker, now_s: float, matches: Matches) -> Arrival:
        gateway_id = message.gateway_id
        link = self._links[gateway_id]
        arrival = link.receive(message.number, now_s)
        if arrival is Arrival.STALE:
            return arrival
        if message.behind:
            link.behind_at_s = now_s
        if message.lost:
            # The gateway is already subscribing again. A gap in return would never end.
            arrival = Arrival.AFTER_LOSS
        elif arrival is Arrival.AFTER_LOSS:
            link.skip_number()
        if arrival is Arrival.AFTER_LOSS:
            self._break(gateway_id, now_s, matches)
        is_recovering = now_s - link.broke_at_s < _RECOVERY_S
        for request in message.requests:
            link.may_have_players = True
            if is_recovering and request.HasField("unsubscribe_cut_off"):
                request.unsubscribe_cut_off = True
            matches.handle(gateway_id, request)
        while link.unechoed and link.unechoed[0].number <= message.echo:
            link.echoed_s = link.unechoed.popleft().sent_at_s
        return arrival

    def _break(self, gateway_id: str, now_s: float, matches: Matches) -> None:
        self._links[gateway_id].broke_at_s = self._outage_at_s = now_s
        matches.cut_off(gateway_id)

    def encode(self, gateway_id: str, message: ToGateway, wall_ms: int) -> Iterator[bytes]:
        """The message in parts that the bus takes. Send each at once: taking it numbers it."""
        if (link := self._links.get(gateway_id)) is None:
            return
        message.worker_id, message.number, message.sent_at_ms = self._id, link.sent + 1, wall_ms
        data = message.SerializeToString()
        if len(data) <= _MAX_MESSAGE_BYTES or len(message.deliveries) + len(message.answers) == 1:
            link.next_number()
            yield data
        else:
            for half in _halves(message):
                yield from self.encode(gateway_id, half, wall_ms)

    def ask_to_subscribe(self, wanted: Iterable[tuple[str, str]]) -> Iterator[Summons]:
        """For all gateways: whichever holds one of these `(player, match)` is to subscribe."""
        rest = iter(wanted)
        while some := dict(islice(rest, _MAX_PLAYERS_PER_MESSAGE)):
            yield Summons(worker_id=self._id, matches=some)

    # Probes.

    def probes(self, overloaded: bool, now_s: float) -> dict[str, ToGateway]:
        """A message for each gateway that may have players here."""
        self._probe += 1
        probed = {g: link for g, link in self._links.items() if link.may_have_players}
        for link in probed.values():
            link.unechoed.append(_Probe(self._probe, now_s))
        return {g: ToGateway(probe=self._probe, overloaded=overloaded) for g in probed}

    @property
    def all_echoed(self) -> bool:
        return not any(link.unechoed for link in self._links.values())

    def heard_until_s(self, gateway_ids: Collection[str] | None) -> float:
        """All that players sent through these gateways before then has arrived. None is for all.

        It is infinite if nothing is awaited from them.
        """
        links = self._links.values() if gateway_ids is None else map(self._links.get, gateway_ids)
        until_s = min((link.echoed_s for link in links if link and link.unechoed), default=math.inf)
        return min(until_s, self._maybe_last_heard_s) if gateway_ids is None else until_s

    def give_up_on_silent(self, now_s: float, matches: Matches) -> set[str]:
        """Breaks the links of the gateways that have owed an echo for too long, and names them."""
        silent = {
            gateway_id
            for gateway_id, link in self._links.items()
            if link.unechoed and now_s - link.unechoed[0].sent_at_s >= self._stall_s
        }
        for gateway_id in silent:
            link = self._links[gateway_id]
            self._maybe_last_heard_s = min(self._maybe_last_heard_s, link.echoed_s)
            link.may_have_players = False
            link.unechoed.clear()
            link.skip_number()
            self._break(gateway_id, now_s, matches)
        for gateway_id, link in list(self._links.items()):
            if now_s - max(link.heard_at_s, link.alive_at_s) >= WORKER_FORGETS_AFTER_S:
                del self._links[gateway_id]
        return silent

    # Whether players can reach us.

    def receive_beat(self, message: GatewayAlive, now_s: float) -> None:
        link = self._links[message.gateway_id]
        link.alive_at_s = now_s
        self._maybe_last_heard_s = math.inf
        if message.behind:
            link.behind_at_s = now_s

    def was_behind(self, gateway_ids: Collection[str], since_s: float, now_s: float) -> bool:
        """Whether a player with streams at these gateways may have been kept waiting since then.

        One with no stream may be waiting at any gateway, but only if that is behind about now.
        """
        if not gateway_ids:
            gateway_ids, since_s = self._links.keys(), now_s - _RECOVERY_S
        links = (self._links.get(gateway_id) for gateway_id in gateway_ids)
        return any(link and link.behind_at_s >= since_s for link in links)

    def no_gateway_since_s(self, now_s: float) -> float | None:
        """Since when players have had no gateway to connect to, or None if they have one."""
        last_s = max((link.alive_at_s for link in self._links.values()), default=-math.inf)
        if last_s == -math.inf:
            return now_s
        return None if now_s - last_s <= self._stall_s + PROBE_S else last_s

    def note_outage(self, now_s: float) -> None:
        """The worker has stopped its clocks, for whatever cause."""
        self._maybe_last_heard_s = math.inf
        # Before the first gateway is heard from, nobody can have been cut off.
        if self._links:
            self._outage_at_s = now_s

    def absence_may_be_our_fault(self, now_s: float) -> bool:
        """Whether a player who has not arrived is to be taken as cut off."""
        return now_s - self._outage_at_s < _WAY_BACK_S or any(
            self._stall_s < now_s - link.alive_at_s < _WAY_BACK_S for link in self._links.values()
        )


def _halves(message: ToGateway) -> tuple[ToGateway, ToGateway]:
    deliveries, answers = message.deliveries, message.answers
    # Every answer stays behind the update that it caused.
    half = (len(deliveries) + len(answers)) // 2
    early = max(0, half - len(deliveries))
    return (
        ToGateway(deliveries=deliveries[:half], answers=answers[:early]),
        ToGateway(deliveries=deliveries[half:], answers=answers[early:]),
    )
