"""A log as a timeline that a person can read, through an auditor's eyes or one seat's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from cardclash_engine.game import MadeBy
from cardclash_engine.randomness import fingerprint
from cardclash_engine.table import events as ev
from cardclash_engine.table.clock import closes_at_ms, forfeits_at_ms
from cardclash_engine.table.state import Table, begin, evolve
from cardclash_log.export_parts import Note
from cardclash_log.games import BY_NAME
from cardclash_log.lateness import overdue_ms
from cardclash_log.review.games import GAMES
from cardclash_log.review.seat_notes import TOO_LATE, SeatNote, by_seat
from cardclash_log.views import HOUSE_NAME, PRACTICE_BOT_NAME

_KINDS = {
    ev.Kind.QUICK: "quick match",
    ev.Kind.FRIENDS: "with friends",
    ev.Kind.PRACTICE: "practice",
    ev.Kind.TOURNAMENT: "in a tournament",
}


class Moment(NamedTuple):
    seq: int
    at_ms: int
    text: str
    details: list[str]


class Missed(NamedTuple):
    """A turn that the clock played for a person."""

    deadline_ms: int
    state: Any
    moved: ev.Moved
    was_away: bool
    late: tuple[int, Any] | None = None  # when the person's own move arrived, and what it was


class Refused(NamedTuple):
    """A pick that did not count, and that only a gateway's note tells of."""

    note: SeatNote
    what: str


def seconds(at_ms: int) -> str:
    return f"{at_ms / 1000:.3f} s"


def _outage_ms(stopped: Table, at_ms: int) -> int:
    return at_ms - (stopped.stopped_since_ms or 0)


class Timeline:
    """Feed it a valid log's events in order. `names` are people's, by id."""

    def __init__(
        self,
        start: ev.MatchStarted,
        viewer: int | None,
        names: Mapping[str, str],
        notes: Iterable[Note] = (),
    ) -> None:
        self.table = begin(start)
        self.viewer = viewer
        self.narrator = GAMES[start.game].narrator
        self.missed: dict[tuple[int, int], Missed] = {}  # by seat and turn
        self.cut_off: set[int] = set()  # the seats that we ourselves cut off at some time
        self.gaps_ms: list[int] = []  # the times without a worker, after which play went on
        self.outages_ms: list[int] = []  # the same for every other cause
        seen = [note for note in by_seat(start, notes) if self._sees(note.seat)]
        self.closings = [note for note in seen if not note.turn]
        self.refused: list[Refused] = []  # known at the ending
        self._picks = [note for note in seen if note.turn and self.table.game.has_choices]
        self._states: dict[int, Any] = {}  # by turn
        self._stopped_by: ev.OutageCause | None = None
        self._names = names
        self.moments = [Moment(0, 0, f"The match starts: {self.format}", [*self._start_details()])]

    @property
    def format(self) -> str:
        start = self.table.start
        game = BY_NAME[start.game]
        fee = f"fee {start.fee:,}" if start.fee else "no fee"
        return f"{game.title}, {game.mode_title(start.setup)}, {_KINDS[start.kind]}, {fee}"

    def name(self, seat: int) -> str:
        start = self.table.start
        who = start.occupants[seat]
        if who.bot:
            name = PRACTICE_BOT_NAME if start.kind is ev.Kind.PRACTICE else HOUSE_NAME
        else:
            name = self._names.get(who.player_id, "")
        return f"{name} (seat {seat})" if name else f"Seat {seat}"

    def add(self, seq: int, at_ms: int, event: ev.Event) -> None:
        before = self.table
        self.table = evolve(before, event, at_ms)
        self._states.setdefault(self.table.turn, self.table.state)
        if isinstance(event, ev.ClockStopped):
            self._stopped_by = event.cause
        elif isinstance(event, ev.ClockResumed):
            is_gap = self._stopped_by is ev.OutageCause.WORKER
            (self.gaps_ms if is_gap else self.outages_ms).append(_outage_ms(before, at_ms))
        elif isinstance(event, ev.SeatDisconnected) and event.cut_off:
            self.cut_off.add(event.seat)
        if lines := self._tell(before, event, at_ms):
            self.moments.append(Moment(seq, at_ms, lines[0], [*lines[1:], *self._deadline(before)]))

    def _start_details(self) -> Iterator[str]:
        start = self.table.start
        for seat, who in enumerate(start.occupants):
            yield f"{self.name(seat)}: " + (
                f"bot {who.bot}" if who.bot else f"player {who.player_id}"
            )
        yield f"fingerprint {fingerprint(start.seed).hex()}"
        if self.viewer is None:
            yield f"seed {start.seed.hex()}"

    def _deadline(self, before: Table) -> Iterator[str]:
        table = self.table
        is_new = (table.turn, closes_at_ms(table)) != (before.turn, closes_at_ms(before))
        if is_new and table.state is not None and table.game.result(table.state) is None:
            yield (
                f"{self.narrator.turn} {table.turn} opens at {seconds(table.opens_at_ms)}, "
                f"with its deadline at {seconds(closes_at_ms(table))}"
            )

    def _sees(self, seat: int) -> bool:
        return self.viewer in (None, seat)

    def _tell(self, before: Table, event: ev.Event, at_ms: int) -> list[str]:
        table, words, is_auditor = self.table, self.narrator, self.viewer is None
        match event:
            case ev.Moved():
                return [self._moved(before, event, at_ms)]
            case ev.Revealed():
                first, *rest = words.reveal(before.state, event.reveal)
                totals = "{} to {}".format(*table.game.totals(table.state))
                told = f"{words.turn.title()} {event.turn}: {first} ({words.totals}: {totals})"
                is_over = table.game.result(table.state)
                return [told, *rest, *([] if is_over else words.position(table.state, self.viewer))]
            case ev.Dealt():
                return ["The cards are dealt", *words.dealt(table.state, self.viewer)]
            case ev.MoveRefusedLate() if self._sees(event.seat):
                return [self._late(event, at_ms)]
            case ev.SeatReadied() if self._sees(event.seat):
                entropy = f"the entropy {event.entropy.hex()}" if event.entropy else "no entropy"
                return [f"Seat {event.seat} is ready, with {entropy}"]
            case ev.SeatReadied():
                return [f"Seat {event.seat} is ready"]
            case ev.SeatConnected():
                return [f"Seat {event.seat} connects"]
            case ev.SeatDisconnected():
                ours = event.cut_off and is_auditor
                how = "is cut off by a fault of the server" if ours else "disconnects"
                for note in self.closings:
                    if note.is_about(event.seat, at_ms) and not event.cut_off:
                        how = f"is disconnected by the server ({note.why})"
                due_ms = forfeits_at_ms(table, event.seat)
                limit = "" if due_ms is None else f", and must be back by {seconds(due_ms)}"
                return [f"Seat {event.seat} {how}{limit}"]
            case ev.SeatLeft():
                return [f"Seat {event.seat} leaves"]
            case ev.ClockStopped():
                cause = f" ({event.cause}, since {seconds(event.since_ms)})" if is_auditor else ""
                return [f"The clocks stop for an outage of the server{cause}"]
            case ev.ClockResumed():
                lasted = f" after {seconds(_outage_ms(before, at_ms))}" if is_auditor else ""
                return [f"The outage is over{lasted}, and the clocks start afresh"]
            case ev.MatchEnded():
                return [
                    f"The match ends: {event.reason}",
                    *self._ending_details(event),
                    *self._refused_picks(),
                ]
        return []

    def _moved(self, before: Table, moved: ev.Moved, at_ms: int) -> str:
        seat, words = moved.seat, self.narrator
        if not self._sees(seat):
            return f"Seat {seat} has {words.moved}"
        what = words.move(before.state, seat, moved.move, self.viewer)
        if moved.made_by in (MadeBy.PLAYER, MadeBy.BOT):
            who = before.seats[seat].bot or "the player"
            late_ms = overdue_ms(before, at_ms) if moved.made_by is MadeBy.PLAYER else 0
            late = f", {seconds(late_ms)} after the deadline" if late_ms else ""
            return f"Seat {seat} {words.moves} {what} (by {who}){late}"
        was_away = before.seats[seat].away_since_ms is not None
        self.missed[seat, moved.turn] = Missed(closes_at_ms(before), before.state, moved, was_away)
        if rule := words.clock_rules.get(moved.made_by):
            return f"Time is up for seat {seat}, and the clock plays {what}: {rule}"
        return f"The clock {words.moves} for seat {seat}"

    def _late(self, late: ev.MoveRefusedLate, at_ms: int) -> str:
        missed = self.missed[late.seat, late.turn]
        self.missed[late.seat, late.turn] = missed._replace(late=(at_ms, late.move))
        what = self.narrator.move(missed.state, late.seat, late.move, self.viewer)
        return (
            f"Refused as late: seat {late.seat} sent {what} for {self.narrator.turn} {late.turn}, "
            f"{seconds(at_ms - missed.deadline_ms)} after its deadline"
        )

    def _refused_picks(self) -> Iterator[str]:
        """Those that the log lacks, such as a late one for the last turn."""
        made = (*self.table.past_moves, self.table.moves)
        for note in self._picks:
            seat, turn = note.seat, note.turn
            state = self._states.get(turn)
            counted = made[turn - 1][seat] if state else None
            if counted == ev.Moved(seat, turn, note.pick, MadeBy.PLAYER):
                continue  # It was sent twice.
            missed = self.missed.get((seat, turn))
            if missed and note.reason in TOO_LATE:
                if not missed.late:
                    # The gateway's clock may be behind the match's.
                    at_ms = max(note.at_ms, missed.deadline_ms + 1)
                    yield self._late(ev.MoveRefusedLate(seat, turn, note.pick), at_ms)
                continue
            named = self.narrator.move(state, seat, note.pick, None) if state else "a move"
            self.refused.append(Refused(note, named))
            yield (
                f"Refused at {seconds(note.at_ms)}: seat {seat} sent {named} "
                f"for {self.narrator.turn} {turn}, but {note.why}"
            )

    def _ending_details(self, ending: ev.MatchEnded) -> Iterator[str]:
        for seat, (outcome, forfeited, coins, xp) in enumerate(ending.seats):
            result = f"{outcome}{', forfeited' if forfeited else ''}"
            yield f"seat {seat}: {result}, {coins:,} coins from the pot, {xp} XP"
        if self.viewer is not None:
            yield f"seed {self.table.start.seed.hex()}"
