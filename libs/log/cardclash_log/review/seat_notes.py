"""The gateways' notes on a match, by seat and by the match's clock, and their reasons in words."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cardclash_engine.game import Refusal
from cardclash_engine.table.events import MatchStarted
from cardclash_log.export_parts import Note
from cardclash_log.games import BY_NAME

SUSPENDED = "SUSPENDED"
TOO_LATE = (Refusal.TURN_CLOSED, Refusal.MATCH_OVER)
# A note has a gateway's time, and its news takes a moment to reach the match.
_SKEW_MS, _ON_ITS_WAY_MS = 500, 5000

_CLOSINGS = {
    SUSPENDED: "our staff suspended the account",
    "TOKEN_INVALID": "the log-in was ended, as by logging out",
    "SLOW_READER": "the app had stopped reading what we sent",
}
_REFUSALS = {
    **{refusal.value: refusal.message for refusal in Refusal},
    Refusal.MATCH_OVER: "the match had ended",
    Refusal.TURN_CLOSED: "that turn was over",
    Refusal.TURN_NOT_OPEN: "that turn had not opened yet",
    Refusal.ALREADY_LOCKED: "they had made another pick already",
    Refusal.SEAT_LEFT: "they had left the match",
    Refusal.NO_SUCH_CARD: "that slot held no card",
    "RATE_LIMITED": "the app was sending too much",
    "UNAVAILABLE": "our server could not take it",
    "INVALID_ARGUMENT": "the app sent it in a wrong form",
}


class SeatNote(NamedTuple):
    seat: int
    at_ms: int  # since the match started
    reason: str
    turn: int  # 0 for a stream
    pick: Any

    @property
    def why(self) -> str:
        words = _REFUSALS if self.turn else _CLOSINGS
        return words.get(self.reason) or f"the reason was {self.reason:.40}"

    def is_about(self, seat: int, at_ms: int) -> bool:
        after_ms = at_ms - self.at_ms
        is_in_force = self.reason == SUSPENDED or after_ms <= _ON_ITS_WAY_MS
        return seat == self.seat and after_ms >= -_SKEW_MS and is_in_force


def by_seat(start: MatchStarted, notes: Iterable[Note]) -> Iterator[SeatNote]:
    seats = {who.player_id: n for n, who in enumerate(start.occupants) if not who.bot}
    seated = []
    for given in notes:
        move = BY_NAME[start.game].read_command(given.request())
        if given.player_id in seats and (move or not given.command):
            at_ms = given.at_ms - start.started_at_ms
            seated.append(SeatNote(seats[given.player_id], at_ms, given.reason, *move or (0, None)))
    suspensions = [note for note in seated if note.reason == SUSPENDED]
    for note in seated:
        # A suspension ends the player's log-ins, which is all that the stream's gateway sees.
        is_echo = any(one.is_about(note.seat, note.at_ms) for one in suspensions)
        if not (is_echo and note.reason == "TOKEN_INVALID"):
            yield note
