"""Engine events to the bytes that a log stores, and back."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError

from cardclash_engine.game import Result
from cardclash_engine.table import events as ev
from cardclash_log.enums import END_REASONS, KINDS, MADE_BY, OUTAGE_CAUSES, OUTCOMES
from cardclash_log.games import BY_FIELD
from cardclash_log.games.messages import Codec, GameMessages
from cardclash_proto.log.v1 import log_pb2
from cardclash_proto.v1 import common_pb2, match_pb2


class UnreadableEventError(ValueError):
    """The bytes are not an event that this version knows."""


def encode(game: GameMessages, event: ev.Event, at_ms: int) -> bytes:
    out = log_pb2.Event(at_ms=at_ms)
    match event:
        case ev.Moved():
            moved = out.moved
            moved.seat, moved.turn = event.seat, event.turn
            moved.made_by = MADE_BY.number[event.made_by]
            write_part(game, game.move, event.move, moved.move)
        case ev.Revealed():
            out.revealed.turn = event.turn
            write_part(game, game.reveal, event.reveal, out.revealed)
        case ev.MatchStarted():
            _write_start(game, event, out.match_started)
        case ev.SeatReadied():
            out.seat_readied.seat, out.seat_readied.entropy = event.seat, event.entropy
        case ev.Dealt():
            write_part(game, game.deal, event.deal, out.dealt)
        case ev.MoveRefusedLate():
            out.move_refused_late.seat, out.move_refused_late.turn = event.seat, event.turn
            write_part(game, game.move, event.move, out.move_refused_late.move)
        case ev.SeatConnected():
            out.seat_connected.seat = event.seat
        case ev.SeatDisconnected():
            out.seat_disconnected.seat, out.seat_disconnected.cut_off = event.seat, event.cut_off
        case ev.SeatLeft():
            out.seat_left.seat = event.seat
        case ev.ClockStopped():
            out.clock_stopped.cause = OUTAGE_CAUSES.number[event.cause]
            out.clock_stopped.since_ms = event.since_ms
        case ev.ClockResumed():
            out.clock_resumed.SetInParent()
        case ev.MatchEnded():
            out.match_ended.reason = END_REASONS.number[event.reason]
            out.match_ended.result = event.result or ""
            out.match_ended.seats.extend(seat_endings(event))
            out.match_ended.payouts.extend(payouts(event))
    return out.SerializeToString()


def write_part(game: GameMessages, codec: Codec, value: Any, holder: Any) -> None:
    """Write `value` into this game's member of `holder`'s `oneof game`."""
    member = getattr(holder, game.field)
    member.SetInParent()
    codec.write(value, member)


def clocks_message(clocks: ev.Clocks) -> common_pb2.Clocks:
    return common_pb2.Clocks(
        ready_ms=clocks.ready_ms,
        turn_ms=clocks.turn_ms,
        reveal_pause_ms=clocks.reveal_pause_ms,
        grace_ms=clocks.grace_ms,
    )


def seat_endings(ending: ev.MatchEnded) -> list[match_pb2.SeatEnding]:
    return [
        match_pb2.SeatEnding(outcome=OUTCOMES.number[outcome], forfeited=lost, coins=coins, xp=xp)
        for outcome, lost, coins, xp in ending.seats
    ]


def payouts(ending: ev.MatchEnded) -> list[log_pb2.Payout]:
    return [log_pb2.Payout(account=account, coins=coins) for account, coins in ending.payouts]


def _write_start(game: GameMessages, start: ev.MatchStarted, out: log_pb2.MatchStarted) -> None:
    out.match_id = start.match_id
    out.rules_version = start.rules_version
    write_part(game, game.setup, start.setup, out.setup)
    out.kind = KINDS.number[start.kind]
    for player_id, bot in start.occupants:
        out.occupants.add(player_id=player_id, bot=bot)
    out.fee = start.fee
    out.earns_xp = start.earns_xp
    out.seed = start.seed
    out.clocks.CopyFrom(clocks_message(start.clocks))
    out.bot_pause_ms = start.clocks.bot_pause_ms
    out.started_at_ms = start.started_at_ms
    if start.tournament_id:
        out.tournament_id = start.tournament_id


def decode_all(events: Iterable[bytes]) -> Iterator[tuple[int, ev.Event]]:
    return map(decode, events)


def decode(stored: bytes) -> tuple[int, ev.Event]:
    """The event's time, in milliseconds since its match started, and the event."""
    message = parse(stored)
    return message.at_ms, read_event(message)


def parse(stored: bytes) -> log_pb2.Event:
    try:
        return log_pb2.Event.FromString(stored)
    except DecodeError as error:
        raise UnreadableEventError("its bytes are not an event") from error


def read_event(message: log_pb2.Event) -> ev.Event:
    try:
        return _read(message)
    except (KeyError, ValueError, IndexError) as error:
        raise UnreadableEventError(f"not a known event: {error!r}") from error


def _read(message: log_pb2.Event) -> ev.Event:
    match message.WhichOneof("kind"):
        case "moved":
            moved = message.moved
            made_by = MADE_BY.member[moved.made_by]
            return ev.Moved(moved.seat, moved.turn, _read_move(moved.move), made_by)
        case "revealed":
            game, member = game_part(message.revealed)
            return ev.Revealed(message.revealed.turn, game.reveal.read(member))
        case "match_started":
            return _read_start(message.match_started)
        case "seat_readied":
            return ev.SeatReadied(message.seat_readied.seat, message.seat_readied.entropy)
        case "dealt":
            game, member = game_part(message.dealt)
            return ev.Dealt(game.deal.read(member))
        case "move_refused_late":
            late = message.move_refused_late
            return ev.MoveRefusedLate(late.seat, late.turn, _read_move(late.move))
        case "seat_connected":
            return ev.SeatConnected(message.seat_connected.seat)
        case "seat_disconnected":
            gone = message.seat_disconnected
            return ev.SeatDisconnected(gone.seat, gone.cut_off)
        case "seat_left":
            return ev.SeatLeft(message.seat_left.seat)
        case "clock_stopped":
            stopped = message.clock_stopped
            return ev.ClockStopped(OUTAGE_CAUSES.member[stopped.cause], stopped.since_ms)
        case "clock_resumed":
            return ev.ClockResumed()
        case "match_ended":
            return _read_ending(message.match_ended)
    raise ValueError("it has no known kind")


def game_part(holder: Any) -> tuple[GameMessages, Any]:
    """The game that `holder`'s `oneof game` names, and that member."""
    field = holder.WhichOneof("game")
    return BY_FIELD[field], getattr(holder, field)


def _read_move(message: log_pb2.Move) -> Any:
    game, member = game_part(message)
    return game.move.read(member)


def _read_start(message: log_pb2.MatchStarted) -> ev.MatchStarted:
    game, setup = game_part(message.setup)
    clocks = message.clocks
    return ev.MatchStarted(
        match_id=message.match_id,
        game=game.name,
        rules_version=message.rules_version,
        setup=game.setup.read(setup),
        kind=KINDS.member[message.kind],
        occupants=tuple(ev.Occupant(who.player_id, who.bot) for who in message.occupants),
        fee=message.fee,
        earns_xp=message.earns_xp,
        seed=message.seed,
        clocks=ev.Clocks(
            clocks.ready_ms,
            clocks.turn_ms,
            clocks.reveal_pause_ms,
            clocks.grace_ms,
            message.bot_pause_ms,
        ),
        started_at_ms=message.started_at_ms,
        tournament_id=message.tournament_id,
    )


def _read_ending(message: log_pb2.MatchEnded) -> ev.MatchEnded:
    return ev.MatchEnded(
        END_REASONS.member[message.reason],
        Result(message.result) if message.result else None,
        tuple(
            ev.SeatEnding(OUTCOMES.member[seat.outcome], seat.forfeited, seat.coins, seat.xp)
            for seat in message.seats
        ),
        tuple(ev.Payout(payout.account, payout.coins) for payout in message.payouts),
    )
