"""Holds an ended tournament's record against what one entrant saw and sent."""

from cardclash._internal.caller import Caller
from cardclash._internal.followed_tournament import FollowedTournament
from cardclash_engine.tournament.events import Finished
from cardclash_log.rerun import WrongEventError
from cardclash_log.tournament.verify import verify_record
from cardclash_proto.v1.tournaments_pb2 import GetTournamentLogRequest, TournamentLog
from cardclash_proto.v1.tournaments_pb2_grpc import TournamentServiceStub as Stub


async def fetch_log(caller: Caller, tournament_id: str) -> TournamentLog:
    request = GetTournamentLogRequest(tournament_id=tournament_id)
    return (await caller.call(Stub, lambda s: s.GetTournamentLog, request)).log


def problem_with(log: TournamentLog, seen: FollowedTournament, player_id: str) -> str | None:
    info = seen.info
    try:
        record = verify_record(info.id, log.events, log.head, seen.fingerprint).tournament
    except WrongEventError as error:
        return f"the tournament's record is wrong at {error}"
    entry = record.entries.get(player_id)
    if entry is None:
        return "the tournament's record does not have this player's entry"
    if seen.entropy and entry.entropy != seen.entropy:
        return "the draw was made without this client's entropy"
    if isinstance(record.ending, Finished):
        shown = (player_id, info.entry.place, info.entry.prize)
        if shown not in record.ending.standings or info.pool != record.pool:
            return "the place, the prize or the pool that was shown is not the record's"
    elif info.entry.prize or not info.call_off_reason:
        return "the record calls the tournament off, but it was shown as finished"
    return None
