"""Which gateways follow a match for each of its players, and so who is present at the table."""

from collections.abc import Mapping

from cardclash_engine.table.commands import Connect, Disconnect


class Subscribers:
    __slots__ = ("_has_strays", "_seat_of", "gateways")

    def __init__(self, seat_of: Mapping[str, int]) -> None:
        self._seat_of = seat_of
        self.gateways: dict[str, set[str]] = {player_id: set() for player_id in seat_of}
        self._has_strays = False

    def note_command(self, player_id: str, gateway_id: str) -> None:
        if gateway_id not in self.gateways[player_id]:
            self._has_strays = True

    def ways_in(self) -> set[str] | None:
        """The gateways through which its players' commands come, or None if that may be any.

        An absent player may come back anywhere, and a balancer spreads calls that are on no stream.
        """
        if self._has_strays or not all(self.gateways.values()):
            return None
        return set().union(*self.gateways.values())

    def add(self, player_id: str, gateway_id: str, is_attached: bool = False) -> Connect:
        self._has_strays |= not is_attached
        self.gateways[player_id].add(gateway_id)
        return Connect(self._seat_of[player_id])

    def remove(
        self, player_id: str, gateway_id: str, cut_off: bool
    ) -> tuple[Connect | Disconnect, ...]:
        """What the table must be told, if anything."""
        seat, gateways = self._seat_of[player_id], self.gateways[player_id]
        if gateway_id not in gateways:
            return ()
        gateways.remove(gateway_id)
        if not gateways:
            return (Disconnect(seat, cut_off),)
        if cut_off:
            # Already back by another gateway, but it lost time, so the turn opens afresh.
            return Disconnect(seat, cut_off), Connect(seat)
        return ()
