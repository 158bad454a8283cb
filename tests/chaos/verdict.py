"""Judges a finished run from the database, the services' logs and what the players were told."""

import json
from collections import Counter
from dataclasses import dataclass

from cardclash_engine.game import MadeBy
from cardclash_engine.table.events import EndReason
from cardclash_runtime.bus.subjects import SERVICES
from tests.support import invariants

RECOVERY_S = 30

# A match that outlives the faults counts from its own end, unless that end is itself the repair.
_SLOWEST_SETTLEMENT = """
    SELECT coalesce(max(extract(epoch FROM s.at) - CASE
        WHEN e.ending IN ('server_restarted', 'expired') THEN %s::float
        ELSE greatest(%s::float, extract(epoch FROM e.ended_at)) END), 0)::float
    FROM wallet.settlements s JOIN match.endings e USING (match_id)"""

_FORFEITS = (EndReason.DISCONNECTED, EndReason.LEFT, EndReason.LEFT_EARLY)


@dataclass
class Verdict:
    paid_matches: int
    matches_by_kind: dict[str, int]
    endings: dict[str, int]
    acknowledged_picks: int
    picks_by_the_clock: int
    forfeits: int
    slowest_settlement_s: float
    longest_client_stall_s: float
    violations: list[str]


async def judge(sql, players, logs_folder, calm_since):
    """`calm_since` is the Unix time of the last fault's end."""
    replays, broken = await invariants.replay_logs(sql)
    broken += await invariants.broken_now(sql)
    broken += await invariants.wrong_payments(sql, replays)
    broken += await invariants.wrong_history(sql, replays)
    broken += invariants.broken_promises(players.record, replays)
    broken += invariants.overlapping_matches(replays)
    slowest_s = max(0, await sql.value(_SLOWEST_SETTLEMENT, calm_since, calm_since))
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
    return Verdict(
        paid_matches=sum(table.start.fee > 0 for table in tables),
        matches_by_kind=dict(sorted(Counter(map(_kind, tables)).items())),
        endings=dict(Counter(table.ending.reason.value for table in tables).most_common()),
        acknowledged_picks=len(players.record.moves),
        picks_by_the_clock=len(by_the_clock),
        forfeits=len(forfeits),
        slowest_settlement_s=round(slowest_s, 1),
        longest_client_stall_s=round(players.longest_lag_s, 1),
        violations=[*broken, *errors, *_bugs(logs_folder), *forfeits, *by_the_clock],
    )


def _is_by_the_clock(table, moved):
    return moved.made_by is not MadeBy.PLAYER and not table.seats[moved.seat].bot


def _kind(table):
    side = len(table.seats) // 2
    house = " with the house" if any(seat.bot for seat in table.seats) else ""
    return f"{table.start.game} {side}v{side}{house}"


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
