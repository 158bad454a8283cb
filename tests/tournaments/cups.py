"""Tournaments on a stack, over plain gRPC."""

import asyncio

from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_runtime.ids import now_ms
from tests.support.operator import operator_of
from tests.support.players import eventually, form

FEE, HOUR_MS = 100, 3_600_000


def terms(size=4, fee=FEE, mode="revealed", name="Cup", **more):
    return api.TournamentTerms(name=name, format=form(fee, mode), size=size, **more)


async def schedule(crowd, every_s=0, **asked):
    answer = await operator_of(crowd).ScheduleTournament(
        terms=terms(**asked), starts_at_ms=now_ms() + HOUR_MS, every_s=every_s
    )
    return answer.tournament


async def host(player, **asked):
    return (await player.HostTournament(terms=terms(**asked))).tournament


async def enter(cup, *players, **asked):
    """Again after UNAVAILABLE, as the API says."""
    for player in players:
        await eventually(lambda p=player: _try_to_enter(cup, p, asked))


async def _try_to_enter(cup, player, asked):
    try:
        return await player.EnterTournament(tournament_id=cup.id, **asked)
    except Exception as error:
        if getattr(error, "reason", "") != "UNAVAILABLE":
            raise


async def bracket(player, cup, where=lambda _: True):
    async def look():
        seen = await player.GetTournament(tournament_id=cup.id)
        return where(seen) and seen

    return await eventually(look)


async def settled(player, cup):
    return await bracket(player, cup, lambda seen: seen.tournament.settled)


async def told(player, cup, state):
    """The first update on the player's stream with its entry in that state."""
    return await player.feed.next("tournament", lambda t: (t.id, t.entry.state) == (cup.id, state))


async def has_coins(player, coins):
    async def look():
        return await player.balance() == coins

    await eventually(look)


async def live_match(players, cup):
    """The two players of some match that is being played, in seat order."""
    seen = await bracket(players[0], cup, lambda seen: any(t.live_match_id for t in seen.ties))
    tie = next(tie for tie in seen.ties if tie.live_match_id)
    two = [next(p for p in players if p.id == id) for id in tie.player_ids]
    await asyncio.gather(*(p.feed.until(lambda p=p: p.match_id == tie.live_match_id) for p in two))
    return two


async def reported(player, cup, match_id):
    return await bracket(player, cup, lambda s: any(match_id in t.match_ids for t in s.ties))


async def concede_to_the_end(players, cup):
    """Seat 1 leaves every match. Returns the bracket once the prizes are paid."""
    while not (await bracket(players[0], cup)).tournament.ended_at_ms:
        _, loser = await live_match(players, cup)
        await loser.Leave(match_id=(match_id := loser.match_id))
        await reported(loser, cup, match_id)
    return await settled(players[0], cup)
