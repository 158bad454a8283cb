"""Judges commands. Every transition of a tournament is here."""

from enum import StrEnum
from typing import NamedTuple

from cardclash_engine.randomness import MAX_ENTROPY_BYTES
from cardclash_engine.tournament import draw, pairings, prizes
from cardclash_engine.tournament.commands import (
    CallMatch,
    CallOff,
    Command,
    Enter,
    MissCall,
    ReportMatch,
    Retire,
    Tick,
    Withdraw,
)
from cardclash_engine.tournament.events import (
    CalledOff,
    CallMissed,
    CallOffReason,
    Drawn,
    Entered,
    Entry,
    Event,
    Finished,
    MatchCalled,
    MatchReported,
    Retired,
    Withdrew,
)
from cardclash_engine.tournament.state import Tournament, evolve
from cardclash_engine.tournament.terms import MIN_PLAYERS

# So that a player cannot grow the record without end.
MAX_ENTRIES_EACH = 5
# Nor many players. The record is folded in memory, and sent as one message.
MAX_WITHDRAWALS = 2000

_SETS_OF_SEATS = ((), (0,), (1,), (0, 1))


class Refusal(StrEnum):
    ENDED = "the tournament has ended"
    STARTED = "the tournament has started"
    ALREADY_ENTERED = "this player has already entered"
    ENTRY_USED = "that entry has been used"
    TOO_MANY_ENTRIES = f"a player may enter one tournament at most {MAX_ENTRIES_EACH} times"
    TOO_MANY_WITHDRAWALS = f"a tournament takes no entries after {MAX_WITHDRAWALS:,} withdrawals"
    BAD_ENTRY = f"an entry has a player, an id and at most {MAX_ENTROPY_BYTES} bytes of entropy"
    NOT_READY = "that pairing is not waiting for a match"
    MATCH_USED = "each match needs an id of its own"
    NO_SUCH_SEATS = "a pairing's seats are 0 and 1"
    NEVER_BEGAN = "nobody loses a match that never began"


class Decision(NamedTuple):
    """The events that a command caused, and the tournament after them.

    A repeated command succeeds with no events, and so does a report of a match that no pairing
    waits for. A refused one has none either.
    """

    tournament: Tournament
    events: tuple[Event, ...] = ()
    refusal: Refusal | None = None


def decide(tournament: Tournament, command: Command, at_ms: int) -> Decision:
    if tournament.ending:
        return Decision(tournament, refusal=Refusal.ENDED)
    nothing = Decision(tournament)
    started = bool(tournament.pairings)
    match command:
        case Enter(entry):
            return _enter(tournament, entry, at_ms)
        case Withdraw(player_id) | Retire(player_id) if not started:
            if player_id in tournament.entries:
                entry_id = tournament.entries[player_id].entry_id
                return _then(nothing, Withdrew(player_id, entry_id), at_ms)
        case Withdraw(player_id) if player_id in tournament.entries:
            return Decision(tournament, refusal=Refusal.STARTED)
        case Retire(player_id) if player_id not in tournament.retired:
            if pairing := tournament.pairing_of(player_id):
                return _go_on(_then(nothing, Retired(player_id), at_ms), pairing.number, at_ms)
        case Tick() if not started and at_ms >= tournament.terms.starts_at_ms:
            return _start(nothing, at_ms)
        case CallMatch():
            return _call(tournament, command, at_ms)
        case ReportMatch():
            return _report(tournament, command, at_ms)
        case MissCall():
            return _miss(tournament, command, at_ms)
        case CallOff(reason):
            return _then(nothing, CalledOff(reason), at_ms)
    return nothing


def check_entry(tournament: Tournament, player_id: str) -> Refusal | None:
    """Why this player cannot enter now. Ask before taking the fee."""
    if tournament.ending:
        return Refusal.ENDED
    if player_id in tournament.entries:
        return Refusal.ALREADY_ENTERED
    if tournament.pairings:
        return Refusal.STARTED
    if sum(gone.player_id == player_id for gone in tournament.withdrawn) >= MAX_ENTRIES_EACH:
        return Refusal.TOO_MANY_ENTRIES
    if len(tournament.withdrawn) >= MAX_WITHDRAWALS:
        return Refusal.TOO_MANY_WITHDRAWALS
    return None


def _enter(tournament: Tournament, entry: Entry, at_ms: int) -> Decision:
    if tournament.entries.get(entry.player_id) == entry:
        return Decision(tournament)
    if not entry.player_id or not entry.entry_id or len(entry.entropy) > MAX_ENTROPY_BYTES:
        return Decision(tournament, refusal=Refusal.BAD_ENTRY)
    if refusal := check_entry(tournament, entry.player_id):
        return Decision(tournament, refusal=refusal)
    earlier: list[Entry | Withdrew] = [*tournament.entries.values(), *tournament.withdrawn]
    if any(other.entry_id == entry.entry_id for other in earlier):
        return Decision(tournament, refusal=Refusal.ENTRY_USED)
    entered = _then(Decision(tournament), Entered(entry), at_ms)
    is_full = len(entered.tournament.entries) == tournament.terms.size
    return _start(entered, at_ms) if is_full else entered


def _start(so_far: Decision, at_ms: int) -> Decision:
    entries = list(so_far.tournament.entries.values())
    if len(entries) < MIN_PLAYERS:
        return _then(so_far, CalledOff(CallOffReason.TOO_FEW), at_ms)
    draw_seed = draw.draw_seed_of(so_far.tournament.seed)
    slots = draw.first_round(draw_seed, entries)
    so_far = _then(so_far, Drawn(draw_seed, slots), at_ms)
    for number in range(len(slots) // 2):
        so_far = _go_on(so_far, number, at_ms)
    return so_far


def _is_ready(tournament: Tournament, number: int) -> bool:
    return 0 <= number < len(tournament.pairings) and tournament.pairings[number].is_ready


def _call(tournament: Tournament, command: CallMatch, at_ms: int) -> Decision:
    if not command.match_id:
        return Decision(tournament, refusal=Refusal.MATCH_USED)
    for pairing in tournament.pairings:
        if command.match_id in (pairing.match_id, *(r.match_id for r in pairing.reports)):
            is_repeat = pairing.number == command.pairing
            return Decision(tournament, refusal=None if is_repeat else Refusal.MATCH_USED)
    if not _is_ready(tournament, command.pairing):
        return Decision(tournament, refusal=Refusal.NOT_READY)
    return _then(Decision(tournament), MatchCalled(command.pairing, command.match_id), at_ms)


def _report(tournament: Tournament, command: ReportMatch, at_ms: int) -> Decision:
    if command.losers not in _SETS_OF_SEATS:
        return Decision(tournament, refusal=Refusal.NO_SUCH_SEATS)
    if command.losers and command.reason is None:
        return Decision(tournament, refusal=Refusal.NEVER_BEGAN)
    for pairing in tournament.pairings:
        if pairing.match_id and pairing.match_id == command.match_id:
            reported = MatchReported(
                pairing.number, command.match_id, command.reason, command.losers, command.head
            )
            return _go_on(_then(Decision(tournament), reported, at_ms), pairing.number, at_ms)
    return Decision(tournament)


def _miss(tournament: Tournament, command: MissCall, at_ms: int) -> Decision:
    if command.seats not in _SETS_OF_SEATS[1:]:
        return Decision(tournament, refusal=Refusal.NO_SUCH_SEATS)
    if not _is_ready(tournament, command.pairing):
        return Decision(tournament, refusal=Refusal.NOT_READY)
    missed = _then(Decision(tournament), CallMissed(command.pairing, command.seats), at_ms)
    return _go_on(missed, command.pairing, at_ms)


def _go_on(so_far: Decision, number: int, at_ms: int) -> Decision:
    """Decide this pairing if it needs no more play, and then those that follow from it."""
    while _is_ready(so_far.tournament, number):
        decided = pairings.verdict(so_far.tournament, so_far.tournament.pairings[number])
        if decided is None:
            break
        so_far = _then(so_far, decided, at_ms)
        tournament = so_far.tournament
        if number == len(tournament.pairings) - 1:
            ties = pairings.ties(tournament)
            standings = prizes.standings(tournament.pool, tournament.terms.split, ties)
            return _then(so_far, Finished(tuple(standings)), at_ms)
        number = tournament.after(number)
    return so_far


def _then(so_far: Decision, event: Event, at_ms: int) -> Decision:
    return Decision(evolve(so_far.tournament, event, at_ms), (*so_far.events, event))
