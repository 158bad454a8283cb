"""A tournament in words, event by event."""

from collections.abc import Iterator

from cardclash_engine.tournament import events as ev
from cardclash_engine.tournament.draw import commitment
from cardclash_engine.tournament.state import Tournament
from cardclash_log.review.times import iso
from cardclash_log.tournament.verify import Record

_HOW = {
    ev.DecidedBy.BYE: "with no opponent",
    ev.DecidedBy.PLAY: "by play",
    ev.DecidedBy.FORFEIT: "by forfeit",
    ev.DecidedBy.LOT: "by lot",
}
_WHY = {
    ev.CallOffReason.TOO_FEW: "with too few entrants",
    ev.CallOffReason.OPERATOR: "by an operator",
    ev.CallOffReason.HOST: "by its host",
    ev.CallOffReason.SERVER: "by the server",
}


def lines(record: Record) -> Iterator[str]:
    for seq, (at_ms, event) in enumerate(record.log):
        first, *more = _tell(record.tournament, event)
        yield f"{seq:5}  {iso(at_ms)}  {first}"
        yield from (" " * 9 + line for line in more)


def _tell(tournament: Tournament, event: ev.Event) -> list[str]:
    def seats(pairing: int, which: tuple[int, ...] = (0, 1), between: str = " and ") -> str:
        return between.join(tournament.pairings[pairing].players[n] or "nobody" for n in which)

    def at(pairing: int) -> str:
        return f"Round {tournament.pairings[pairing].round}, pairing {pairing}"

    match event:
        case ev.Created(terms, seed):
            return [
                f"Made for {terms.size} players, at a fee of {terms.fee:,}",
                f"the house adds {terms.house_coins:,}",
                f"the split is {', '.join(map(str, terms.split))}",
                f"the fingerprint is {commitment(seed).hex()}",
            ]
        case ev.Entered(entry):
            return [f"{entry.player_id} enters"]
        case ev.Withdrew(player_id):
            return [f"{player_id} withdraws"]
        case ev.Drawn(draw_seed, slots):
            drawn = (f"pairing {n}: {seats(n, between=' v ')}" for n in range(len(slots) // 2))
            return [f"The draw, from the draw seed {draw_seed.hex()}", *drawn]
        case ev.MatchCalled(pairing, match_id):
            return [f"{at(pairing)}: match {match_id} is called"]
        case ev.MatchReported(pairing, _, reason, losers):
            ended = f"ends as {reason}" if reason else "never began"
            lost = f", against {seats(pairing, losers)}" if losers else ""
            return [f"{at(pairing)}: the match {ended}{lost}"]
        case ev.CallMissed(pairing, which):
            return [f"{at(pairing)}: {seats(pairing, which)} missed the call"]
        case ev.Retired(player_id):
            return [f"{player_id} plays no more"]
        case ev.PairingDecided(pairing, winner, by):
            return [f"{at(pairing)} goes to {winner or 'nobody'}, {_HOW[by]}"]
        case ev.Finished(standings):
            won = (
                f"place {place}: {who} wins {prize:,}" for who, place, prize in standings if prize
            )
            return [f"Finished, with a pool of {tournament.pool:,}", *won]
        case ev.CalledOff(why):
            return [f"Called off {_WHY[why]}, and every entry goes back"]
