"""Verifies an export's tournaments, and holds each against the matches that follow it."""

from collections import Counter

from cardclash_audit.verdict import TournamentSummary, Verdict
from cardclash_engine.table.events import Kind
from cardclash_engine.table.state import Table
from cardclash_engine.tournament.events import DecidedBy, Finished
from cardclash_log.export import CutShortError, ExportedMatch, ExportedTournament
from cardclash_log.rerun import WrongEventError
from cardclash_log.tournament import matches, payments
from cardclash_log.tournament.verify import Record, verify_exported


class TournamentCheck:
    """For one export. Give it each tournament before that tournament's matches."""

    def __init__(self, verdict: Verdict) -> None:
        self._verdict = verdict
        self._has_all: dict[str, bool] = {}  # by tournament
        self._called: dict[str, matches.Called] = {}  # until the match has come
        self._wrong: set[str] = set()

    def add(
        self, exported: ExportedTournament, head: bytes | None, fingerprint: bytes | None
    ) -> Record | None:
        verdict, tournament_id = self._verdict, exported.tournament_id
        if tournament_id in self._has_all:
            raise CutShortError(f"the export holds tournament {tournament_id!a:.40} twice")
        self._has_all[tournament_id] = exported.has_all_matches
        try:
            record = verify_exported(exported, head, fingerprint)
        except WrongEventError as error:
            self._wrong.add(tournament_id)
            verdict.tournaments.append(TournamentSummary(tournament_id))
            verdict.fail_tournament(tournament_id, str(error))
            return None
        verdict.tournaments.append(_summary(record))
        called = matches.called_in(record)
        for match_id in sorted(called.keys() & self._called.keys()):
            verdict.fail_tournament(tournament_id, f"match {match_id} is in another bracket too")
        self._called |= called
        if payments.has_coins(record) and not exported.ledger:
            verdict.leave("no_pool", f"tournament {tournament_id} comes without its ledger entries")
        elif payments.has_coins(record) and exported.ledger and exported.ledger.head is None:
            verdict.leave("pool_open", f"the pool of tournament {tournament_id} was not yet closed")
        elif exported.ledger:
            for mismatch in payments.mismatches(record, exported.ledger):
                verdict.fail_tournament(tournament_id, mismatch.detail)
        return record

    def has(self, match_id: str) -> bool:
        return match_id in self._called

    def add_match(self, match: ExportedMatch, table: Table | None) -> None:
        """`table` is None for a match that has failed."""
        called = self._called.pop(match.match_id, None)
        if called and table:
            for detail in matches.differences(called, table, match.head):
                detail = f"for match {match.match_id}, {detail}"
                self._verdict.fail_tournament(called.tournament_id, detail)
        elif table and table.start.kind is Kind.TOURNAMENT:
            tournament_id = table.start.tournament_id
            if tournament_id not in self._has_all:
                detail = (
                    f"the file has matches of tournament {tournament_id:.40}, but not its record"
                )
                self._verdict.leave("no_bracket", detail)
            elif tournament_id not in self._wrong:
                detail = f"match {match.match_id} was played for it, but is not in its bracket"
                self._verdict.fail_tournament(tournament_id, detail)

    def finish(self) -> None:
        lacking: Counter[str] = Counter()
        for match_id, called in self._called.items():
            if called.has_ended and self._has_all[called.tournament_id]:
                detail = f"its bracket has match {match_id}, but the export lacks it"
                self._verdict.fail_tournament(called.tournament_id, detail)
            elif called.has_ended:
                lacking[called.tournament_id] += 1
        for tournament_id, count in lacking.items():
            detail = f"the file leaves out {count:,} of the matches of tournament {tournament_id}"
            self._verdict.leave("some_matches", detail)


def _summary(record: Record) -> TournamentSummary:
    tournament = record.tournament
    is_finished = isinstance(tournament.ending, Finished)
    ways = Counter(pairing.decided_by for pairing in tournament.pairings)
    return TournamentSummary(
        record.id,
        "finished" if is_finished else "called off",
        len(tournament.entries),
        tournament.pool,
        tournament.pairings[-1].winner or None if is_finished else None,
        ways[DecidedBy.FORFEIT],
        ways[DecidedBy.LOT],
        record.head.hex(),
    )
