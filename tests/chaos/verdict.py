"""Judges a finished run from the database, the services' logs and what the players were told."""

import json
from collections import Counter
from dataclasses import dataclass

from cardclash_engine.game import MadeBy
from cardclash_engine.table.events import EndReason, OutageCause
from cardclash_log import codec
from cardclash_proto.v1.lobby_pb2 import Lobby
from cardclash_runtime.bus.subjects import SERVICES
from tests.chaos import tournaments
from tests.chaos.faults import REPLICAS
from tests.support import invariants

RECOVERY_S = 30

_SETTLEMENTS = """
    SELECT extract(epoch FROM s.at)::float, extract(epoch FROM e.ended_at)::float, e.ending
    FROM wallet.settlements s JOIN match.endings e USING (match_id)"""
_REMATCHES = "SELECT lobby FROM matchmaker.lobbies WHERE rematch_of IS NOT NULL"
# For how long a process may go on reading a clock that has been set again.
_CLOCK_CACHE_S = 3

_VOIDS = (EndReason.SERVER_RESTARTED, EndReason.OUTAGE)
_FORFEITS = (EndReason.DISCONNECTED, EndReason.LEFT, EndReason.LEFT_EARLY)


@dataclass
class Verdict:
    paid_matches: int
    matches_by_kind: dict[str, int]
    rematches: int
    endings: dict[str, int]
    outlived_a_workers_fault: int
    acknowledged_picks: int
    picks_by_the_clock: int
    forfeits: int
    slowest_settlement_s: float
    longest_client_stall_s: float
    feed_events: int
    feed_readers_killed: int
    tournaments: list[dict[str, int]]
    violations: list[str]


async def judge(sql, players, rig, calm_since, feeds, begun):
    """`calm_since` is the Unix time of the last fault's end. `begun` has that of each start."""
    replays, broken = await invariants.replay_logs(sql)
    broken += await invariants.broken_now(sql)
    broken += await invariants.wrong_payments(sql, replays)
    broken += await invariants.wrong_history(sql, replays)
    broken += invariants.broken_promises(players.record, replays)
    for feed in feeds:
        broken += await feed.violations(sql)
    cups = []
    if players.entrants:
        cups, wrong = await tournaments.judge(rig.stack.data_dir, replays, begun)
        broken += wrong
    well_timed = {
        match_id: replay
        for match_id, replay in replays.items()
        if not _errors_s(replay.table.start.started_at_ms / 1000, "match", rig.struck)
    }
    broken += invariants.overlapping_matches(well_timed)
    if rig.resume:
        broken += invariants.needless_voids(replays)
        broken += _voided_with_a_worker_up(replays, rig.struck)
    slowest_s = _slowest_settlement_s(await sql.fetch(_SETTLEMENTS), calm_since, rig.struck)
    if slowest_s > RECOVERY_S:
        broken.append(f"no pot left: one was held for {slowest_s:.0f} s after the last fault")
    by_the_clock = [
        f"no pick by the clock: match {match_id}, seat {moved.seat}, turn {moved.turn}"
        for match_id, replay in replays.items()
        for moved in replay.moves
        if _is_by_the_clock(replay.table, moved)
    ]
    tables = [replay.table for replay in replays.values()]
    forfeits = [
        f"no forfeit: match {table.start.match_id}"
        for table in tables
        if table.ending.reason in _FORFEITS
    ]
    errors = [f"no error: {reason}: {text}" for reason, text in players.errors.items()]
    rematches = await sql.fetch(_REMATCHES)
    return Verdict(
        paid_matches=sum(table.start.fee > 0 for table in tables),
        matches_by_kind=dict(sorted(Counter(map(_kind, tables)).items())),
        rematches=sum(Lobby.FromString(lobby).match_id in replays for (lobby,) in rematches),
        endings=dict(Counter(table.ending.reason.value for table in tables).most_common()),
        outlived_a_workers_fault=sum(
            bool(replay.table.ending.result) and replay.lost_its_worker
            for replay in replays.values()
        ),
        acknowledged_picks=len(players.record.moves),
        picks_by_the_clock=len(by_the_clock),
        forfeits=len(forfeits),
        slowest_settlement_s=round(slowest_s, 1),
        longest_client_stall_s=round(players.longest_lag_s, 1),
        feed_events=sum(len(feed.events) for feed in feeds),
        feed_readers_killed=sum(feed.kills for feed in feeds),
        tournaments=cups,
        violations=[
            *broken,
            *errors,
            *_bugs(rig.stack.data_dir / "logs"),
            *forfeits,
            *by_the_clock,
        ],
    )


def _errors_s(read_at, target, struck):
    """By how much a Unix time that `target` wrote may be ahead. Empty if it is right."""
    return [
        fault.step_s
        for fault, began, ended in struck
        if fault.step_s
        and fault.target == target
        and began <= read_at - fault.step_s <= ended + _CLOCK_CACHE_S
    ]


def _slowest_settlement_s(settlements, calm_since, struck):
    """A match that outlives the faults counts from its own end, unless that end is the repair."""
    waits_s = [
        at - max(calm_since, 0 if ending in ("server_restarted", "expired") else ended_at)
        for at, ended_at, ending in settlements
        if not _errors_s(at, "postgres", struck)
    ]
    return max([0, *waits_s])


def _voided_with_a_worker_up(replays, struck):
    """A gap may outlast the grace period only if the database or every worker failed during it."""
    broken = []
    for match_id, replay in replays.items():
        table = replay.table
        if table.ending.reason not in _VOIDS or table.stopped_since_ms is None:
            continue
        if replay.stops[-1][1].cause is not OutageCause.WORKER:
            continue  # the clocks had stopped for something else
        since, until = (
            (table.start.started_at_ms + at_ms) / 1000
            for at_ms in (table.stopped_since_ms, codec.parse(replay.events[-1]).at_ms)
        )
        errors_s = [0, *_errors_s(table.start.started_at_ms / 1000, "match", struck)]
        during = [
            fault
            for fault, began, ended in struck
            if not fault.step_s
            and any(began <= until - error_s and since - error_s <= ended for error_s in errors_s)
        ]
        workers = {n for f in during if f.target == "match" for n in f.replicas}
        if len(workers) < REPLICAS and all(fault.target != "postgres" for fault in during):
            broken.append(f"resumed: match {match_id} was voided though another worker was up")
    return broken


def _is_by_the_clock(table, moved):
    return moved.made_by is not MadeBy.PLAYER and not table.seats[moved.seat].bot


def _kind(table):
    side = len(table.seats) // 2
    house = " with the house" if any(seat.bot for seat in table.seats) else ""
    return f"{table.start.game} {side}v{side} {table.start.kind.value}{house}"


def _bugs(logs_folder):
    """Each different error that a service logged. A worker that has lost its lease must exit."""
    found = Counter()
    for file in sorted(logs_folder.glob("*.log*")):
        if file.stem.partition("-")[0] in SERVICES:
            for line in file.read_text(errors="replace").splitlines():
                if '"level": "error"' in line and "LeaseLostError" not in line:
                    entry = json.loads(line)
                    cause = entry.get("exception", "").rpartition("\n")[2]
                    found[f"{entry['service']}: {entry['event'][:100]}: {cause}"] += 1
    return [f"no bug: {error} ({count} times)" for error, count in found.items()]
