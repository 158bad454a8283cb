"""What players are shown of a tournament. Each message is built up, so the seed is in none."""

from typing import NamedTuple

from cardclash_engine.tournament import draw
from cardclash_engine.tournament.events import CalledOff, CallOffReason, DecidedBy, Finished
from cardclash_engine.tournament.pairings import due_ms
from cardclash_engine.tournament.state import Pairing, Tournament
from cardclash_log.enums import Twins
from cardclash_matchmaker.brackets.model import Listing, Pool, Stage, format_of
from cardclash_proto.v1 import tournaments_pb2 as api

_CALL_OFF_REASONS = Twins(CallOffReason, api.CallOffReason, "CALL_OFF_REASON_")
_DECISIONS = {
    None: api.TIE_DECISION_UNSPECIFIED,
    DecidedBy.BYE: api.TIE_DECISION_BYE,
    DecidedBy.PLAY: api.TIE_DECISION_PLAYED,
    DecidedBy.FORFEIT: api.TIE_DECISION_FORFEIT,
    DecidedBy.LOT: api.TIE_DECISION_LOT,
}


class Part(NamedTuple):
    """One player's."""

    stage: Stage
    state: api.EntryState.ValueType
    round: int = 0
    opponent_id: str = ""
    next_match_at_ms: int = 0
    match_id: str = ""
    place: int = 0
    prize: int = 0

    def as_message(self) -> api.TournamentEntry:
        entry = api.TournamentEntry(
            state=self.state,
            round=self.round,
            next_match_at_ms=self.next_match_at_ms,
            match_id=self.match_id,
            place=self.place,
            prize=self.prize,
        )
        if self.opponent_id:
            entry.opponent.id = self.opponent_id
        return entry


def parts(tournament: Tournament) -> dict[str, Part]:
    """Of every entrant."""
    if isinstance(tournament.ending, CalledOff):
        return dict.fromkeys(tournament.entries, Part(Stage.OVER, api.ENTRY_STATE_REFUNDED))
    if not tournament.pairings:
        return dict.fromkeys(tournament.entries, Part(Stage.ENTERED, api.ENTRY_STATE_ENTERED))
    furthest = {player: p for p in tournament.pairings for player in p.players if player}
    found = {player: _part(tournament, pairing, player) for player, pairing in furthest.items()}
    if isinstance(tournament.ending, Finished):
        for player, place, prize in tournament.ending.standings:
            has_won = player == tournament.pairings[-1].winner
            state = api.ENTRY_STATE_WON if has_won else api.ENTRY_STATE_OUT
            last = found[player]
            found[player] = Part(
                Stage.OVER, state, last.round, last.opponent_id, place=place, prize=prize
            )
    return found


def _part(tournament: Tournament, pairing: Pairing, player_id: str) -> Part:
    opponent_id = pairing.players[1 - pairing.players.index(player_id)] or ""
    part = Part(Stage.IN_PLAY, api.ENTRY_STATE_WAITING, pairing.round, opponent_id)
    if pairing.match_id:
        return part._replace(state=api.ENTRY_STATE_PLAYING, match_id=pairing.match_id)
    if pairing.decided_by or player_id in tournament.retired:
        place = 2 ** (tournament.pairings[-1].round - pairing.round) + 1
        return part._replace(stage=Stage.OUT, state=api.ENTRY_STATE_OUT, place=place)
    if pairing.is_ready:
        at_ms = due_ms(tournament, pairing)
        return part._replace(state=api.ENTRY_STATE_CALLED, next_match_at_ms=at_ms)
    return part


def summary(tournament: Tournament, started_at_ms: int, ended_at_ms: int) -> api.Tournament:
    """The fields that the record gives."""
    terms, ending = tournament.terms, tournament.ending
    out = api.Tournament(
        state=api.TOURNAMENT_STATE_RUNNING if tournament.pairings else api.TOURNAMENT_STATE_OPEN,
        terms=api.TournamentTerms(
            format=format_of(terms).as_message(),
            size=terms.size,
            split=terms.split,
            house_coins=terms.house_coins,
        ),
        starts_at_ms=started_at_ms or terms.starts_at_ms,
        ended_at_ms=ended_at_ms,
        entrants=len(tournament.entries),
        pool=tournament.pool,
        fingerprint=draw.commitment(tournament.seed),
        draw_seed=tournament.draw_seed,
        rounds=tournament.pairings[-1].round if tournament.pairings else 0,
    )
    if isinstance(ending, CalledOff):
        out.state = api.TOURNAMENT_STATE_CALLED_OFF
        out.call_off_reason = _CALL_OFF_REASONS.number[ending.reason]
    elif ending:
        out.state = api.TOURNAMENT_STATE_FINISHED
        if winner := tournament.pairings[-1].winner:
            out.winner.id = winner
    return out


def brief(listing: Listing, entry: api.TournamentEntry | None = None) -> api.Tournament:
    out = api.Tournament.FromString(listing.summary)
    out.id, out.revision, out.terms.name = listing.id, listing.revision, listing.name
    out.repeat_id = listing.repeat_id or ""
    out.settled = bool(out.ended_at_ms) and listing.pool in (Pool.NONE, Pool.CLOSED)
    if listing.host_id:
        out.host.id = listing.host_id
    if entry is not None:
        out.entry.CopyFrom(entry)
    return out


def bracket(tournament: Tournament, by_player: dict[str, Part]) -> api.GetTournamentResponse:
    out = api.GetTournamentResponse()
    for player_id, entry in tournament.entries.items():
        part = by_player[player_id]
        entrant = out.entrants.add(place=part.place, prize=part.prize)
        entrant.player.id = player_id
        entrant.entropy = entry.entropy if tournament.pairings else b""
    first_of_round: dict[int, int] = {}
    for pairing in tournament.pairings:
        is_due = pairing.is_ready and not tournament.ending
        out.ties.add(
            round=pairing.round,
            index=pairing.number - first_of_round.setdefault(pairing.round, pairing.number),
            player_ids=[player or "" for player in pairing.players],
            winner_id=pairing.winner,
            decision=_DECISIONS[pairing.decided_by],
            match_ids=[report.match_id for report in pairing.reports],
            live_match_id="" if tournament.ending else pairing.match_id,
            next_match_at_ms=due_ms(tournament, pairing) if is_due else 0,
        )
    return out
