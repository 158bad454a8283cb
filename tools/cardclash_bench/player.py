"""One simulated player, whatever its client."""

import asyncio
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from cardclash import CardClashError, EndReason, Game, Mode, UnreachableError
from cardclash_bench.games import GAMES
from cardclash_bench.load import BenchError
from cardclash_bench.pool import Pool, Table
from cardclash_bench.tally import Record, SeenEnding, Tally
from cardclash_proto.v1.account_pb2 import GetServerConfigResponse
from cardclash_proto.v1.match_pb2 import Match, MatchState
from cardclash_proto.v1.wallet_pb2 import Settlement

_MOST_ERRORS_IN_A_ROW = 10
_GRANT_WITHIN_S = 20
_GRANT_POLL_S = 0.1


@dataclass
class Shared:
    """What all the players of a crowd have in common."""

    tally: Tally
    record: Record | None
    verify: bool
    fee: int = 0
    think_s: tuple[float, float] = (0, 0)
    deck_ids: dict[Game, list[str]] = field(default_factory=dict)
    members: set[str] = field(default_factory=set)
    match_ended: asyncio.Event = field(default_factory=asyncio.Event)


class Player(ABC):
    def __init__(self, mode: Mode, shared: Shared) -> None:
        self.mode = mode
        self._game = GAMES[mode.game]
        self._shared = shared
        self._id = ""

    @abstractmethod
    async def server_config(self) -> GetServerConfigResponse: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _sign_in(self) -> str:
        """As a new guest, with its stream open. Returns its id."""

    @abstractmethod
    async def _balance(self) -> int: ...

    @abstractmethod
    async def _play_next(self, pool: Pool) -> bool:
        """False once no more matches are to start."""

    async def sign_up(self) -> None:
        self._id = await self._sign_in()
        self._shared.members.add(self._id)
        if self._shared.record:
            self._shared.record.player_ids.append(self._id)

    async def wait_for_grant(self) -> None:
        deadline_s = time.monotonic() + _GRANT_WITHIN_S
        while (balance := await self._balance()) < self._shared.fee:
            if balance or time.monotonic() > deadline_s:
                raise BenchError(
                    f"a new account has {balance} coins, and the fee is {self._shared.fee}: "
                    "see CARDCLASH_WELCOME_GRANT and CARDCLASH_UNLIMITED_ADDRESSES on the server"
                )
            await asyncio.sleep(_GRANT_POLL_S)

    async def run(self, pool: Pool) -> None:
        errors_in_a_row = 0
        while True:
            try:
                if not await self._play_next(pool):
                    return
                errors_in_a_row = 0
            except CardClashError as error:
                if error.reason == "OVERLOADED":
                    self._shared.tally.overload_refusals += 1
                else:
                    self._shared.tally.add_error(error)
                    errors_in_a_row += 1
                if isinstance(error, UnreachableError) or errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
                    raise BenchError(str(error)) from error
                await pool.pause(error.retry_after_s)

    def _note_latency(self, table: Table, turn: int, revealed_at_s: float) -> None:
        moves_sent, last_sent_s = table.sent[turn]
        if moves_sent == self.mode.seats and revealed_at_s >= last_sent_s:
            self._shared.tally.latencies_s.append(revealed_at_s - last_sent_s)

    def _check_ending(self, match: Match, state: MatchState, settlement: Settlement) -> None:
        ending, shared = state.ending, self._shared
        if shared.record:
            seen = SeenEnding(match.id, match.seat, self._id, ending, state.proof.log_head)
            shared.record.endings.append(seen)
            shared.record.settlements[match.id, self._id] = settlement
        if settlement.coins != (promised := ending.seats[match.seat].coins):
            wrong = f"match {match.id} promised {promised} coins and paid {settlement.coins}"
            shared.tally.add_error(CardClashError("WRONG_PAYOUT", wrong))

    def _count(self, state: MatchState, lost_to_clock: int, pool: Pool, table: Table) -> None:
        tally = self._shared.tally
        tally.picks_lost_to_clock += lost_to_clock
        outcome = (self._game.totals(state), state.ending), state.proof.log_head
        if table.outcome not in (None, outcome):
            differ = f"the players of match {state.match_id} were told different endings"
            tally.add_error(CardClashError("ENDINGS_DIFFER", differ))
        table.outcome = outcome
        table.unfinished.discard(self._id)
        if not table.unfinished:
            del pool.tables[state.match_id]
            tally.endings[EndReason(state.ending.reason)] += 1
            self._shared.match_ended.set()
