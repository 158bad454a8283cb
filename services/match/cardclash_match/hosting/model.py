"""Where and how a match begins, what its ending says, and how it passes to another worker."""

from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from enum import IntEnum
from statistics import median_high
from typing import NamedTuple

from cardclash_engine.games import CURRENT, GAMES
from cardclash_engine.table.clock import due_ms
from cardclash_engine.table.commands import Abort, Command, Disconnect, ResumeClock, StopClock
from cardclash_engine.table.events import Clocks, EndReason, MatchStarted, Occupant, OutageCause
from cardclash_engine.tournament.reports import absent_seats
from cardclash_log import codec, views
from cardclash_log.enums import END_REASONS, KINDS
from cardclash_log.games import BY_API_GAME
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from cardclash_proto.v1.common_pb2 import MATCH_KIND_TOURNAMENT

# A worker may act on a deadline this late, while it waits for a probe.
_LATE_TICK_MS = 2000


class PersonRow(NamedTuple):
    match_id: str
    player_id: str
    name: str


class EndingRow(NamedTuple):
    match_id: str
    ended_at_ms: int
    fee: int
    game: str
    ending: str
    winners: str  # accounts, joined by commas
    announcement: bytes


class Gap(NamedTuple):
    """For how long a match has had no worker, by the database's clock, if that is known."""

    seconds: float | None = None
    may_resume: bool = False


@dataclass(frozen=True)
class Silence:
    """A worker that has committed nothing since the batch with this number."""

    worker_id: str
    batch: int


@dataclass(frozen=True)
class Lease:
    """What the database has of one worker."""

    batch: int  # the last that it committed
    match_ids: Set[str]


class Load(IntEnum):
    CALM = 0
    BUSY = 1
    OVERLOADED = 2


def load_of(lag_s: float, overload_lag_s: float) -> Load:
    if lag_s > overload_lag_s:
        return Load.OVERLOADED
    return Load.BUSY if lag_s > overload_lag_s / 2 else Load.CALM


def stands_aside(own: Load, others: Collection[Load]) -> bool:
    """Whether a worker leaves new matches to the others: only if most of them are better off.

    If one were enough, the last calm worker of a hundred would be given every match.
    """
    return bool(others) and median_high(others) < own


def start_of(pairing: Pairing, seed: bytes, clocks: Clocks, now_ms: int) -> MatchStarted:
    """Raises ValueError for a pairing that this version cannot host."""
    messages, setup = codec.game_part(pairing.setup)
    game = CURRENT[messages.name]
    if len(pairing.players) != messages.seats.get(pairing.format.mode):
        raise ValueError("the pairing has the wrong number of seats for its mode")
    return MatchStarted(
        match_id=pairing.match_id,
        game=game.name,
        rules_version=game.rules_version,
        setup=messages.setup.read(setup),
        kind=KINDS.member[pairing.kind],
        occupants=tuple(Occupant(player.id, player.bot) for player in pairing.players),
        fee=pairing.format.fee,
        earns_xp=pairing.earns_xp,
        seed=seed,
        clocks=clocks,
        started_at_ms=now_ms,
        tournament_id=pairing.tournament_id,
    )


def has_unknown_bot(start: MatchStarted) -> bool:
    bots = GAMES[start.game, start.rules_version].bots
    return any(who.bot and who.bot not in bots for who in start.occupants)


def has_expired(pairing: Pairing, database_now_ms: int) -> bool:
    """The expiry was set by the database's clock, so no host's wrong clock can void a match."""
    return database_now_ms > pairing.expires_at_ms


def people_in(pairing: Pairing) -> list[PersonRow]:
    return [PersonRow(pairing.match_id, p.id, p.name) for p in pairing.players if not p.bot]


def ending_row(logged: views.Logged) -> EndingRow:
    assert logged.table.ending
    payouts = codec.payouts(logged.table.ending)
    announced = MatchEnded(summary=views.summary(logged), head=logged.head, payouts=payouts)
    if announced.summary.kind == MATCH_KIND_TOURNAMENT:
        announced.absent_seats.extend(absent_seats(logged.table))
    return row_of(announced)


def row_of(announced: MatchEnded) -> EndingRow:
    summary = announced.summary
    return EndingRow(
        match_id=summary.id,
        ended_at_ms=summary.ending.ended_at_ms,
        fee=summary.format.fee,
        game=BY_API_GAME[summary.format.game].name,
        ending=END_REASONS.member[summary.ending.reason].value,
        winners=",".join(payout.account for payout in announced.payouts),
        announcement=announced.SerializeToString(),
    )


def has_lost_commits(lease: Lease, batch: int, hosted: Set[str], ending: Set[str]) -> bool:
    """As a worker tries to commit `batch`, which ends some of its matches and may be a retry.

    Claims and take-overs have no number, so a lost one shows only as a match that is not its own.
    """
    if lease.batch == batch:
        return not hosted - ending <= lease.match_ids
    return lease.batch != batch - 1 or not hosted <= lease.match_ids


def keep_watching(
    watched_since_s: Mapping[Silence, float], silent: Iterable[Silence], now_s: float
) -> dict[Silence, float]:
    """Since when each silence has been seen without a break."""
    return {silence: watched_since_s.get(silence, now_s) for silence in silent}


def lapsed_leases(
    watched_since_s: Mapping[Silence, float], now_s: float, watch_s: float
) -> list[Silence]:
    # After an outage of the database every lease looks lapsed. So the last part of a lease's
    # silence has to be watched by another worker, while the database is seen to answer.
    return [silence for silence, since_s in watched_since_s.items() if now_s - since_s >= watch_s]


def age_ms(logged: views.Logged, gap_s: float | None, wall_ms: int) -> int:
    """How far a match's own time has got when it is taken over.

    Another host's clock began the log, so ours is believed only if it fits the log. Otherwise the
    database's clock tells the gap. Either may have been stepped, but hardly both.
    """
    by_our_clock_ms = wall_ms - logged.table.start.started_at_ms
    gap_ms = max(0, round((gap_s or 0) * 1000))
    # The old worker would have acted on its next deadline.
    lost_by_ms = max(logged.at_ms, due_ms(logged.table) or 0) + _LATE_TICK_MS
    is_too_old = gap_s is not None and by_our_clock_ms > lost_by_ms + gap_ms
    return (
        logged.at_ms + gap_ms if is_too_old or by_our_clock_ms < logged.at_ms else by_our_clock_ms
    )


def taking_over(logged: views.Logged, gap_s: float | None, now_ms: int) -> list[Command]:
    """What a match's new worker tells its table. Without `gap_s` the match is not to go on.

    The gap goes into the log as an outage, in events that every release can verify.
    """
    table, end = logged.table, Abort(EndReason.SERVER_RESTARTED)
    is_decided = table.state is not None and table.game.result(table.state) is not None
    if gap_s is None or is_decided or has_unknown_bot(table.start):
        return [end]
    since_ms = max(logged.at_ms, now_ms - max(0, round(gap_s * 1000)))
    stop = StopClock(OutageCause.WORKER, since_ms)
    if table.stopped_since_ms is not None:
        since_ms = table.stopped_since_ms
    if now_ms - since_ms >= table.start.clocks.grace_ms:
        return [stop, end]
    # Their streams may still be open, but the clock must wait until each has found this worker.
    cut_off = [Disconnect(n, cut_off=True) for n, seat in enumerate(table.seats) if not seat.bot]
    return [stop, *cut_off, ResumeClock()]
