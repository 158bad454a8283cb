"""A stored match as staff read it: the verdict, the timeline and each seat's table."""

from collections.abc import Sequence

from cardclash_engine.table import events as ev
from cardclash_log import codec, views
from cardclash_log.export_parts import Note
from cardclash_log.payments import Mismatch
from cardclash_log.review import match_check
from cardclash_log.review.explanation import explain
from cardclash_log.review.pots import entries_of, ledger_of
from cardclash_log.review.timeline import Timeline
from cardclash_log.verify import WrongEventError, verify_log
from cardclash_proto.v1.admin_pb2 import MatchRecord
from cardclash_proto.v1.console_pb2 import MatchReview

# For how long after its match a pot may be open.
SETTLING_MS = 60_000
# The rules bound every other kind of event.
MAX_CONNECTION_MOMENTS = 1000
_ABOUT_CONNECTIONS = (ev.SeatConnected, ev.SeatDisconnected, ev.ClockStopped, ev.ClockResumed)


def review(record: MatchRecord, now_ms: int) -> MatchReview:
    """`record` is of a finished match, with its whole log and its players' names."""
    events, out = list(record.events), MatchReview()
    ends, entries = match_check.read_ends(events), entries_of(record.pot)
    flaws = [*match_check.check_finished(record, ends, entries, now_ms - SETTLING_MS)]
    try:
        verify_log(events)
    except WrongEventError as error:
        flaws.append(Mismatch("invalid_log", str(error)))
        del events[error.seq :]
    for code, detail in flaws:
        out.flaws.add(code=code, detail=detail)
    if not events:
        return out
    timeline = _tell(record, events, out)
    if timeline.table.ending:
        logged = views.read_log(events)
        for seat in range(len(logged.table.seats)):
            views.write_match(logged, seat, out.seats.add())
        if not flaws:
            out.explanation.extend(explain(timeline, ledger_of(record)))
    return out


def _tell(record: MatchRecord, events: Sequence[bytes], out: MatchReview) -> Timeline:
    log = list(codec.decode_all(events))
    start = log[0][1]
    assert isinstance(start, ev.MatchStarted), "the log has been verified this far"
    names = {player.id: player.name for player in record.result.summary.players}
    notes = [Note(n.player_id, n.at_ms, n.reason, n.command.hex()) for n in record.notes]
    timeline, turns = Timeline(start, None, names, notes), [1]
    for seq, (at_ms, event) in enumerate(log[1:], 1):
        turn = event.turn if isinstance(event, ev.MoveRefusedLate) else timeline.table.turn
        turns.append(max(1, turn))
        timeline.add(seq, at_ms, event)
    about_connections = 0
    for seq, at_ms, text, details in timeline.moments:
        if isinstance(log[seq][1], _ABOUT_CONNECTIONS):
            about_connections += 1
            if about_connections > MAX_CONNECTION_MOMENTS:
                out.moments_left_out += 1
                continue
        out.moments.add(
            seq=seq, at_ms=at_ms, turn=turns[seq], text=text, details=details, event=events[seq]
        )
    return timeline
