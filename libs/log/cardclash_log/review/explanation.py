"""Plain lines to paste to a player: why a match ended so, and where the coins went."""

from collections.abc import Iterator

from cardclash_engine.table.events import EndReason, MatchEnded, Outcome
from cardclash_log.payments import Ledger, refunded_seats
from cardclash_log.review.seat_notes import SUSPENDED
from cardclash_log.review.timeline import Timeline, seconds
from cardclash_log.review.times import iso
from cardclash_log.stand_in import is_stand_in

# More of one seat's missed deadlines than this are counted, and not told one by one.
_MISSED_TOLD = 3

_WHY = {
    EndReason.WON: "{winners} won, with {high} {totals} to {low} after {turn} {turns}.",
    EndReason.DRAWN: "It was a draw, at {high} {totals} each after {turn} {turns}.",
    EndReason.LEFT: "{forfeiter} left after {turn} {turns}, which concedes, so {winners} won.",
    EndReason.DISCONNECTED: (
        "{forfeiter} was disconnected for {grace} seconds in a row, which forfeits, "
        "so {winners} won."
    ),
    EndReason.LEFT_EARLY: (
        "{forfeiter} left before any cards were turned over. "
        "That is a loss on their record, but nobody wins the pot."
    ),
    EndReason.ABANDONED: (
        "The match is void: {away} stayed disconnected for {grace} seconds, {when_away}."
    ),
    EndReason.SERVER_RESTARTED: "The match is void: our server restarted, or we had to stop play.",
    EndReason.OUTAGE: "The match is void: an outage on our side lasted over {grace} seconds.",
    EndReason.EXPIRED: "The match is void: our server took too long to start it.",
}


def explain(timeline: Timeline, ledger: Ledger | None) -> list[str]:
    start, ending = timeline.table.start, timeline.table.ending
    assert ending, "only a finished match can be explained"
    if is_stand_in(start):
        return [
            f"Match {start.match_id} ({timeline.format}) is void: our server could not read its "
            "record, so the play cannot be shown.",
            _coins(timeline, ending, ledger),
        ]
    return [
        f"Match {start.match_id} ({timeline.format}) began on {_moment(start.started_at_ms)}.",
        *_gaps(timeline),
        *_cut_offs(timeline),
        *_closings(timeline),
        *_refused_picks(timeline),
        *_missed_deadlines(timeline),
        *_departures(timeline),
        _why(timeline, ending),
        _coins(timeline, ending, ledger),
        *_refund(timeline, ending, ledger),
    ]


def _moment(at_ms: int) -> str:
    return iso(at_ms // 1000 * 1000).replace("T", " at ").replace("Z", " UTC")


def _names(timeline: Timeline, seats: list[int]) -> str:
    return " and ".join(map(timeline.name, seats))


def _winners(ending: MatchEnded) -> list[int]:
    return [n for n, seat in enumerate(ending.seats) if seat.outcome is Outcome.WIN]


def _why(timeline: Timeline, ending: MatchEnded) -> str:
    table = timeline.table
    totals = (0, 0) if table.state is None else table.game.totals(table.state)
    away = [n for n, seat in enumerate(table.seats) if seat.away_since_ms is not None]
    return _WHY[ending.reason].format(
        winners=_names(timeline, _winners(ending)),
        forfeiter=_names(timeline, [n for n, seat in enumerate(ending.seats) if seat.forfeited]),
        away=_names(timeline, away),
        when_away="together" if table.past_moves else "before any cards were turned over",
        high=max(totals),
        low=min(totals),
        totals=timeline.narrator.totals,
        turn=timeline.narrator.turn,
        turns=len(table.past_moves),
        grace=f"{table.start.clocks.grace_ms / 1000:g}",
    )


def _gaps(timeline: Timeline) -> Iterator[str]:
    afresh = f"with the {timeline.narrator.turn}'s clock started afresh"
    for gap_ms in timeline.gaps_ms:
        away = f"was away for {gap_ms / 1000:.1f} seconds" if gap_ms >= 50 else "stalled"
        yield f"Our server {away}. The match then went on from where it stood, {afresh}."
    if count := len(timeline.outages_ms):
        times = "once" if count == 1 else f"{count} times"
        yield f"Trouble on our side held the match up {times}. It then went on, {afresh}."


def _closings(timeline: Timeline) -> Iterator[str]:
    for note in timeline.closings:
        who, when = timeline.name(note.seat), f"{seconds(note.at_ms)} into the match"
        if note.reason == SUSPENDED:
            yield f"{who} was shut out {when}, and could not come back: {note.why}."
        else:
            yield f"{who} had their connection closed by us {when}: {note.why}."


def _refused_picks(timeline: Timeline) -> Iterator[str]:
    for note, what in timeline.refused:
        yield (
            f"In {timeline.narrator.turn} {note.turn}, {timeline.name(note.seat)} picked {what}, "
            f"which did not count: {note.why}."
        )


def _cut_offs(timeline: Timeline) -> Iterator[str]:
    held_s = timeline.table.start.clocks.grace_ms // 2 / 1000
    for seat in sorted(timeline.cut_off):
        yield (
            f"{timeline.name(seat)} lost their connection through a fault on our side, "
            f"so the clock waited up to {held_s:g} seconds for them."
        )


def _departures(timeline: Timeline) -> Iterator[str]:
    seats, moved = timeline.table.seats, timeline.narrator.moved
    for number, seat in enumerate(seats):
        if seat.left and len(seats) > 2:
            yield f"{timeline.name(number)} left, and the clock {moved} for them from then on."


def _missed_deadlines(timeline: Timeline) -> Iterator[str]:
    words = timeline.narrator
    for seat in range(len(timeline.table.seats)):
        missed = [
            one
            for (whose, _), one in timeline.missed.items()
            if whose == seat and one.moved.made_by in words.clock_rules
        ]
        told = [one for one in missed if one.late or len(missed) <= _MISSED_TOLD]
        for deadline_ms, state, moved, was_away, late in told:
            # The match is over, so the cards may be named even if they were hidden.
            played = words.move(state, seat, moved.move, None)
            arrival = "had no pick reach us by the deadline"
            if any((n.seat, n.turn) == (seat, moved.turn) for n, _ in timeline.refused):
                arrival = "had no pick that counted by the deadline"
            elif was_away:
                arrival = "was not connected at the deadline"
            if late:
                picked, late_ms = words.move(state, seat, late[1], None), late[0] - deadline_ms
                arrival = f"picked {picked}, but that reached us {seconds(late_ms)} too late"
            yield (
                f"In {words.turn} {moved.turn}, {timeline.name(seat)} {arrival}, "
                f"so the clock played {played}: {words.clock_rules[moved.made_by]}."
            )
        if len(told) < len(missed):
            turns = ", ".join(str(one.moved.turn) for one in missed)
            yield f"The clock picked for {timeline.name(seat)} in each {words.turn} of: {turns}."


def _coins(timeline: Timeline, ending: MatchEnded, ledger: Ledger | None) -> str:
    fee = timeline.table.start.fee
    if not fee:
        return "There was no fee, so no coins moved."
    went = "is on its way" if ledger and ledger.head is None else "went"
    if not ending.payouts:
        return f"Each player's fee of {fee:,} coins {went} back in full."
    winners = _winners(ending)
    shares = f", {ending.seats[winners[0]].coins:,} each" if len(winners) > 1 else ""
    return (
        f"Each player paid {fee:,} coins, and the pot of {fee * len(ending.seats):,} "
        f"{went} to {_names(timeline, winners)}{shares}."
    )


def _refund(timeline: Timeline, ending: MatchEnded, ledger: Ledger | None) -> Iterator[str]:
    start, entries = timeline.table.start, ledger.entries if ledger else ()
    if seats := refunded_seats(start, ending, entries):
        at_ms = next(entry.at_ms for entry in entries if entry.kind == "adjustment")
        yield (
            f"On {_moment(at_ms)} we gave the fee of {start.fee:,} coins back to "
            f"{_names(timeline, seats)}. Nobody's winnings were taken."
        )
