"""Runs a tournament's rules again over its record, as `rerun` does a match's over its log."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from cardclash_engine.randomness import SEED_BYTES
from cardclash_engine.tournament import commands, terms
from cardclash_engine.tournament import events as ev
from cardclash_engine.tournament.decide import decide
from cardclash_engine.tournament.state import Tournament, begin
from cardclash_log.export_parts import END_OF_TIME_MS
from cardclash_log.games import BY_NAME
from cardclash_log.readable import Json, first_difference, readable
from cardclash_log.rerun import WrongEventError, brief
from cardclash_log.tournament import codec

Timed: TypeAlias = tuple[int, ev.Event]


def rerun(log: Sequence[Timed]) -> Tournament:
    """The tournament at the end of a whole record. Raises WrongEventError.

    Times may go back, since several hosts write one record, each by its own clock.
    """
    tournament = _begin(log)
    seq = 1
    while seq < len(log):
        at_ms, first = log[seq]
        if tournament.ending:
            raise WrongEventError(seq, "nothing may follow the ending")
        if not 0 <= at_ms < END_OF_TIME_MS:
            raise WrongEventError(seq, "its time is not a date")
        tournament, events, refusal = decide(tournament, _command(first), at_ms)
        if not events:
            why = f": {refusal}" if refusal else ""
            raise WrongEventError(seq, f"the rules do not allow this {_kind(log[seq])} here{why}")
        for event in events:
            if seq == len(log):
                missing = _kind((at_ms, event))
                raise WrongEventError(seq, f"it is missing: the rules give {missing}")
            if log[seq] != (at_ms, event):
                raise WrongEventError(seq, _contradiction(log[seq], (at_ms, event)))
            seq += 1
    if not tournament.ending:
        raise WrongEventError(seq, "it is missing: the record stops before the tournament's end")
    return tournament


def _begin(log: Sequence[Timed]) -> Tournament:
    at_ms, created = log[0] if log else (0, None)
    if not isinstance(created, ev.Created):
        raise WrongEventError(0, "a record begins with the tournament's creation")
    for problem in _creation_problems(at_ms, created):
        raise WrongEventError(0, problem)
    return begin(created)


def _creation_problems(at_ms: int, created: ev.Created) -> Iterator[str]:
    yield from terms.problems(created.terms)
    for_two = {(g.api_game, m) for g in BY_NAME.values() for m, n in g.seats.items() if n == 2}
    if (created.terms.game, created.terms.mode) not in for_two:
        yield "its mode is not one of its game's for two seats"
    if len(created.seed) != SEED_BYTES:
        yield f"the seed does not have {SEED_BYTES} bytes"
    if not 0 <= at_ms < END_OF_TIME_MS:
        yield "its time is not a date"


def _command(event: ev.Event) -> commands.Command:
    """What must have been asked, if `event` is the first that it caused."""
    match event:
        case ev.Entered(entry):
            return commands.Enter(entry)
        case ev.Withdrew(player_id):
            return commands.Withdraw(player_id)
        case ev.MatchCalled(pairing, match_id):
            return commands.CallMatch(pairing, match_id)
        case ev.MatchReported(_, match_id, reason, losers, head):
            return commands.ReportMatch(match_id, reason, losers, head)
        case ev.CallMissed(pairing, seats):
            return commands.MissCall(pairing, seats)
        case ev.Retired(player_id):
            return commands.Retire(player_id)
        case ev.CalledOff(why) if why is not ev.CallOffReason.TOO_FEW:
            return commands.CallOff(why)
    return commands.Tick()


def _contradiction(found: Timed, right: Timed) -> str:
    difference = first_difference(_fields(found), _fields(right))
    if not difference or type(found[1]) is not type(right[1]):
        return f"the record has {_kind(found)} where the rules give {_kind(right)}"
    is_draw = isinstance(right[1], ev.Drawn)
    judge = "the seed and the entropy give" if is_draw else "the rules give"
    path, recorded, ruled = difference
    return f"{path} is {brief(recorded)}, but {judge} {brief(ruled)}"


def _fields(timed: Timed) -> Json:
    at_ms, event = timed
    try:
        return readable(codec.parse(codec.encode(event, at_ms)))
    except ValueError:
        return {"at_ms": at_ms, "prize too large to store": {}}


def _kind(timed: Timed) -> str:
    return list(_fields(timed))[-1]
