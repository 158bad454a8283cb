"""Players on a release's SDK. That release's Python runs this file, so it imports no test code.

    players.py COMMAND GATEWAY[,GATEWAY] [ARGUMENT]

Each command prints one JSON object as it ends.
"""

import asyncio
import json
import random
import sys
from contextlib import AsyncExitStack
from functools import partial

from google.protobuf.json_format import MessageToDict

from cardclash import CardClashError, Client, Game, Mode, Retry

FEE = 100
PASSWORD = "a long enough password"
PLAYING_ON = [Mode.REVEALED, Mode.BLIND, Mode.ONE_VS_ONE] * 2
THINK_S = 0.03

as_json = partial(MessageToDict, always_print_fields_with_no_presence=True)


async def settle_in(connect):
    """Accounts, friends, a deck and every kind of match. Answers with the ways to log in."""
    ana, bo, cy, guest = everyone = [await new_guest(connect) for _ in range(4)]
    for client, username in ((ana, "ana"), (bo, "bob"), (cy, "cyd")):
        await client.account.register(username, PASSWORD)
    await ana.friends.add(username="bob")
    await bo.friends.add(username="ana")
    await guest.friends.add(username="ana")
    await bo.wallet.set_loss_limit(5000)
    starter = await anext(ana.decks.list())
    own = await ana.decks.save("Mine", {entry.card_id: entry.copies for entry in starter.cards})

    await asyncio.gather(
        *(play_quick(client, Mode.REVEALED) for client in (ana, guest)),
        *(play_quick(client, Mode.BLIND) for client in (bo, cy)),
    )
    await asyncio.gather(*(play_quick(client, Mode.TWO_VS_TWO) for client in everyone))
    lobby = await ana.lobbies.create(Mode.ONE_VS_ONE, fee=FEE, deck_id=own.id)
    seat = await bo.lobbies.join(lobby.code, fee=FEE, deck_id=starter.id)
    matches = await lobby.match(), await seat.match(), await guest.practice(Mode.REVEALED)
    await asyncio.gather(*map(play, matches))
    await guest.friends.block(cy.player.id)
    by_password = dict.fromkeys(("ana", "bob", "cyd"))
    return by_password | {"guest": guest.account.session.refresh_token}


async def walk_away(connect):
    """Two guests play one clash, and leave their match live."""
    clients = [await new_guest(connect) for _ in range(2)]
    matches = await asyncio.gather(*(c.quick_match(Mode.REVEALED, fee=FEE) for c in clients))
    turns = [await anext(match.turns()) for match in matches]
    await asyncio.gather(*map(move, turns))
    await turns[0].revealed()
    log_ins = {f"absent {n}": c.account.session.refresh_token for n, c in enumerate(clients)}
    return {"match_id": matches[0].id, "log_ins": log_ins}


async def look(connect, log_ins):
    """All that these players can see of themselves, and their next log-ins."""
    seen, next_log_ins = {}, {}
    for name, refresh_token in json.loads(log_ins).items():
        client = await connect()
        try:
            if refresh_token:
                await client.account.resume(refresh_token)
            else:
                await client.account.log_in(name, PASSWORD)
        except CardClashError as error:
            seen[name], next_log_ins[name] = error.reason, refresh_token
            continue
        seen[name] = await possessions(client)
        next_log_ins[name] = refresh_token and client.account.session.refresh_token
    return {"seen": seen, "log_ins": next_log_ins}


async def come_back(connect):
    """Two of those who settled in play both games."""
    clients = [await connect() for _ in range(2)]
    for client, username in zip(clients, ("ana", "bob"), strict=True):
        await client.account.log_in(username, PASSWORD)

    async def xp():
        return sum([(await client.history.progress()).xp for client in clients])

    before, played = await xp(), []
    for mode in (Mode.REVEALED, Mode.ONE_VS_ONE):
        played += await asyncio.gather(*(play_quick(client, mode) for client in clients))
    return {"played": played, "xp_gained": await xp() - before}


async def play_on(connect, progress_file):
    """Play until standard input ends, with a line in the file for each seat that finishes."""
    told_to_stop = asyncio.create_task(asyncio.to_thread(sys.stdin.read))

    async def player(mode):
        client, played = await new_guest(connect), []
        granted = await client.wallet.balance()
        while not told_to_stop.done():
            played.append(await play_quick(client, mode, THINK_S))
            print(played[-1]["match_id"], file=progress, flush=True)
        return {"granted": granted, "played": played, **await possessions(client)}

    with open(progress_file, "a") as progress:
        return {"players": await asyncio.gather(*map(player, PLAYING_ON))}


async def new_guest(connect):
    client = await connect()
    await client.account.sign_in_as_guest()
    while not await client.wallet.balance():
        await asyncio.sleep(0.05)
    return client


async def play_quick(client, mode, think_s=0):
    deck_id = (await anext(client.decks.list())).id if mode.game is Game.CLASH_CARDZ else ""
    return await play(await client.quick_match(mode, fee=FEE, deck_id=deck_id), think_s)


async def play(match, think_s=0):
    async for turn in match.turns():
        await asyncio.sleep(think_s)
        await move(turn)
    result = await match.result()
    paid = (await match.settlement()).coins if match.fee else 0
    return {
        "match_id": match.id,
        "reason": result.reason.name,
        "outcome": result.outcome.name,
        "xp": match.state.ending.seats[match.seat].xp,
        "net": paid - match.fee,
    }


async def move(turn):
    if turn.match.game is Game.CARD_CLASH:
        await turn.lock_in(random.choice(list(turn.hand)))
    else:
        await turn.flip()


async def possessions(client):
    async def listed(items):
        return [as_json(item) async for item in items]

    history = await listed(client.history.matches())
    return {
        "profile": as_json(await client.account.profile()),
        "wallet": as_json(await client.wallet.overview()),
        "statement": await listed(client.wallet.statement()),
        "friends": await listed(client.friends.list()),
        "decks": await listed(client.decks.list()),
        "history": history,
        "progress": as_json(await client.history.progress()),
        "leaderboard": await listed(client.history.leaderboard()),
        "matches": [as_json(await client.history.match(m["id"])) for m in history[:5]],
        "logs": [as_json(await client.history.match_log(m["id"])) for m in history[:5]],
    }


async def main(command, addresses, *arguments):
    async with AsyncExitStack() as clients:

        def connect():
            client = Client(addresses.split(","), retry=Retry(within_s=60))
            return clients.enter_async_context(client)

        commands = {f.__name__: f for f in (settle_in, walk_away, look, come_back, play_on)}
        print(json.dumps(await commands[command](connect, *arguments)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
