"""A gateway's end of its links to the match workers."""

import itertools
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from cardclash_link.link import Arrival, Link
from cardclash_link.skew import Skew, move_deadlines, state_in
from cardclash_link.timing import BEAT_S, GATEWAY_FORGETS_AFTER_S, PROBE_S
from cardclash_proto.bus.v1.link_pb2 import (
    Delivery,
    GatewayAlive,
    SeatRequest,
    Summons,
    ToGateway,
    ToWorker,
)
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_UNAVAILABLE, Error
from cardclash_proto.v1.match_pb2 import Match
from cardclash_proto.v1.play_pb2 import AttachRequest, Update

# A worker keeps probing, and answers a subscription as soon as its next commit is done.
DOUBT_AFTER_S = 4 * PROBE_S

_ANSWER_TIMEOUT_S = 5
_OVERLOADED_FOR_S = 4 * PROBE_S
# So that a beat carries it, whenever it was noted.
_BEHIND_FOR_S = 2 * BEAT_S
_MAX_REQUESTS_PER_MESSAGE = 2000
# An echo vouches for what players sent before its probe, so their sockets get time to be read.
_ECHO_DELAY_S = 0.005
_ECHO_DELAY_AFTER_STALL_S = 0.2

_UNANSWERED = Error(
    reason=ERROR_REASON_UNAVAILABLE,
    message="the match's server has not answered; send the command again",
    retry_after_ms=100,
)

# Called once for each command, with None if it succeeded.
Answer: TypeAlias = Callable[[Error | None], None]


@dataclass(slots=True)
class Subscription:
    worker_id: str
    asked_at_s: float
    in_step: bool = False  # the whole match has arrived, and no news has been lost since


@dataclass(slots=True)
class Follower(ABC):
    """A player who is connected to this gateway."""

    id: str
    # By match id. One match can start before the last one's ending has reached us.
    subscriptions: dict[str, Subscription] = field(default_factory=dict)
    last_ended: str = ""

    @property
    def has_several_streams(self) -> bool:
        return False

    @property
    def is_attached(self) -> bool:
        """Whether each of its streams takes commands."""
        return False

    @abstractmethod
    def show(self, match_id: str, update: Update, is_whole: bool) -> None:
        """A whole match, or the very next news of it. An ending has ended its subscription."""


F = TypeVar("F", bound=Follower)


@dataclass(slots=True)
class _WorkerLink(Link):
    waiting: list[ToWorker] = field(default_factory=list)
    sent_at_s: float = -math.inf
    overloaded_until_s: float = -math.inf
    skew: Skew = field(default_factory=Skew)


class _Pending(NamedTuple):
    worker_id: str
    until_s: float
    answer: Answer


class GatewayEnd(Generic[F]):
    """Keep the connected players in `followers`. Every `BEAT_S`, `beat` and look up the `doubts`.

    After `mail_waits(is_urgent)`, send what `take_mail` gives. After
    `echo_later(delay_s, worker, probe)`, wait that long and call `echo(worker, probe)`.
    """

    def __init__(
        self,
        gateway_id: str,
        now_s: float,
        mail_waits: Callable[[bool], object],
        echo_later: Callable[[float, str, int], object],
    ) -> None:
        self.followers: dict[str, F] = {}
        self._id = gateway_id
        self._mail_waits = mail_waits
        self._echo_later = echo_later
        self._links: defaultdict[str, _WorkerLink] = defaultdict(_WorkerLink)
        self._pending: dict[int, _Pending] = {}
        self._command_ids = itertools.count(1)
        self._beat_at_s = now_s
        self._caught_up_at_s = -math.inf  # after a stall
        self._behind_until_s = -math.inf

    # What players do.

    def subscribe(self, follower: F, match_id: str, worker_id: str, now_s: float) -> None:
        follower.subscriptions[match_id] = Subscription(worker_id, now_s)
        request = self._request(worker_id, follower.id, match_id)
        request.subscribe, request.is_attached = True, follower.is_attached

    def remove(self, follower: F, cut_off: bool) -> None:
        """Its last stream has closed. `cut_off` if that was the server's doing."""
        del self.followers[follower.id]
        for match_id, subscription in follower.subscriptions.items():
            request = self._request(subscription.worker_id, follower.id, match_id)
            request.unsubscribe_cut_off = cut_off
        follower.subscriptions.clear()

    def command(
        self,
        worker_id: str,
        player_id: str,
        match_id: str,
        request: AttachRequest,
        answer: Answer,
        now_s: float,
        span_id: int = 0,
    ) -> None:
        # Nobody waits for a highlight, and an echo takes it along before any deadline.
        asked = self._request(worker_id, player_id, match_id, not request.HasField("highlight"))
        if span_id:
            asked.span_id = span_id
        if (follower := self.followers.get(player_id)) and follower.has_several_streams:
            asked.has_several_streams = True
        command = asked.command
        command.CopyFrom(request)
        command.id = command_id = next(self._command_ids)
        self._pending[command_id] = _Pending(worker_id, now_s + _ANSWER_TIMEOUT_S, answer)

    @property
    def unanswered(self) -> int:
        return len(self._pending)

    # What workers say.

    def receive(self, message: ToGateway, now_s: float, wall_ms: int) -> Arrival:
        worker_id = message.worker_id
        link = self._links[worker_id]
        arrival = link.receive(message.number, now_s)
        if arrival is Arrival.STALE:
            return arrival
        if arrival is Arrival.AFTER_LOSS:
            self._subscribe_again(worker_id, now_s)
        age_ms = wall_ms - message.sent_at_ms if message.sent_at_ms else 0
        behind_ms = link.skew.measure_ms(age_ms, now_s)
        for delivery in message.deliveries:
            if behind_ms:
                move_deadlines(state_in(delivery.update), behind_ms)
            self._deliver(delivery, worker_id)
        for answer in message.answers:
            if pending := self._pending.pop(answer.id, None):
                pending.answer(answer.error if answer.HasField("error") else None)
        if arrival is Arrival.AFTER_LOSS:
            # Left to time out, a lost pick would be sent again just as its turn closes.
            self._hand_back(lambda pending: pending.worker_id == worker_id)
        if message.probe:
            link.overloaded_until_s = now_s + _OVERLOADED_FOR_S if message.overloaded else -math.inf
            if now_s - self._beat_at_s > 2 * BEAT_S:
                self._caught_up_at_s = now_s + _ECHO_DELAY_AFTER_STALL_S
            # A later probe must not overtake, since its echo would vouch for this one's time too.
            delay_s = max(_ECHO_DELAY_S, self._caught_up_at_s - now_s)
            self._echo_later(delay_s, worker_id, message.probe)
        return arrival

    def _subscribe_again(self, worker_id: str, now_s: float) -> None:
        # In a message of its own, since the worker cuts everybody off before it reads the requests.
        self._links[worker_id].waiting.append(ToWorker(lost=True))
        self._mail_waits(True)
        for follower, match_id, subscription in self._subscriptions():
            if subscription.worker_id == worker_id:
                self.subscribe(follower, match_id, worker_id, now_s)

    def _deliver(self, delivery: Delivery, worker_id: str) -> None:
        if (follower := self.followers.get(delivery.player_id)) is None:
            return
        if not delivery.unknown_match_id:
            _show(follower, delivery.update, worker_id)
            return
        subscription = follower.subscriptions.get(delivery.unknown_match_id)
        if subscription and subscription.worker_id == worker_id:
            subscription.in_step, subscription.asked_at_s = False, -math.inf

    def _hand_back(self, is_lost: Callable[[_Pending], bool]) -> None:
        for command_id in [n for n, pending in self._pending.items() if is_lost(pending)]:
            self._pending.pop(command_id).answer(_UNANSWERED)

    def asked_to_subscribe(self, message: Summons, now_s: float) -> None:
        replaced = set()
        for player_id, match_id in message.matches.items():
            follower = self.followers.get(player_id)
            if follower is None or match_id == follower.last_ended:
                continue
            subscription = follower.subscriptions.get(match_id)
            if subscription and subscription.worker_id != message.worker_id:
                replaced.add(subscription.worker_id)
            elif subscription and now_s - subscription.asked_at_s <= PROBE_S:
                continue  # it has most likely crossed the message
            self.subscribe(follower, match_id, message.worker_id, now_s)
        if replaced:
            # Left to time out, a pick sent to the last worker would use up the reopened turn.
            self._hand_back(lambda pending: pending.worker_id in replaced)

    def a_worker_is_overloaded(self, now_s: float) -> bool:
        return any(link.overloaded_until_s > now_s for link in self._links.values())

    # What time does.

    def note_behind(self, now_s: float) -> None:
        """This gateway has kept players waiting. The workers will not let their clocks run out."""
        self._behind_until_s = now_s + _BEHIND_FOR_S

    def is_behind(self, now_s: float) -> bool:
        return now_s < self._behind_until_s

    def echo(self, worker_id: str, probe: int) -> None:
        mail = self._mail_for(worker_id)
        mail.echo = max(mail.echo, probe)

    def beat(self, accepting: bool, now_s: float) -> GatewayAlive | None:
        """Gives a message for all workers, if this gateway accepts streams."""
        self._beat_at_s = now_s
        self._hand_back(lambda pending: pending.until_s < now_s)
        for worker_id, link in list(self._links.items()):
            idle_s = now_s - max(link.sent_at_s, link.heard_at_s)
            if idle_s >= GATEWAY_FORGETS_AFTER_S and not link.waiting:
                del self._links[worker_id]
        return (
            GatewayAlive(gateway_id=self._id, behind=self.is_behind(now_s)) if accepting else None
        )

    def doubts(self, now_s: float) -> list[tuple[F, str]]:
        """The `(follower, match)` whose worker has gone quiet: another may have taken the match.

        Ask the match service, and answer with `found_live`, `found_ended` or `found_nowhere`.
        """
        heard = {w for w, link in self._links.items() if link.silence_s(now_s) <= DOUBT_AFTER_S}
        return [
            (follower, match_id)
            for follower, match_id, subscription in self._subscriptions()
            if now_s - subscription.asked_at_s >= DOUBT_AFTER_S
            and not (subscription.in_step and subscription.worker_id in heard)
        ]

    def found_live(self, follower: F, match_id: str, now_s: float, worker_id: str = "") -> None:
        """`worker_id` is the match's worker now, if the answer says."""
        if subscription := follower.subscriptions.get(match_id):
            last_id = subscription.worker_id
            self.subscribe(follower, match_id, worker_id or last_id, now_s)
            if worker_id and worker_id != last_id:
                self._hand_back(lambda pending: pending.worker_id == last_id)

    def found_ended(self, follower: F, match: Match) -> None:
        _show(follower, Update(match=match))

    def found_nowhere(self, follower: F, match_id: str) -> None:
        follower.subscriptions.pop(match_id, None)

    def _subscriptions(self) -> Iterator[tuple[F, str, Subscription]]:
        for follower in self.followers.values():
            for match_id, subscription in follower.subscriptions.items():
                yield follower, match_id, subscription

    # Mail.

    def take_mail(self, now_s: float) -> Iterator[tuple[str, ToWorker]]:
        """Each message with the worker that it is for. Send each at once: taking it numbers it."""
        for worker_id, link in list(self._links.items()):
            while link.waiting:
                message = link.waiting.pop(0)
                message.gateway_id, message.number = self._id, link.next_number()
                message.behind = self.is_behind(now_s)
                link.sent_at_s = now_s
                yield worker_id, message

    def _mail_for(self, worker_id: str, is_urgent: bool = True) -> ToWorker:
        waiting = self._links[worker_id].waiting
        if not waiting or len(waiting[-1].requests) >= _MAX_REQUESTS_PER_MESSAGE:
            waiting.append(ToWorker())
        self._mail_waits(is_urgent)
        return waiting[-1]

    def _request(
        self, worker_id: str, player_id: str, match_id: str, is_urgent: bool = True
    ) -> SeatRequest:
        """A request in the next message to that worker, for the caller to fill in."""
        requests = self._mail_for(worker_id, is_urgent).requests
        return requests.add(player_id=player_id, match_id=match_id)


def _show(follower: Follower, update: Update, worker_id: str = "") -> None:
    is_whole = update.HasField("match")
    state = state_in(update)
    match_id = state.match_id
    subscription = follower.subscriptions.get(match_id)
    if subscription is None or not (is_whole or subscription.in_step):
        return
    if worker_id and worker_id != subscription.worker_id:
        return  # late, from a worker that has lost the match
    subscription.in_step = True
    if state.HasField("ending"):
        del follower.subscriptions[match_id]
        follower.last_ended = match_id
    follower.show(match_id, update, is_whole)
