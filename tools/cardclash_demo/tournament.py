"""The demo's tournament: its players, and its narrator."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from cardclash import CardClashError, Client, Entry, Mode, Placing, Tls
from cardclash_demo import narration
from cardclash_demo.games import GAMES
from cardclash_log.tournament.bracket import round_name, tie_in_words
from cardclash_proto.v1 import tournaments_pb2 as api

Say: TypeAlias = Callable[[str], None]

_SPLIT = (50, 30, 20)
_LOOK_EVERY_S = 0.5


async def play_tournament(
    addresses: Sequence[str], tls: Tls | None, mode: Mode, size: int, fee: int | None, say: Say
) -> bool:
    """Returns whether it was played to the end, and every check held."""
    async with AsyncExitStack() as clients:
        players = [
            await clients.enter_async_context(Client(addresses, tls=tls)) for _ in range(size)
        ]
        for number, player in enumerate(players, start=1):
            await player.account.sign_in_as_guest(f"Player {number}")
        say(f"{size} players sign in as guests at {players[0].address}.")
        deck_ids = await GAMES[mode.game].deck_ids(players, say)
        before = [await player.wallet.balance() for player in players]
        fee = fee or await _lowest_fee(players, before, say)
        entries = await _enter(players, deck_ids, mode, fee, say)
        placings, bracket = await asyncio.gather(
            asyncio.gather(*(entry.play(GAMES[mode.game].move) for entry in entries)),
            _narrate(players[0], entries[0], say),
        )
        after = [await player.wallet.balance() for player in players]
    if bracket.tournament.state == api.TOURNAMENT_STATE_CALLED_OFF:
        say("The tournament was called off, and every entry refunded.")
        return False
    finishes = [
        _Finish(placing, player.player.name, now - then + fee, now)
        for placing, player, then, now in zip(placings, players, before, after, strict=True)
    ]
    return _tell_prizes(finishes, bracket.tournament.pool, say)


async def _lowest_fee(players: Sequence[Client], balances: Sequence[int], say: Say) -> int:
    """A server gives only so many welcome grants to one address in a day."""
    fee = (await players[0].account.server_config()).fees[0]
    if short := sum(balance < fee for balance in balances):
        say(f"{short} of them cannot pay {fee:,} coins, so they all play for none.")
        return 0
    return fee


async def _enter(
    players: Sequence[Client], deck_ids: Sequence[str], mode: Mode, fee: int, say: Say
) -> list[Entry]:
    host = players[0]
    made = await host.tournaments.host("Demo cup", mode, fee=fee, size=len(players), split=_SPLIT)
    say(f"{host.player.name} hosts tournament {made.id}:")
    say(f"{narration.title(mode)}, at {fee:,} coins an entry.")
    say(f"The draw's fingerprint is {made.fingerprint.hex()}.")
    try:
        return [
            await player.tournaments.enter(made.id, deck_id=deck_id)
            for player, deck_id in zip(players, deck_ids, strict=True)
        ]
    except CardClashError:
        with suppress(CardClashError):
            await host.tournaments.cancel(made.id)
        raise


async def _narrate(viewer: Client, entry: Entry, say: Say) -> api.GetTournamentResponse:
    """Returns the final bracket."""
    told = revision = 0
    while True:
        await entry.wait_for(partial(_is_newer, entry, revision))
        seen = await viewer.tournaments.get(entry.tournament_id)
        names = {entrant.player.id: entrant.player.name for entrant in seen.entrants}
        if seen.ties and not told:
            for line in _draw(seen, names):
                say(line)
            told = 1
        # Ties end in any order, and are told in the bracket's.
        for tie in takewhile(lambda tie: tie.decision, seen.ties[told - 1 :]):
            if not tie.index:
                say("")
                say(round_name(tie.round, seen.tournament.rounds))
            if tie.decision != api.TIE_DECISION_BYE:
                say(f"  {tie_in_words(tie, names)}.")
            told += 1
        if seen.tournament.ended_at_ms:
            return seen
        revision = seen.tournament.revision
        await asyncio.sleep(_LOOK_EVERY_S)


def _is_newer(entry: Entry, revision: int) -> bool:
    return entry.info.revision > revision


def _draw(seen: api.GetTournamentResponse, names: Mapping[str, str]) -> Iterator[str]:
    yield from (f"All have entered, and the pool holds {seen.tournament.pool:,} coins.", "")
    yield "The draw"
    for tie in takewhile(lambda tie: tie.round == 1, seen.ties):
        is_bye = tie.decision == api.TIE_DECISION_BYE
        drawn = tie if is_bye else api.Tie(player_ids=tie.player_ids)
        yield f"  {tie_in_words(drawn, names)}."


class _Finish(NamedTuple):
    placing: Placing
    name: str
    paid: int  # by its balance
    balance: int


def _tell_prizes(finishes: Sequence[_Finish], pool: int, say: Say) -> bool:
    ranked = sorted(finishes, key=lambda one: one.placing.place)
    won = [one for one in ranked if one.placing.prize] or ranked[:1]
    say("")
    for placing, name, _, balance in won:
        say(f"Place {placing.place:<3} {name:<11}{placing.prize:>9,} coins  balance {balance:,}")
    prizes = [one.placing.prize for one in won]
    total = " + ".join(f"{prize:,}" for prize in prizes)
    if sum(prizes) != pool or any(one.paid != one.placing.prize for one in finishes):
        say(f"Check FAILED: the prizes, {total}, are not the pool of {pool:,} or were not paid.")
        return False
    say(f"The prizes sum to the pool: {total} = {pool:,} coins. Every balance agrees.")
    say("Fairness check passed: every player has checked its matches, the draw and the prizes.")
    return True
