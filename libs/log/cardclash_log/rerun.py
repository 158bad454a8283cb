"""Runs the rules again over a log.

Every group of events follows from one command, which the group's first event gives away. So the
command is put to `decide` again, and what it answers must be what the log has.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from cardclash_engine.game import MadeBy
from cardclash_engine.games import GAMES
from cardclash_engine.randomness import MAX_ENTROPY_BYTES, SEED_BYTES
from cardclash_engine.table import commands
from cardclash_engine.table import events as ev
from cardclash_engine.table.decide import Decision, decide
from cardclash_engine.table.state import Table, begin
from cardclash_log import codec
from cardclash_log.export_parts import END_OF_TIME_MS
from cardclash_log.games import BY_NAME
from cardclash_log.lateness import MAX_LATE_MS, is_too_late, overdue_ms
from cardclash_log.readable import Json, first_difference, readable

Timed: TypeAlias = tuple[int, ev.Event]

_MAX_SHOWN_CHARS = 120
# What the rules raise on cards or moves that no server would have logged.
_NONSENSE = (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, AssertionError)


class WrongEventError(Exception):
    """The first event of a log that cannot be right."""

    def __init__(self, seq: int, problem: str) -> None:
        super().__init__(f"event {seq}: {problem}")
        self.seq = seq
        self.problem = problem


def rerun(log: Sequence[Timed], max_late_ms: int = MAX_LATE_MS) -> Table:
    """The table at the end of a whole log. Raises WrongEventError."""
    table = _begin(log)
    seq = 1
    while seq < len(log):
        at_ms = log[seq][0]
        if table.ending:
            raise WrongEventError(seq, "nothing may follow the ending")
        if at_ms < log[seq - 1][0]:
            raise WrongEventError(seq, "it is earlier than the event before it")
        before = table
        table, events, refusal = _decide_again(table, log, seq)
        if not events:
            why = f": {refusal}" if refusal else ""
            raise WrongEventError(
                seq, f"the rules do not allow this {_kind(table, log[seq])} here{why}"
            )
        first = events[0]
        is_picked = isinstance(first, ev.Moved) and first.made_by is MadeBy.PLAYER
        if is_picked and is_too_late(before, log, seq, max_late_ms):
            late = f"{overdue_ms(before, at_ms) / 1000:,.3f} s after its deadline"
            raise WrongEventError(seq, f"the move was accepted {late}, with no outage on record")
        for event in events:
            if seq == len(log) or log[seq] != (at_ms, event):
                raise WrongEventError(
                    seq, _contradiction(table, log[seq : seq + 1], (at_ms, event))
                )
            seq += 1
    if not table.ending:
        raise WrongEventError(seq, "it is missing: the log stops before the match has ended")
    return table


def _begin(log: Sequence[Timed]) -> Table:
    at_ms, start = log[0] if log else (0, None)
    if at_ms or not isinstance(start, ev.MatchStarted):
        raise WrongEventError(0, "a log begins with match_started, at 0 ms")
    for problem in _start_problems(start):
        raise WrongEventError(0, problem)
    return begin(start)


def _start_problems(start: ev.MatchStarted) -> Iterator[str]:
    game = GAMES.get((start.game, start.rules_version))
    if game is None:
        yield f"this program does not know version {start.rules_version} of the rules"
        return
    messages = BY_NAME[start.game]
    people = [who.player_id for who in start.occupants if who.player_id]
    if not 0 <= start.started_at_ms < END_OF_TIME_MS:
        yield "its time is not a date"
    if len(start.seed) != SEED_BYTES:
        yield f"the seed does not have {SEED_BYTES} bytes"
    if len(start.occupants) != messages.seats[messages.mode_of(start.setup)]:
        yield "the number of seats is not the mode's"
    if len(set(people)) < len(people):
        yield "one player has two seats"
    if start.kind is ev.Kind.PRACTICE and (start.fee or start.earns_xp):
        yield "practice has no fee and no XP"
    if start.kind is ev.Kind.TOURNAMENT and (start.fee or len(people) != 2):
        yield "a tournament's match is between two people, and has no fee"
    for who in start.occupants:
        if bool(who.player_id) == bool(who.bot):
            yield "a seat holds either a player or a bot"
        if who.bot and who.bot not in game.bots:
            yield f"this program does not know the bot {who.bot!a:.40}"


def _decide_again(table: Table, log: Sequence[Timed], seq: int) -> Decision:
    try:
        return decide(table, _command(table, log, seq), log[seq][0])
    except _NONSENSE as error:
        raise WrongEventError(seq, f"the rules cannot be run on it: {error!a}") from error


def _command(table: Table, log: Sequence[Timed], seq: int) -> commands.Command:
    at_ms, event = log[seq]
    match event:
        case ev.Moved(made_by=MadeBy.PLAYER) | ev.MoveRefusedLate():
            return commands.Move(_person(table, event.seat, seq), event.turn, event.move)
        case ev.SeatReadied():
            if len(event.entropy) > MAX_ENTROPY_BYTES:
                raise WrongEventError(seq, f"its entropy is over {MAX_ENTROPY_BYTES} bytes")
            return commands.Ready(_person(table, event.seat, seq), event.entropy)
        case ev.SeatConnected():
            return commands.Connect(_person(table, event.seat, seq))
        case ev.SeatDisconnected():
            return commands.Disconnect(_person(table, event.seat, seq), event.cut_off)
        case ev.SeatLeft():
            return commands.Leave(_person(table, event.seat, seq))
        case ev.ClockStopped() if event.since_ms <= at_ms:
            return commands.StopClock(event.cause, event.since_ms)
        case ev.ClockResumed():
            return commands.ResumeClock()
        case ev.MatchEnded(reason=ev.EndReason.SERVER_RESTARTED):
            return commands.Abort(ev.EndReason.SERVER_RESTARTED)
        case ev.MatchEnded(reason=ev.EndReason.EXPIRED) if seq == 1:
            return commands.Abort(ev.EndReason.EXPIRED)
    return commands.Tick(_highlights(table, log[seq : seq + len(table.seats)]))


def _person(table: Table, seat: int, seq: int) -> int:
    if seat >= len(table.seats) or table.seats[seat].bot:
        raise WrongEventError(seq, f"only a player can cause it, and seat {seat} has none")
    return seat


def _highlights(table: Table, coming: Sequence[Timed]) -> dict[int, Any]:
    """A highlight is logged only as the pick that the clock made from it."""
    return {
        event.seat: event.move
        for _, event in coming
        if isinstance(event, ev.Moved)
        and event.made_by is MadeBy.CLOCK_HIGHLIGHT
        and event.turn == table.turn
        and event.seat < len(table.seats)
        and table.state is not None
        and table.game.check(table.state, event.seat, event.move) is None
    }


def _contradiction(table: Table, found: Sequence[Timed], right: Timed) -> str:
    kind = _kind(table, right)
    if not found:
        return f"it is missing: the log stops where the rules give {kind}"
    if type(found[0][1]) is not type(right[1]):
        return f"the log has {_kind(table, found[0])} where the rules give {kind}"
    judge = "the rules give"
    if isinstance(right[1], ev.Dealt):
        judge = "the seed and the entropy give"
    elif isinstance(right[1], ev.Moved) and (policy := table.seats[right[1].seat].bot):
        judge = f"the policy {policy} gives"
    difference = first_difference(_fields(table, found[0]), _fields(table, right))
    if not difference:
        return f"its {kind} is another game's"
    path, logged, ruled = difference
    return f"{path} is {brief(logged)}, but {judge} {brief(ruled)}"


def brief(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= _MAX_SHOWN_CHARS else text[:_MAX_SHOWN_CHARS] + "..."


def _fields(table: Table, timed: Timed) -> Json:
    at_ms, event = timed
    try:
        return readable(codec.parse(codec.encode(BY_NAME[table.start.game], event, at_ms)))
    except _NONSENSE:
        return {"at_ms": at_ms, "event of another game": {}}


def _kind(table: Table, timed: Timed) -> str:
    return list(_fields(table, timed))[-1]
