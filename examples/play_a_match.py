"""Play one paid match of Card Clash: python play_a_match.py [HOST:PORT]"""

import asyncio
import random
import sys

import cardclash


async def main(address: str = "127.0.0.1:50051") -> None:
    async with cardclash.Client(address) as client:
        await client.account.sign_in_as_guest()
        print("Waiting for an opponent. The house steps in if nobody comes.")
        match = await client.quick_match(cardclash.Mode.REVEALED, fee=100)

        async for turn in match.turns():
            slot = random.choice(list(turn.hand))
            await turn.lock_in(slot, boost=turn.can_boost(slot))
            if await turn.revealed():
                print(turn.number, *match.clashes[-1].cards, match.totals)

        result = await match.result()  # also checks the shuffle
        settlement = await match.settlement()
        print(f"{result.outcome.name}: you have {settlement.balance} coins")


asyncio.run(main(*sys.argv[1:]))
