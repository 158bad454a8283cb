"""What is kept beside a tournament's record, who may make one, and when it next needs tending."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from cardclash_engine.tournament.events import Finished, Terms
from cardclash_engine.tournament.pairings import due_ms, ready_pairings
from cardclash_engine.tournament.state import Tournament
from cardclash_engine.tournament.terms import problems
from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.social.model import Pair
from cardclash_proto.v1 import common_pb2
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.numbers import MAX_FEE

DAY_MS = 86_400_000
DEFAULT_SPLIT = (70, 30)
HOSTED_START_MS = 3_600_000
HOSTED_HORIZON_MS = 7 * DAY_MS
SCHEDULED_HORIZON_MS = 366 * DAY_MS
MIN_REPEAT_MS = 60_000
MAX_HOSTED_AT_ONCE = 3
MAX_HOSTED_A_DAY = 20
MAX_SCHEDULED = 1000
MAX_REPEATS = 100
MAX_ENTERED = 20

SOON_MS = 1000
# Between looks at a running tournament, in case a match of its was closed behind its back.
LOOK_AGAIN_MS = 10_000
_LONGEST_RETRY_MS = 10_000
# An update makes its receiver fetch the bracket, so a large tournament sends them less often.
_TELL_MS_PER_ENTRANT = 20


class Pool(StrEnum):
    NONE = "none"  # there are no coins
    WANTED = "wanted"
    OPEN = "open"
    CLOSED = "closed"


class Stage(StrEnum):
    PAYING = "paying"  # it has a place, and the wallet has not answered
    ENTERED = "entered"
    IN_PLAY = "in_play"  # the tournament is the player's one activity
    OUT = "out"
    OVER = "over"  # the tournament has ended
    RETURNING = "returning"  # it has no place, and the wallet has yet to hand it back


@dataclass(frozen=True)
class Listing:
    """A tournament's row."""

    id: str
    name: str
    host_id: str | None = None
    repeat_id: str | None = None
    request_key: str | None = None
    request_digest: int = 0
    events: int = 0
    head: bytes = b""
    summary: bytes = b""  # what the record gives of a cardclash.v1.Tournament, for lists
    state: int = 0
    listed_at_ms: int = 0  # its start, and once it has ended its end
    revision: int = 0
    told_revision: int = 0  # the last that every entrant was sent
    told_at_ms: int = 0
    pool: str = Pool.NONE
    tended_at_ms: int = 0  # when the director last saw it running
    due_at_ms: int | None = None  # None once nothing is left to do
    owed_since_ms: int | None = None  # like that, but no retry puts it off


@dataclass(frozen=True)
class Entry:
    id: str
    tournament_id: str
    entrant: Entrant
    entropy: bytes
    stake: int  # what it counts for towards the cap on coins between two players
    since_ms: int
    stage: Stage = Stage.PAYING
    waited_ms: int = 0  # for how long it has been seen in another match, when it was due here


@dataclass(frozen=True)
class Repeat:
    id: str
    terms: bytes  # a cardclash.v1.TournamentTerms
    every_ms: int
    last_start_ms: int


def no_such_tournament() -> ApiError:
    return ApiError("NO_SUCH_TOURNAMENT", "no tournament has that id")


def closed(tournament: Tournament) -> ApiError:
    if tournament.ending:
        how = "is over" if isinstance(tournament.ending, Finished) else "was called off"
        return ApiError("TOURNAMENT_CLOSED", f"the tournament {how}")
    return ApiError("TOURNAMENT_CLOSED", "the tournament has started")


def format_of(terms: Terms) -> Format:
    game, mode = common_pb2.Game.ValueType(terms.game), common_pb2.Mode.ValueType(terms.mode)
    return Format(game, mode, terms.fee)


def is_open(tournament: Tournament) -> bool:
    return not tournament.pairings and not tournament.ending


def is_running(tournament: Tournament) -> bool:
    return bool(tournament.pairings) and not tournament.ending


def being_paid(entries: Iterable[Entry], player_id: str) -> Entry | None:
    own = (entry for entry in entries if entry.entrant.player_id == player_id)
    return next((entry for entry in own if entry.stage is Stage.PAYING), None)


def terms_refusal(terms: Terms, is_hosted: bool, now_ms: int) -> ApiError | None:
    if format_of(terms).seats != 2:
        return ApiError("INVALID_FORMAT", "a tournament is played one against one")
    if problem := next(problems(terms), None):
        return invalid(problem)
    if terms.fee > MAX_FEE:
        return ApiError("INVALID_FEE", f"format.fee may be at most {MAX_FEE:,}")
    if terms.house_coins > MAX_FEE:
        return invalid(f"house_coins may be at most {MAX_FEE:,}")
    if is_hosted and terms.house_coins:
        return invalid("only an operator can add house_coins")
    horizon_ms = HOSTED_HORIZON_MS if is_hosted else SCHEDULED_HORIZON_MS
    if not now_ms < terms.starts_at_ms <= now_ms + horizon_ms:
        return invalid(f"the start must be in the future, within {horizon_ms // DAY_MS} days")
    return None


def repeat_refusal(every_ms: int, repeats: int) -> ApiError | None:
    if not MIN_REPEAT_MS <= every_ms <= SCHEDULED_HORIZON_MS:
        return invalid("a repeat's interval must be from a minute to a year")
    return limit_refusal(repeats, MAX_REPEATS, "repeats can be in force")


def limit_refusal(count: int, most: int, what: str) -> ApiError | None:
    return ApiError("LIMIT_REACHED", f"at most {most:,} {what}") if count >= most else None


def next_start_ms(repeat: Repeat, now_ms: int) -> int:
    """The first that is still to come. Those missed while the server was down are never made."""
    missed = max(0, now_ms - repeat.last_start_ms) // repeat.every_ms
    return repeat.last_start_ms + (missed + 1) * repeat.every_ms


def next_step_ms(tournament: Tournament) -> int | None:
    """When it should start, or its next match should. This may be past."""
    if is_open(tournament):
        return tournament.terms.starts_at_ms
    return min((due_ms(tournament, p) for p in ready_pairings(tournament)), default=None)


def is_too_late(tournament: Tournament, tended_at_ms: int, now_ms: int, most_ms: int) -> bool:
    """After a long outage or pause the players have gone home, and must not forfeit for that."""
    since_ms = tended_at_ms if is_running(tournament) else tournament.terms.starts_at_ms
    return not tournament.ending and now_ms - since_ms > most_ms


def next_telling_ms(tournament: Tournament, told_at_ms: int) -> int:
    return told_at_ms + max(SOON_MS, _TELL_MS_PER_ENTRANT * len(tournament.entries))


def retry_at_ms(since_ms: int, now_ms: int) -> int:
    """For a call to the wallet that has been owed since then."""
    return now_ms + min(max(SOON_MS, (now_ms - since_ms) // 4), _LONGEST_RETRY_MS)


def passed(fee: int, prizes: Mapping[str, int]) -> dict[Pair, int]:
    """What the first of each pair lost to the second. A loss is shared as the gains are."""
    gains = {player: prize - fee for player, prize in prizes.items() if prize > fee}
    losses = {player: fee - prize for player, prize in prizes.items() if prize < fee}
    gained, result = sum(gains.values()), {}
    for loser, loss in losses.items():
        for winner, gain in gains.items():
            coins = -(-loss * gain // gained)
            result[min(loser, winner), max(loser, winner)] = coins if loser < winner else -coins
    return result
