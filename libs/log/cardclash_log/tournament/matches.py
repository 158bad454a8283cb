"""Holds the matches that a tournament's record names against their own logs."""

from collections.abc import Iterator
from typing import NamedTuple

from cardclash_engine.table.events import EndReason, Kind
from cardclash_engine.table.state import Table
from cardclash_engine.tournament import reports
from cardclash_engine.tournament.events import MatchCalled, MatchReported
from cardclash_log.games import BY_NAME
from cardclash_log.payments import SLACK_MS
from cardclash_log.rerun import brief
from cardclash_log.tournament.verify import Record


class Called(NamedTuple):
    """What a record says of one match."""

    tournament_id: str
    at_ms: int
    game: int
    mode: int
    players: list[str | None]
    report: MatchReported | None = None  # None if the tournament was called off before it ended

    @property
    def has_ended(self) -> bool:
        return bool(self.report and self.report.reason)


def called_in(record: Record) -> dict[str, Called]:
    """By match id."""
    terms, pairings = record.tournament.terms, record.tournament.pairings
    called = {}
    for at_ms, event in record.log:
        if isinstance(event, MatchCalled):
            players = list(pairings[event.pairing].players)
            called[event.match_id] = Called(record.id, at_ms, terms.game, terms.mode, players)
        elif isinstance(event, MatchReported):
            called[event.match_id] = called[event.match_id]._replace(report=event)
    return called


def differences(called: Called, table: Table, head: bytes) -> Iterator[str]:
    """`table` is that at the end of the match's verified log."""
    start, ending, report = table.start, table.ending, called.report
    assert ending
    game = BY_NAME[start.game]
    facts: list[tuple[str, object, object]] = [
        ("kind", Kind.TOURNAMENT, start.kind),
        ("tournament", called.tournament_id, start.tournament_id),
        ("game and mode", (called.game, called.mode), (game.api_game, game.mode_of(start.setup))),
        ("players", called.players, [who.player_id for who in start.occupants]),
    ]
    if report:
        outcomes = [seat.outcome for seat in ending.seats]
        losers = reports.losers(outcomes, reports.absent_seats(table))
        # A match that was given up for lost may turn up later, only to expire.
        facts += [
            ("ending", report.reason or EndReason.EXPIRED, ending.reason),
            ("losing seats", report.losers, losers),
        ]
    if report and report.reason:
        facts.append(("head", report.head.hex(), head.hex()))
    for name, recorded, logged in facts:
        if recorded != logged:
            yield f"the bracket has the {name} {brief(recorded)}, but its log has {brief(logged)}"
    if start.started_at_ms < called.at_ms - SLACK_MS:
        yield "it was played before the tournament called it"
