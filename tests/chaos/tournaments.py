"""Judges a finished run's tournaments, by the auditor's check and by promises of their own."""

from cardclash_audit import tournaments
from cardclash_audit.connection import Access, connect
from cardclash_audit.progress import silent
from cardclash_audit.tournament_books import TournamentBooks
from cardclash_engine.table.events import Kind
from cardclash_engine.tournament import pairings
from cardclash_engine.tournament.events import DecidedBy, Finished
from cardclash_log.export_parts import END_OF_TIME_MS
from cardclash_log.tournament.verify import verify_record
from cardclash_proto.v1.admin_pb2 import Period


async def judge(data_dir, replays, begun):
    """A summary of each, and the violations. `begun` has the Unix time of each fault."""
    starts = (replay.table.start for replay in replays.values())
    played = {one.match_id: one.tournament_id for one in starts if one.kind is Kind.TOURNAMENT}
    async with connect(Access.local(data_dir)) as admin:
        books = TournamentBooks(admin, Period(to_ms=END_OF_TIME_MS), overdue_ms=END_OF_TIME_MS)
        await books.check(set(), played, silent)
        broken = [f"tournaments add up: {one.code}: {one.detail}" for one in books.problems]
        paid = [row.tournament_id for row in books.rows if row.state == "paid"]
        logs = [await tournaments.log_of(admin, tournament_id) for tournament_id in paid]
    broken += [
        f"tournaments finish: {row.tournament_id} is {row.state}"
        for row in books.rows
        if row.state != "paid"
    ]
    if not books.rows:
        broken.append("tournaments finish: there was none")
    records = [verify_record(log.tournament_id, log.events) for log in logs]
    records.sort(key=lambda record: record.ended_at_ms)
    broken += [line for record in records for line in knocked_out_by_us(record.tournament)]
    return [_summary(record, begun) for record in records], broken


def knocked_out_by_us(tournament):
    """The run's players always come, so only play or drawn matches may decide a pairing."""
    assert isinstance(tournament.ending, Finished)
    for pairing in tournament.pairings:
        voids = pairings.void_matches(pairing)
        if pairing.decided_by is DecidedBy.FORFEIT or voids >= pairings.MAX_VOID_MATCHES:
            yield (
                f"nobody knocked out by us: pairing {pairing.number} of "
                f"{tournament.terms.tournament_id} went by {pairing.decided_by}, after "
                + (", ".join(f"{r.reason} ({r.match_id})" for r in pairing.reports) or "no match")
            )


def _summary(record, begun):
    tournament, made_ms = record.tournament, record.log[0][0]
    met = [at for at in begun if made_ms <= 1000 * at <= record.ended_at_ms]
    return {
        "players": len(tournament.entries),
        "withdrawals": len(tournament.withdrawn),
        "pool": tournament.pool,
        "lasted_s": (record.ended_at_ms - made_ms) // 1000,
        "faults": len(met),
        "matches": sum(len(pairing.reports) for pairing in tournament.pairings),
        "void_matches": sum(map(pairings.void_matches, tournament.pairings)),
        "lots_after_drawn_matches": sum(p.decided_by is DecidedBy.LOT for p in tournament.pairings),
    }
