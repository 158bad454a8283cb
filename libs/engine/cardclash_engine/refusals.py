"""Why a command changes nothing. The API has one list of reasons, so every game's are here."""

from enum import StrEnum


class Refusal(StrEnum):
    """The API reports these values as its error reasons."""

    MATCH_OVER = "MATCH_OVER"
    CLASH_NOT_OPEN = "CLASH_NOT_OPEN"
    CLASH_CLOSED = "CLASH_CLOSED"
    ALREADY_LOCKED = "ALREADY_LOCKED"
    SEAT_LEFT = "SEAT_LEFT"
    # The API calls any game's turn a clash. Shared code uses these names for the same members.
    TURN_NOT_OPEN = CLASH_NOT_OPEN
    TURN_CLOSED = CLASH_CLOSED

    # Card Clash's own.
    NO_SUCH_CARD = "NO_SUCH_CARD"
    NO_BOOSTS_LEFT = "NO_BOOSTS_LEFT"
    BOOST_NOT_OFFERED = "BOOST_NOT_OFFERED"

    @property
    def message(self) -> str:
        """For the player."""
        return _MESSAGES[self]


_MESSAGES = {
    Refusal.MATCH_OVER: "the match has ended",
    Refusal.TURN_NOT_OPEN: "that clash or turn has not opened yet",
    Refusal.TURN_CLOSED: "that clash or turn is over",
    Refusal.ALREADY_LOCKED: "this seat has already locked in",
    Refusal.SEAT_LEFT: "you have left this match",
    Refusal.NO_SUCH_CARD: "there is no card in that slot",
    Refusal.NO_BOOSTS_LEFT: "this seat has no Boost left",
    Refusal.BOOST_NOT_OFFERED: "an Ace or a Joker takes no Boost",
}
