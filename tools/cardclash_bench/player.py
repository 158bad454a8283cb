"""One simulated player."""

import asyncio
import random
import time
from dataclasses import dataclass, field

from cardclash import (
    CardClashError,
    Client,
    FairnessError,
    Game,
    Match,
    Mode,
    Result,
    Turn,
    UnreachableError,
)
from cardclash_bench.games import GAMES
from cardclash_bench.load import BenchError
from cardclash_bench.pool import Pool, Table
from cardclash_bench.tally import AcknowledgedMove, Record, SeenEnding, Tally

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


class Player:
    def __init__(self, client: Client, mode: Mode, shared: Shared) -> None:
        self.client = client
        self.mode = mode
        self._game = GAMES[mode.game]
        self._shared = shared
        self._id = ""
        self._match: Match | None = None
        self._moves_made = 0

    async def sign_up(self) -> None:
        self._id = (await self.client.account.sign_in_as_guest()).player.id
        self._shared.members.add(self._id)
        if self._shared.record:
            self._shared.record.player_ids.append(self._id)
        await self.client.connect()

    async def wait_for_grant(self) -> None:
        deadline_s = time.monotonic() + _GRANT_WITHIN_S
        while (balance := await self.client.wallet.balance()) < self._shared.fee:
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

    async def _play_next(self, pool: Pool) -> bool:
        # After an error there may be a match to go on with, or one from a Join that got through.
        self._match = self._match or self.client.match
        if self._match is None:
            if not await pool.admit(self._id):
                return False
            self._match = await self._queue(pool)
        if self._match:
            await self._play(self._match, pool)
            self._match, self._moves_made = None, 0
        return True

    async def _queue(self, pool: Pool) -> Match | None:
        shared = self._shared
        deck_id = random.choice(shared.deck_ids[self.mode.game])
        try:
            ticket = await self.client.join_queue(self.mode, fee=shared.fee, deck_id=deck_id)
            pool.hold(self._id, ticket)
            return await ticket.match()
        except CardClashError as error:
            pool.release(self._id)
            if error.reason == "INSUFFICIENT_FUNDS":
                await self.sign_up()
                await self.wait_for_grant()
            elif error.reason not in ("CANCELLED", "NOT_CONNECTED"):
                raise
            return None

    async def _play(self, match: Match, pool: Pool) -> None:
        shared, table = self._shared, pool.seat(match)
        async for turn in match.turns():
            if shared.think_s[1]:
                await asyncio.sleep(random.uniform(*shared.think_s))
            await self._move(turn, table)
        try:
            result = await match.result(verify=shared.verify)
        except FairnessError as error:
            shared.tally.add_error(error)
            result = error.result
        if shared.record:
            ending, head = match.state.ending, match.state.proof.log_head
            shared.record.endings.append(SeenEnding(match.id, match.seat, self._id, ending, head))
        settlement = await match.settlement()
        if shared.record:
            shared.record.settlements[match.id, self._id] = settlement
        if settlement.coins != result.coins:
            wrong = f"match {match.id} promised {result.coins} coins and paid {settlement.coins}"
            shared.tally.add_error(CardClashError("WRONG_PAYOUT", wrong))
        self._count(match, result, pool, table)

    async def _move(self, turn: Turn, table: Table) -> None:
        match, number = turn.match, turn.number
        table.sent[number] = table.sent.get(number, (0, 0))[0] + 1, time.monotonic()
        move, acknowledged = await self._game.move(turn)
        if acknowledged and self._shared.record:
            self._shared.record.moves.append(AcknowledgedMove(match.id, match.seat, number, move))
        if not await turn.revealed():
            return
        # A repeat of the move that ended the match is told only that the match is over.
        self._moves_made += acknowledged or (match.ended and number == len(match.reveal_times_s))
        moves_sent, last_sent_s = table.sent[number]
        latency_s = match.reveal_times_s[number - 1] - last_sent_s
        if moves_sent == self.mode.seats and latency_s >= 0:
            self._shared.tally.latencies_s.append(latency_s)

    def _count(self, match: Match, result: Result, pool: Pool, table: Table) -> None:
        tally = self._shared.tally
        tally.picks_lost_to_clock += self._game.lost_to_clock(match, self._moves_made)
        outcome = (match.totals, match.state.ending), match.state.proof.log_head
        if table.outcome not in (None, outcome):
            differ = f"the players of match {match.id} were told different endings"
            tally.add_error(CardClashError("ENDINGS_DIFFER", differ))
        table.outcome = outcome
        table.unfinished.discard(self._id)
        if not table.unfinished:
            del pool.tables[match.id]
            tally.endings[result.reason] += 1
            self._shared.match_ended.set()
