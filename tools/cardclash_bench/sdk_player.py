"""A simulated player on the SDK, and so on gRPC."""

import asyncio
import random
import time
from collections.abc import Sequence

from cardclash import CardClashError, Client, FairnessError, Match, Mode, Retry, Seals, Tls, Turn
from cardclash_bench.load import Load
from cardclash_bench.player import Player, Shared
from cardclash_bench.pool import Pool, Table
from cardclash_bench.tally import AcknowledgedMove
from cardclash_proto.v1.account_pb2 import GetServerConfigResponse

_FIRST_CONTACT_S = 3


class SdkPlayer(Player):
    def __init__(
        self, addresses: Sequence[str], tls: Tls | None, load: Load, mode: Mode, shared: Shared
    ) -> None:
        super().__init__(mode, shared)
        retry = Retry(within_s=load.patience_s, on_retry=shared.tally.add_retry)
        # Waiting for each receipt would slow the load down.
        seals = Seals(wait_s=0)
        self.client = Client(addresses, tls=tls, retry=retry, unary=load.unary, seals=seals)
        self._addresses = addresses
        self._tls = tls
        self._match: Match | None = None
        self._moves_made = 0

    async def server_config(self) -> GetServerConfigResponse:
        retry = Retry(within_s=_FIRST_CONTACT_S)
        async with Client(self._addresses, tls=self._tls, retry=retry) as impatient:
            return await impatient.account.server_config()

    async def close(self) -> None:
        await self.client.close()

    async def _sign_in(self) -> str:
        player_id = (await self.client.account.sign_in_as_guest()).player.id
        await self.client.connect()
        if self.mode.game not in self._shared.deck_ids:
            self._shared.deck_ids[self.mode.game] = await self._game.deck_ids(self.client)
        return player_id

    async def _balance(self) -> int:
        return await self.client.wallet.balance()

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
        shared, game = self._shared, self.mode.game
        try:
            deck_id = random.choice(shared.deck_ids[game])
            joined_at = time.time()
            ticket = await self.client.join_queue(self.mode, fee=shared.fee, deck_id=deck_id)
            pool.hold(self._id, ticket)
            match = await ticket.match()
            shared.tally.newest_join_at = max(shared.tally.newest_join_at, joined_at)
            return match
        except CardClashError as error:
            pool.release(self._id)
            if error.reason == "INSUFFICIENT_FUNDS":
                await self.sign_up()
                await self.wait_for_grant()
            elif error.reason not in ("CANCELLED", "NOT_CONNECTED"):
                raise
            return None

    async def _play(self, match: Match, pool: Pool) -> None:
        shared, table = self._shared, pool.seat(match.info)
        async for turn in match.turns():
            if shared.think_s[1]:
                await asyncio.sleep(random.uniform(*shared.think_s))
            await self._move(turn, table)
        try:
            await match.result(verify=shared.verify)
        except FairnessError as error:
            shared.tally.add_error(error)
        self._check_ending(match.info, match.state, await match.settlement())
        self._count(match.state, self._game.lost_to_clock(match, self._moves_made), pool, table)

    async def _move(self, turn: Turn, table: Table) -> None:
        match, number = turn.match, turn.number
        table.note_sent(number)
        move, acknowledged = await self._game.move(turn)
        if acknowledged and self._shared.record:
            self._shared.record.moves.append(AcknowledgedMove(match.id, match.seat, number, move))
        if not await turn.revealed():
            return
        # A repeat of the move that ended the match is told only that the match is over.
        self._moves_made += acknowledged or (match.ended and number == len(match.reveal_times_s))
        self._note_latency(table, number, match.reveal_times_s[number - 1])
