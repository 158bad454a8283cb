"""Which gateways follow a match for each of its players, and so who is present at the table."""

from collections.abc import Mapping

from cardclash_engine.table.commands import Connect, Disconnect


class Subscribers:
    __slots__ = ("_seat_of", "gateways")

    def __init__(self, seat_of: Mapping[str, int]) -> None:
        self._seat_of = seat_of
        self.gateways: dict[str, set[str]] = {player_id: set() for player_id in seat_of}

    def add(self, player_id: str, gateway_id: str) -> Connect:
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
