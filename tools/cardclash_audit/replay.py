"""Replays one exported match: its timeline, its ledger entries and what to tell the player."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cardclash_cards.textfile import InputError
from cardclash_engine.table.events import MatchStarted
from cardclash_log import codec, views
from cardclash_log.export import ExportedMatch
from cardclash_log.payments import Entry
from cardclash_log.readable import Json, readable
from cardclash_log.review.explanation import explain
from cardclash_log.review.timeline import Moment, Timeline, seconds
from cardclash_log.review.times import iso
from cardclash_log.verify import WrongEventError, verify_exported, verify_log
from cardclash_proto.v1.match_pb2 import Match


@dataclass
class Replay:
    match_id: str
    seat: int | None
    moments: list[Moment]
    events: list[Json]  # by seq; empty for a seat, which never saw them
    view: Json | None  # for a seat: what the API would have sent it at the last moment
    position: list[str]  # if it stops before the ending
    entries: list[Entry]
    explanation: list[str]
    problem: str | None

    def as_json(self) -> Json:
        return {
            "match_id": self.match_id,
            "seat": self.seat,
            "verified": self.problem is None,
            "problem": self.problem,
            "timeline": [
                moment._asdict() | ({"event": self.events[moment.seq]} if self.events else {})
                for moment in self.moments
            ],
            "position": self.position,
            "view": self.view,
            "ledger": [entry._asdict() for entry in self.entries],
            "explanation": self.explanation,
        }

    def lines(self) -> Iterator[str]:
        yield f"Match {self.match_id}" + (
            "" if self.seat is None else f", as seat {self.seat} saw it"
        )
        yield ""
        yield f"{'EVENT':>5}  {'TIME':>10}"
        for seq, at_ms, text, details in self.moments:
            yield f"{seq:>5}  {seconds(at_ms):>10}  {text}"
            yield from (" " * 21 + detail for detail in details)
        width = max((len(entry.kind) for entry in self.entries), default=0)
        ledger = [
            f"{iso(e.at_ms)}  transfer {e.transfer_id}  {e.kind:<{max(6, width)}} "
            f"{e.amount:>+8,}  {e.account}"
            for e in self.entries
        ]
        for title, lines in (("At this point", self.position), ("Ledger", ledger)):
            if lines:
                yield from ("", title, *(f"  {line}" for line in lines))
        if self.explanation:
            yield from ("", "For the player", *self.explanation)


def replay(
    match: ExportedMatch,
    at: int | None = None,
    seat: int | None = None,
    names: Mapping[str, str] | None = None,
) -> Replay:
    """A wrong log is told up to its first wrong event, and is not explained."""
    stored = [line.stored for line in match.events]
    if at is not None and at >= len(stored):
        raise InputError(f"--at {at}: the match's last event is {len(stored) - 1}")
    problem, valid = _judge(match)
    stored = stored[: valid if at is None else min(valid, at + 1)]
    told = Replay(match.match_id, seat, [], [], None, [], [], [], problem)
    log = list(codec.decode_all(stored))
    if not log or not isinstance(start := log[0][1], MatchStarted):
        return told
    if seat is not None and seat >= len(start.occupants):
        raise InputError(f"--as-seat {seat}: the match has seats 0 to {len(start.occupants) - 1}")
    timeline = Timeline(start, seat, names or {}, match.notes)
    for seq, (at_ms, event) in enumerate(log[1:], 1):
        timeline.add(seq, at_ms, event)
    told.moments, table = timeline.moments, timeline.table
    if seat is None:
        told.events = [readable(codec.parse(event)) for event in stored]
    else:
        seen = Match()
        views.write_match(views.read_log(stored), seat, seen)
        told.view = readable(seen)
    if table.ending:
        entries = match.ledger.entries if match.ledger else ()
        told.entries = [
            e for e in entries if seat is None or e.account == start.occupants[seat].account
        ]
        told.explanation = [] if problem else explain(timeline, match.ledger)
    elif table.state is not None:
        totals = "{}: {} to {}".format(timeline.narrator.totals, *table.game.totals(table.state))
        told.position = [totals, *timeline.narrator.position(table.state, seat)]
    return told


def _judge(match: ExportedMatch) -> tuple[str | None, int]:
    """What is wrong with it, and how many of its events keep to the rules."""
    try:
        verify_exported(match)
        return None, len(match.events)
    except WrongEventError as error:
        problem = str(error)
    try:
        verify_log([line.stored for line in match.events])
    except WrongEventError as error:
        return problem, error.seq
    return problem, len(match.events)
