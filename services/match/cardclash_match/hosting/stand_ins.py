"""Ends a match from its pairing alone, with neither its log nor any of its game's code."""

from collections.abc import Iterable

from cardclash_engine.games import CURRENT
from cardclash_engine.table.events import Clocks
from cardclash_log import chain, codec, stand_in, views
from cardclash_log.enums import KINDS
from cardclash_log.games import BY_API_GAME
from cardclash_match.hosting.model import EndingRow, row_of
from cardclash_match.logs.model import STAND_IN_SEQ, LogRow
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from cardclash_proto.log.v1 import log_pb2
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_proto.v1.match_pb2 import END_REASON_SERVER_RESTARTED, OUTCOME_VOID, SeatEnding


def can_stand_in(pairing: Pairing) -> bool:
    """Not for a later version's game or kind of match."""
    return pairing.format.game in BY_API_GAME and pairing.kind in KINDS.member


def as_order(pairing: Pairing) -> bytes:
    """Without names, since an order to void a match would outlive an account's erasure."""
    nameless = Pairing()
    nameless.CopyFrom(pairing)
    for player in nameless.players:
        player.ClearField("name")
    return nameless.SerializeToString()


def stand_in_for(
    pairing: Pairing, damaged: Iterable[LogRow], clocks: Clocks, now_ms: int
) -> tuple[LogRow, EndingRow]:
    start = log_pb2.MatchStarted(
        match_id=pairing.match_id,
        rules_version=CURRENT[BY_API_GAME[pairing.format.game].name].rules_version,
        setup=pairing.setup,
        kind=pairing.kind,
        occupants=[log_pb2.Occupant(player_id=p.id, bot=p.bot) for p in pairing.players],
        fee=pairing.format.fee,
        earns_xp=pairing.earns_xp,
        seed=stand_in.seed_for(row.events for row in damaged),
        clocks=codec.clocks_message(clocks),
        started_at_ms=now_ms,
        tournament_id=pairing.tournament_id or None,
    )
    ending = log_pb2.MatchEnded(
        reason=END_REASON_SERVER_RESTARTED,
        seats=[SeatEnding(outcome=OUTCOME_VOID, coins=start.fee) for _ in pairing.players],
    )
    both = log_pb2.Event(match_started=start), log_pb2.Event(match_ended=ending)
    events = [event.SerializeToString() for event in both]
    head, body = chain.head_of(events), log_pb2.Append(events=events).SerializeToString()
    announced = MatchEnded(summary=_summary(pairing, ending, now_ms), head=head)
    return LogRow(pairing.match_id, STAND_IN_SEQ, head, body), row_of(announced)


def _summary(pairing: Pairing, ending: log_pb2.MatchEnded, now_ms: int) -> MatchSummary:
    out = MatchSummary(
        id=pairing.match_id, format=pairing.format, kind=pairing.kind, started_at_ms=now_ms
    )
    out.tournament_id = pairing.tournament_id
    bot_name = views.bot_name(KINDS.member[pairing.kind])
    for player in pairing.players:
        out.players.add(id=player.id, bot=player.bot, name=bot_name if player.bot else "")
    out.ending.reason, out.ending.ended_at_ms, out.ending.play_missing = ending.reason, now_ms, True
    out.ending.seats.extend(ending.seats)
    return out
