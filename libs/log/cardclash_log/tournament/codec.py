"""A tournament's events to the bytes that its record stores, and back."""

from collections.abc import Iterable, Iterator

from google.protobuf.message import DecodeError

from cardclash_engine.tournament import events as ev
from cardclash_log.codec import UnreadableEventError
from cardclash_log.enums import END_REASONS, Twins
from cardclash_proto.log.v1 import tournament_pb2 as pb
from cardclash_proto.v1 import tournaments_pb2

DECIDED_BY = Twins(ev.DecidedBy, pb.DecidedBy, "DECIDED_BY_")
CALL_OFF_REASONS = Twins(ev.CallOffReason, tournaments_pb2.CallOffReason, "CALL_OFF_REASON_")


def encode(event: ev.Event, at_ms: int) -> bytes:
    """The bytes to store. `chain.link` gives the hash that follows from them."""
    out = pb.TournamentEvent(at_ms=at_ms)
    match event:
        case ev.Created(terms, seed):
            out.created.CopyFrom(pb.TournamentCreated(seed=seed, **terms._asdict()))
        case ev.Entered(entry):
            out.entered.CopyFrom(pb.TournamentEntered(**entry._asdict()))
        case ev.Withdrew(player_id, entry_id):
            out.withdrew.player_id, out.withdrew.entry_id = player_id, entry_id
        case ev.Drawn(draw_seed, slots):
            out.drawn.draw_seed = draw_seed
            out.drawn.slots.extend(slots)
        case ev.MatchCalled(pairing, match_id):
            out.match_called.pairing, out.match_called.match_id = pairing, match_id
        case ev.MatchReported(pairing, match_id, reason, losers, head):
            reported = out.match_reported
            reported.pairing, reported.match_id, reported.head = pairing, match_id, head
            reported.losers.extend(losers)
            if reason:
                reported.reason = END_REASONS.number[reason]
        case ev.CallMissed(pairing, seats):
            out.call_missed.pairing = pairing
            out.call_missed.seats.extend(seats)
        case ev.Retired(player_id):
            out.retired.player_id = player_id
        case ev.PairingDecided(pairing, winner, by):
            decided = out.pairing_decided
            decided.pairing, decided.winner_id, decided.by = pairing, winner, DECIDED_BY.number[by]
        case ev.Finished(standings):
            out.finished.SetInParent()
            for standing in standings:
                out.finished.standings.add(**standing._asdict())
        case ev.CalledOff(why):
            out.called_off.reason = CALL_OFF_REASONS.number[why]
    return out.SerializeToString()


def decode_all(events: Iterable[bytes]) -> Iterator[tuple[int, ev.Event]]:
    return map(decode, events)


def decode(stored: bytes) -> tuple[int, ev.Event]:
    """The event's Unix time in milliseconds, and the event."""
    message = parse(stored)
    try:
        return message.at_ms, _read(message)
    except (KeyError, ValueError) as error:
        raise UnreadableEventError(f"not a known event: {error!r}") from error


def parse(stored: bytes) -> pb.TournamentEvent:
    try:
        return pb.TournamentEvent.FromString(stored)
    except DecodeError as error:
        raise UnreadableEventError("its bytes are not an event") from error


def _read(message: pb.TournamentEvent) -> ev.Event:
    match message.WhichOneof("kind"):
        case "created":
            terms = ev.Terms._make(getattr(message.created, name) for name in ev.Terms._fields)
            return ev.Created(terms._replace(split=tuple(terms.split)), message.created.seed)
        case "entered":
            entered = message.entered
            return ev.Entered(ev.Entry(entered.player_id, entered.entry_id, entered.entropy))
        case "withdrew":
            return ev.Withdrew(message.withdrew.player_id, message.withdrew.entry_id)
        case "drawn":
            return ev.Drawn(message.drawn.draw_seed, tuple(message.drawn.slots))
        case "match_called":
            return ev.MatchCalled(message.match_called.pairing, message.match_called.match_id)
        case "match_reported":
            told = message.match_reported
            reason = END_REASONS.member[told.reason] if told.reason else None
            return ev.MatchReported(
                told.pairing, told.match_id, reason, tuple(told.losers), told.head
            )
        case "call_missed":
            return ev.CallMissed(message.call_missed.pairing, tuple(message.call_missed.seats))
        case "retired":
            return ev.Retired(message.retired.player_id)
        case "pairing_decided":
            decided = message.pairing_decided
            by = DECIDED_BY.member[decided.by]
            return ev.PairingDecided(decided.pairing, decided.winner_id, by)
        case "finished":
            standings = message.finished.standings
            return ev.Finished(tuple(ev.Standing(s.player_id, s.place, s.prize) for s in standings))
        case "called_off":
            return ev.CalledOff(CALL_OFF_REASONS.member[message.called_off.reason])
    raise ValueError("it has no known kind")
