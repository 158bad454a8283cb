"""Tickets, and who plays whom: by format, oldest first, and with the house after a wait.

Two players with a block between them never meet, on either side of the table. Ratings decide
who meets whom among those who start together, and never who starts.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeAlias

from cardclash_matchmaker.activities.model import PRESENT_S, Entrant
from cardclash_matchmaker.formats import Format
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_UNSPECIFIED
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_CANCELLED, TICKET_STATE_DROPPED, TicketState
from cardclash_runtime.errors import Reason, reason_number

NO_REASON = ERROR_REASON_UNSPECIFIED

# A house that could not pay is asked again after this many of its usual waits.
_HOUSE_WAITS = 5

# A player's id and its request's.
RequestKey: TypeAlias = tuple[str, str]


@dataclass(frozen=True)
class Application:
    """A request for a ticket."""

    entrant: Entrant
    connected: bool
    request_id: str
    request_digest: int
    format: Format
    practice_bot: str = ""
    trace_key: str = ""
    rating: int | None = None

    @property
    def key(self) -> RequestKey:
        return self.entrant.player_id, self.request_id


@dataclass(frozen=True)
class Ticket:
    id: str
    player_id: str
    request_id: str
    request_digest: int
    format: Format
    state: TicketState.ValueType
    reason: Reason
    match_id: str | None
    revision: int
    queued_at_ms: int

    @property
    def key(self) -> RequestKey:
        return self.player_id, self.request_id


@dataclass(frozen=True)
class Candidate:
    """A queued player who is connected."""

    ticket_id: str
    entrant: Entrant
    format: Format
    waited_s: float
    house_due_in_s: float
    read_at_ms: int  # by the database's clock
    house_has_refused: bool = False
    has_blocked: frozenset[str] = frozenset()  # player ids
    rating: int | None = None

    @property
    def house_is_due(self) -> bool:
        return self.house_due_in_s <= 0

    def would_meet(self, other: "Candidate") -> bool:
        return (
            other.entrant.player_id not in self.has_blocked
            and self.entrant.player_id not in other.has_blocked
        )


@dataclass(frozen=True)
class Ended:
    """How a ticket ends without a match."""

    state: TicketState.ValueType
    reason: Reason = NO_REASON


@dataclass(frozen=True)
class QueuedAgain:
    """The ticket keeps its time, and so goes to the head of the queue."""

    reason: Reason = NO_REASON
    house_due_in_s: float | None = None  # None leaves it as it was


CANCELLED = Ended(TICKET_STATE_CANCELLED)
NOT_CONNECTED = Ended(TICKET_STATE_DROPPED, reason_number("NOT_CONNECTED"))
FEE_WITHDRAWN = Ended(TICKET_STATE_DROPPED, reason_number("INVALID_FEE"))
INVALID_DECK = Ended(TICKET_STATE_DROPPED, reason_number("INVALID_DECK"))


def matches(oldest_first: Iterable[Candidate]) -> Iterator[list[Candidate]]:
    """The people of each match that can start now. The house takes the seats that are left."""
    pools: dict[Format, list[Candidate]] = defaultdict(list)
    for candidate in oldest_first:
        pools[candidate.format].append(candidate)
    for format, pool in pools.items():
        full, too_few = _in_order(pool, format.seats)
        yield from full
        for group in too_few:
            yield from _with_the_house(group)


def _in_order(
    pool: Iterable[Candidate], seats: int
) -> tuple[list[list[Candidate]], list[list[Candidate]]]:
    """Each joins the first group that it may. Returns the full groups, and the rest."""
    full: list[list[Candidate]] = []
    # Without blocks there is never more than one.
    forming: list[list[Candidate]] = []
    for candidate in pool:
        group = next((g for g in forming if all(map(candidate.would_meet, g))), None)
        if group is None:
            forming.append(group := [])
        group.append(candidate)
        if len(group) == seats:
            forming.remove(group)
            full.append(group)
    return full, forming


def by_rating(starting: Iterable[list[Candidate]]) -> Iterator[list[Candidate]]:
    """The same people as in these `matches`, with the nearest ratings together."""
    full: dict[Format, list[list[Candidate]]] = defaultdict(list)
    for people in starting:
        if len(people) == people[0].format.seats:
            full[people[0].format].append(people)
        else:
            yield people
    for format, groups in full.items():
        yield from _regrouped(groups, format.seats)


def _regrouped(groups: list[list[Candidate]], seats: int) -> list[list[Candidate]]:
    everyone = [person for group in groups for person in group]
    regrouped, left_out = _in_order(_lowest_first(everyone), seats)
    if not left_out:
        return regrouped
    # Blocks would strand somebody. The groups of those who made them stay as they are.
    ids = {person.entrant.player_id for person in everyone}
    kept, free = [], []
    for group in groups:
        if any(person.has_blocked & ids for person in group):
            kept.append(group)
        else:
            free += group
    return kept + _in_order(_lowest_first(free), seats)[0]


def _lowest_first(people: Sequence[Candidate]) -> list[Candidate]:
    """An unknown rating counts as a middling one."""
    middle = median([p.rating for p in people if p.rating is not None] or [0])
    return sorted(people, key=lambda person: middle if person.rating is None else person.rating)


def teams(people: Sequence[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """The two sides of a full match. Of four, the best and the worst face the other two."""
    ordered = _lowest_first(people)
    return ordered[0::4] + ordered[3::4], ordered[1::4] + ordered[2::4]


def _with_the_house(too_few: list[Candidate]) -> Iterator[list[Candidate]]:
    # Whoever the house has turned down asks it alone, so as not to keep it from the others.
    yield from ([c] for c in too_few if c.house_has_refused and c.house_is_due)
    others = [c for c in too_few if not c.house_has_refused]
    if any(c.house_is_due for c in others):
        yield others


def overdue_s(oldest_first: Iterable[Candidate], ticket_grace_s: float) -> float:
    """For how long some match could have been paired. Waiting for an opponent does not count.

    Nor does the time that it takes to drop the ticket of a player who has gone.
    """

    def of(people: list[Candidate]) -> float:
        if len(people) == people[0].format.seats:
            return min(person.waited_s for person in people)
        return max(-person.house_due_in_s for person in people)

    longest_s = max(map(of, matches(oldest_first)), default=0)
    return max(0, longest_s - PRESENT_S - ticket_grace_s)


def after_refused_pot(
    own_reason: Reason, house_reason: Reason, cancel_asked: bool, house_wait_s: float
) -> Ended | QueuedAgain:
    """The reasons are why this player, and why the house, could not pay."""
    if own_reason:
        return Ended(TICKET_STATE_DROPPED, own_reason)
    if cancel_asked:
        return CANCELLED
    if house_reason:
        return QueuedAgain(house_reason, _HOUSE_WAITS * house_wait_s)
    return QueuedAgain()
