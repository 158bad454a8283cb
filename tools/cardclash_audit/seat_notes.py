"""The gateways' notes on a match, by seat and by the match's clock, and their reasons in words."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cardclash_engine.card_clash.model import Pick
from cardclash_engine.game import Refusal
from cardclash_engine.table.events import MatchStarted
from cardclash_log.export_parts import Note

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
    Refusal.MATCH_OVER: "the match had ended",
    Refusal.TURN_CLOSED: "the clash was over",
    Refusal.TURN_NOT_OPEN: "the clash had not opened yet",
    Refusal.ALREADY_LOCKED: "another pick was locked in already",
    Refusal.SEAT_LEFT: "they had left the match",
    Refusal.NO_SUCH_CARD: "that slot held no card",
    Refusal.NO_BOOSTS_LEFT: "they had no Boost left",
    Refusal.BOOST_NOT_OFFERED: "that card takes no Boost",
    "RATE_LIMITED": "the app was sending too much",
    "UNAVAILABLE": "our server could not take it",
    "INVALID_ARGUMENT": "the app sent it in a wrong form",
}


class SeatNote(NamedTuple):
    seat: int
    at_ms: int  # since the match started
    reason: str
    turn: int
    pick: Pick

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
    seated = [
        SeatNote(seats[player_id], at_ms - start.started_at_ms, reason, turn, Pick(slot, boost))
        for player_id, at_ms, reason, turn, slot, boost in notes
        if player_id in seats
    ]
    suspensions = [note for note in seated if note.reason == SUSPENDED]
    for note in seated:
        # A suspension ends the player's log-ins, which is all that the stream's gateway sees.
        is_echo = any(one.is_about(note.seat, note.at_ms) for one in suspensions)
        if not (is_echo and note.reason == "TOKEN_INVALID"):
            yield note
