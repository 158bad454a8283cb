"""The demo's players."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import NamedTuple

from cardclash import Client, FairnessError, Match, Mode, Result, Retry, Tls
from cardclash_demo import narration
from cardclash_demo.games import GAMES

NAMES = ("North", "East", "South", "West")

_RETRY = Retry(within_s=10)


class Finish(NamedTuple):
    result: Result
    balance: int


async def play_demo(
    addresses: Sequence[str],
    tls: Tls | None,
    mode: Mode,
    fee: int | None,
    say: Callable[[str], None],
) -> bool:
    """Returns whether every player's check of the match held."""
    names = NAMES[:: len(NAMES) // mode.seats]
    async with AsyncExitStack() as clients:
        players = [
            await clients.enter_async_context(Client(addresses, tls=tls, retry=_RETRY))
            for _ in names
        ]
        if fee is None:
            fee = (await players[0].account.server_config()).fees[0]
        await asyncio.gather(
            *(p.account.sign_in_as_guest(name) for p, name in zip(players, names, strict=True))
        )
        say(f"{narration.listed(names)} sign in as guests at {players[0].address}.")
        deck_ids = await GAMES[mode.game].deck_ids(players, say)
        say(f"They queue for {narration.title(mode)}, at {fee:,} coins a seat.")
        tickets = [
            await player.join_queue(mode, fee=fee, deck_id=deck_id)
            for player, deck_id in zip(players, deck_ids, strict=True)
        ]

        async def take_part(number: int) -> Finish:
            return await _play(await tickets[number].match())

        async def narrate() -> None:
            await narration.tell(await tickets[0].match(), say)

        finishes, _ = await asyncio.gather(
            asyncio.gather(*map(take_part, range(len(players)))), narrate()
        )
    say("")
    for name, (result, balance) in zip(names, finishes, strict=True):
        say(narration.payout(name, fee, result, balance))
    results = [finish.result for finish in finishes]
    for line in narration.fairness(results):
        say(line)
    return all(result.fairness and result.fairness.ok for result in results)


async def _play(match: Match) -> Finish:
    async for turn in match.turns():
        await GAMES[match.game].move(turn)
    try:
        result = await match.result()
    except FairnessError as error:
        result = error.result
    return Finish(result, (await match.settlement()).balance)
