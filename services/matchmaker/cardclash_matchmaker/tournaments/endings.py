"""Takes the endings of a tournament's matches into its bracket."""

from collections import defaultdict
from collections.abc import Sequence

from cardclash_engine.tournament import reports
from cardclash_engine.tournament.commands import ReportMatch
from cardclash_log.enums import END_REASONS, OUTCOMES
from cardclash_matchmaker.lifecycle import store as lifecycle
from cardclash_matchmaker.social import store as social
from cardclash_matchmaker.social.model import xp_between_opponents
from cardclash_matchmaker.tournaments.changes import changing
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.bus.outbox import Outbox


async def close_matches(outbox: Outbox, endings: Sequence[MatchEnded]) -> None:
    by_tournament: defaultdict[str, list[MatchEnded]] = defaultdict(list)
    for ending in endings:
        by_tournament[ending.summary.tournament_id].append(ending)
    for tournament_id, its_endings in by_tournament.items():
        await _report(outbox, tournament_id, its_endings)


async def _report(outbox: Outbox, tournament_id: str, endings: Sequence[MatchEnded]) -> None:
    """One transaction closes a match and reports it, so its loser is free and its winner is not."""
    async with outbox.transaction() as tx, changing(tx, tournament_id) as change:
        closed = await lifecycle.close(tx.sql, [ending.summary.id for ending in endings])
        for ending in endings:
            summary, seats = ending.summary, ending.summary.ending.seats
            outcomes = (OUTCOMES.member[seat.outcome] for seat in seats)
            losers = reports.losers(outcomes, ending.absent_seats)
            reason = END_REASONS.member[summary.ending.reason]
            change.decide(ReportMatch(summary.id, reason, losers, ending.head))
            if change.listing.host_id and summary.id in closed:
                xp = {p.id: seat.xp for p, seat in zip(summary.players, seats, strict=True)}
                await social.add_xp(tx.sql, xp_between_opponents(xp))
