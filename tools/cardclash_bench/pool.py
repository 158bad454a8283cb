"""Lets players queue in one mode until enough matches have started."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from cardclash import CardClashError, Mode
from cardclash_proto.v1.match_pb2 import Match

_LEAST_PAUSE_S = 0.5


class Ticket(Protocol):
    async def cancel(self) -> object: ...


@dataclass(slots=True)
class Table:
    """What the crowd's players in one match share."""

    unfinished: set[str]
    # By turn: how many moves have been sent, and when the last one was.
    sent: dict[int, tuple[int, float]] = field(default_factory=dict)
    # The ending and the log's head, as the first to finish saw them.
    outcome: tuple[object, bytes] | None = None

    def note_sent(self, turn: int) -> None:
        self.sent[turn] = self.sent.get(turn, (0, 0))[0] + 1, time.monotonic()


class Pool:
    def __init__(self, mode: Mode, matches: float, members: set[str]) -> None:
        """`members` are the ids of the crowd's players."""
        self.mode = mode
        self.tables: dict[str, Table] = {}
        self._to_start = matches
        self._members = members
        self._queued: dict[str, Ticket | None] = {}
        self._room = asyncio.Event()
        self._closed = asyncio.Event()
        self._cancelling: set[asyncio.Task[None]] = set()

    async def admit(self, player_id: str) -> bool:
        """Wait until a match needs this player. False once none does."""
        while self._to_start > 0:
            if len(self._queued) < self._to_start * self.mode.seats:
                self._queued[player_id] = None
                return True
            self._room.clear()
            await self._room.wait()
        return False

    async def pause(self, asked_s: float) -> None:
        """After an error: as long as the server asked, unless no more matches are to start."""
        await asyncio.sleep(_LEAST_PAUSE_S)
        with suppress(TimeoutError):
            async with asyncio.timeout(asked_s - _LEAST_PAUSE_S):
                await self._closed.wait()

    def hold(self, player_id: str, ticket: Ticket) -> None:
        if player_id in self._queued:
            self._queued[player_id] = ticket
            if self._to_start <= 0:
                self._cancel(ticket)

    def release(self, player_id: str) -> None:
        self._queued.pop(player_id, None)
        self._room.set()

    def seat(self, match: Match) -> Table:
        if table := self.tables.get(match.id):
            return table
        players = {player.id for player in match.players} & self._members
        table = self.tables[match.id] = Table(players)
        for player_id in players:
            self._queued.pop(player_id, None)
        self._to_start -= 1
        if self._to_start == 0:
            self.close()
        return table

    def close(self) -> None:
        """Whoever still waits has no partner coming."""
        self._to_start = 0
        self._closed.set()
        self._room.set()
        for ticket in filter(None, self._queued.values()):
            self._cancel(ticket)

    def _cancel(self, ticket: Ticket) -> None:
        task = asyncio.create_task(_cancel(ticket))
        self._cancelling.add(task)
        task.add_done_callback(self._cancelling.discard)


async def _cancel(ticket: Ticket) -> None:
    # Its player is waiting on the ticket, and meets and counts whatever is wrong with the server.
    with suppress(CardClashError):
        await ticket.cancel()
