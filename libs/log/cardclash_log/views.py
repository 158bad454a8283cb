"""A table as the public API shows it to one seat, or to a spectator."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cardclash_engine.randomness import fingerprint
from cardclash_engine.table.events import Kind, MatchEnded, MatchStarted
from cardclash_engine.table.state import Table, rebuild
from cardclash_engine.table.view import View, public_view, view
from cardclash_log.chain import head_of
from cardclash_log.codec import clocks_message, decode_all, parse, seat_endings
from cardclash_log.enums import END_REASONS, KINDS, PHASES
from cardclash_log.games import BY_NAME
from cardclash_log.stand_in import is_stand_in
from cardclash_proto.v1 import common_pb2, history_pb2, match_pb2

HOUSE_NAME = "The House"
PRACTICE_BOT_NAME = "Blib Bot"


class Logged(NamedTuple):
    """A table, and where its log stands."""

    table: Table
    head: bytes
    at_ms: int  # of the last event


def read_log(events: Sequence[bytes]) -> Logged:
    decoded = list(decode_all(events))
    return Logged(rebuild(decoded), head_of(events), decoded[-1][0])


def read_without_play(events: Sequence[bytes]) -> Logged:
    """The table as it began, and the log as it stands. That is enough to add an ending."""
    return Logged(rebuild(decode_all(events[:1])), head_of(events), parse(events[-1]).at_ms)


def write_match(logged: Logged, seat: int, out: match_pb2.Match, highlight: Any = None) -> None:
    """Everything that the seat may see, except people's names, which a log does not hold."""
    start = logged.table.start
    _write_header(start, out)
    out.seat = seat
    out.fingerprint = fingerprint(start.seed)
    out.clocks.CopyFrom(clocks_message(start.clocks))
    write_state(logged, seat, out.state, highlight)


def write_state(
    logged: Logged,
    seat: int,
    out: match_pb2.MatchState,
    highlight: Any = None,
    turns_known: int = 0,
) -> None:
    seen = view(logged.table, seat, turns_known)
    _write_seen(logged, seen, highlight, out)
    if seen.disclosure:
        out.proof.seed = seen.disclosure.seed
        out.proof.entropy.extend(seen.disclosure.entropy)
        out.proof.log_head = logged.head


def write_public_match(logged: Logged, out: match_pb2.Match) -> None:
    """With no fingerprint and no proof, since a spectator could never check them."""
    _write_header(logged.table.start, out)
    out.clocks.CopyFrom(clocks_message(logged.table.start.clocks))
    write_public_state(logged, out.state)


def write_public_state(logged: Logged, out: match_pb2.MatchState, turns_known: int = 0) -> None:
    _write_seen(logged, public_view(logged.table, turns_known), None, out)


def _write_seen(logged: Logged, seen: View, highlight: Any, out: match_pb2.MatchState) -> None:
    start = logged.table.start
    out.match_id = start.match_id
    out.phase = PHASES.number[seen.phase]
    out.turn = seen.turn
    add_seat = out.seats.add
    for connected, acted, left, forfeits_at_ms in seen.seats:
        shown = add_seat(acted=acted)
        if left or not connected:
            shown.left, shown.disconnected = left, not connected
            if forfeits_at_ms is not None:
                shown.forfeits_at_ms = start.started_at_ms + forfeits_at_ms
    if seen.game is not None:
        game = BY_NAME[start.game]
        game.write_view(seen, highlight, getattr(out, game.field))
    if seen.disclosure:
        _write_ending(seen.disclosure.ending, logged, out.ending)
    else:
        out.opens_at_ms = start.started_at_ms + seen.opens_at_ms
        out.closes_at_ms = start.started_at_ms + seen.closes_at_ms


def summary(logged: Logged) -> history_pb2.MatchSummary:
    table = logged.table
    assert table.ending, "only a finished match has a summary"
    out = history_pb2.MatchSummary(turns=len(table.past_moves))
    _write_header(table.start, out)
    _write_ending(table.ending, logged, out.ending)
    if table.state is not None:
        out.totals.extend(table.game.totals(table.state))
    return out


def write_ending_alone(
    ended: history_pb2.MatchSummary, head: bytes, seat: int, out: match_pb2.Match
) -> None:
    """For a finished match whose play cannot be shown. It runs no game's code."""
    write_public_ending_alone(ended, out)
    out.seat = seat
    out.state.proof.log_head = head


def write_public_ending_alone(ended: history_pb2.MatchSummary, out: match_pb2.Match) -> None:
    out.id, out.kind, out.started_at_ms = ended.id, ended.kind, ended.started_at_ms
    out.tournament_id = ended.tournament_id
    out.format.CopyFrom(ended.format)
    out.players.extend(ended.players)
    state = out.state
    state.match_id, state.phase = ended.id, match_pb2.PHASE_ENDED
    state.seats.extend(match_pb2.SeatState() for _ in ended.players)
    state.ending.CopyFrom(ended.ending)
    state.ending.play_missing = True


def bot_name(kind: Kind) -> str:
    return PRACTICE_BOT_NAME if kind is Kind.PRACTICE else HOUSE_NAME


def _write_header(start: MatchStarted, out: match_pb2.Match | history_pb2.MatchSummary) -> None:
    game = BY_NAME[start.game]
    out.id = start.match_id
    out.format.CopyFrom(
        common_pb2.Format(game=game.api_game, mode=game.mode_of(start.setup), fee=start.fee)
    )
    out.kind = KINDS.number[start.kind]
    out.started_at_ms = start.started_at_ms
    out.tournament_id = start.tournament_id
    for player_id, bot in start.occupants:
        out.players.add(id=player_id, bot=bot, name=bot_name(start.kind) if bot else "")


def _write_ending(ending: MatchEnded, logged: Logged, out: match_pb2.Ending) -> None:
    out.reason = END_REASONS.number[ending.reason]
    out.seats.extend(seat_endings(ending))
    out.ended_at_ms = logged.table.start.started_at_ms + logged.at_ms
    out.play_missing = is_stand_in(logged.table.start)
