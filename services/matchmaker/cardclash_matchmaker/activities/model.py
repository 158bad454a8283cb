"""What a player is doing."""

from dataclasses import dataclass

from cardclash_cards.card_set import Counts

# A player counts as connected for this long after a gateway last said so.
PRESENT_S = 2.5


@dataclass(frozen=True)
class Activity:
    """It begins with a ticket or in a lobby, and keeps that id through its match.

    A tournament's match has neither. Between those matches the player's entry is what holds it.
    """

    player_id: str
    ticket_id: str | None = None
    lobby_id: str | None = None
    match_id: str | None = None

    @property
    def is_in_match(self) -> bool:
        """From its pairing until the life cycle has closed it, whether or not play has begun."""
        return self.match_id is not None


@dataclass(frozen=True)
class Entrant:
    """A person who wants a match, and the cards that it brings."""

    player_id: str
    name: str
    deck: Counts | None = None
