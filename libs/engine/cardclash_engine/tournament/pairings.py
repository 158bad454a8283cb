"""When a pairing is played, when it is played again, and who goes on."""

from cardclash_engine.table.events import EndReason
from cardclash_engine.tournament import draw
from cardclash_engine.tournament.events import NOBODY, DecidedBy, PairingDecided
from cardclash_engine.tournament.state import Pairing, Tournament

MAX_DRAWN_MATCHES = 3
# Two players who are missing at once may share a fault that nobody noticed.
MAX_MATCHES_WITH_NOBODY = 2
# A void match is our fault. With the growing pause, an outage must last an hour to draw a lot.
MAX_VOID_MATCHES = 20
FIRST_VOID_PAUSE_MS = 2_000
MAX_VOID_PAUSE_MS = 360_000


def ready_pairings(tournament: Tournament) -> list[Pairing]:
    return [] if tournament.ending else [p for p in tournament.pairings if p.is_ready]


def due_ms(tournament: Tournament, pairing: Pairing) -> int:
    """When a ready pairing's next match should start."""
    voids = void_matches(pairing)
    pause_ms = min(FIRST_VOID_PAUSE_MS << (voids - 1), MAX_VOID_PAUSE_MS) if voids else 0
    return pairing.since_ms + tournament.terms.countdown_ms + pause_ms


def void_matches(pairing: Pairing) -> int:
    return sum(not r.losers and r.reason is not EndReason.DRAWN for r in pairing.reports)


def verdict(tournament: Tournament, pairing: Pairing) -> PairingDecided | None:
    """How a ready pairing is decided, or None if it needs a match."""
    number, players, reports = (
        pairing.number,
        [p or NOBODY for p in pairing.players],
        pairing.reports,
    )
    if reports and len(reports[-1].losers) == 1:
        by = DecidedBy.PLAY if reports[-1].reason is EndReason.WON else DecidedBy.FORFEIT
        return PairingDecided(number, players[1 - reports[-1].losers[0]], by)
    if sum(len(report.losers) == 2 for report in reports) >= MAX_MATCHES_WITH_NOBODY:
        return PairingDecided(number, NOBODY, DecidedBy.FORFEIT)
    there = [player for player in players if player]
    able = [
        player
        for seat, player in enumerate(players)
        if player and player not in tournament.retired and seat not in pairing.missed
    ]
    if len(able) < 2:
        by = DecidedBy.BYE if able == there else DecidedBy.FORFEIT
        return PairingDecided(number, able[0] if able else NOBODY, by)
    drawn = sum(report.reason is EndReason.DRAWN for report in reports)
    if drawn >= MAX_DRAWN_MATCHES or void_matches(pairing) >= MAX_VOID_MATCHES:
        seat = draw.lot(tournament.seed, list(tournament.entries.values()), number)
        return PairingDecided(number, players[seat], DecidedBy.LOT)
    return None


def ties(tournament: Tournament) -> list[list[str]]:
    """Once the final is decided: the players who came equally far, best first."""
    final = tournament.pairings[-1]
    by_round: list[list[str]] = [[] for _ in range(final.round)]
    for pairing in tournament.pairings:
        by_round[pairing.round - 1] += (p for p in pairing.players if p and p != pairing.winner)
    champion = [final.winner] if final.winner else []
    return [tie for tie in (champion, *reversed(by_round)) if tie]
