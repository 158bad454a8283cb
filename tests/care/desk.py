"""Members of staff, and matches between friends."""

from itertools import count

from tests.support.operator import operator_of
from tests.support.players import deal, form, play_turn

FEE, PASSWORD = 100, "a password"

_numbers = count()


async def member(crowd, role=None, gateway=1):
    player = crowd.device(gateway=gateway)
    player.username = f"member{next(_numbers)}x"
    player.session = (await player.Register(username=player.username, password=PASSWORD)).session
    if role:
        await operator_of(crowd).SetRole(player_id=player.id, role=f"ROLE_{role}")
    else:
        await player.watch()
    return player


async def host(player, fee=FEE):
    return (await player.CreateLobby(format=form(fee))).lobby


async def start(ana, bo):
    await bo.JoinLobby(code=(await host(ana)).code, fee=FEE)
    await deal(ana, bo)


async def concede(loser, winner):
    await play_turn(loser, winner)
    await loser.Leave(match_id=loser.match_id)
    for player in (loser, winner):
        await player.feed.ending()
        await player.feed.settlement()
    return loser.match_id


async def lost_match(loser, winner):
    await start(loser, winner)
    return await concede(loser, winner)
