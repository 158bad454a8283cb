"""What a finished match adds to its players' records, and how those are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cardclash_engine.table.events import Outcome
from cardclash_log.enums import OUTCOMES
from cardclash_match.logs.model import seat_in
from cardclash_proto.v1 import history_pb2 as api
from cardclash_proto.v1.common_pb2 import MATCH_KIND_PRACTICE
from cardclash_runtime.errors import unknown_page_token
from cardclash_runtime.ids import FIRST_ID, LAST_ID, is_id
from cardclash_runtime.paging import MAX_KEY, Page


class HistoryRow(NamedTuple):
    player_id: str
    ended_at_ms: int
    match_id: str
    xp: int
    counts_as: str  # an Outcome


@dataclass(frozen=True)
class Standing:
    """The sum of a player's history."""

    player_id: str
    xp: int = 0
    wins: int = 0
    losses: int = 0
    draws: int = 0


@dataclass(frozen=True)
class Finished:
    match_id: str
    is_recorded: bool


@dataclass(frozen=True)
class PastMatch:
    ended_at_ms: int
    match_id: str
    summary: api.MatchSummary


@dataclass(frozen=True)
class PageStart:
    """Lists run from the highest number down. A page holds what sorts below this."""

    number: int
    id: str


@dataclass(frozen=True)
class RebuildCursor:
    """A rebuild goes through the matches, for history, and then the players, for standings."""

    stage: Literal["matches", "players"]
    after_id: str = FIRST_ID

    def __str__(self) -> str:
        return f"{self.stage}:{self.after_id}"


def history_rows(summary: api.MatchSummary) -> list[HistoryRow]:
    """One for each person. The XP is what the engine awarded in the ending."""
    ending = summary.ending
    return [
        HistoryRow(player.id, ending.ended_at_ms, summary.id, seat.xp, _counts_as(summary, n).value)
        for n, (player, seat) in enumerate(zip(summary.players, ending.seats, strict=True))
        if not player.bot
    ]


def _counts_as(summary: api.MatchSummary, seat: int) -> Outcome:
    if summary.kind == MATCH_KIND_PRACTICE:
        return Outcome.VOID
    return OUTCOMES.member[summary.ending.seats[seat].outcome]


def start_of(page: Page) -> PageStart:
    return PageStart(MAX_KEY if page.number is None else page.number, page.id or LAST_ID)


def history_page(page: Page, found: Sequence[PastMatch], player_id: str) -> api.ListMatchesResponse:
    shown, token = page.cut(found, lambda match: (match.ended_at_ms, match.match_id))
    answer = api.ListMatchesResponse(matches=[m.summary for m in shown], next_page_token=token)
    for summary in answer.matches:
        summary.seat = seat_in(summary, player_id) or 0
    return answer


def leaderboard_page(page: Page, found: Sequence[Standing]) -> api.GetLeaderboardResponse:
    shown, token = page.cut(found, lambda standing: (standing.xp, standing.player_id))
    return api.GetLeaderboardResponse(leaders=map(progress_of, shown), next_page_token=token)


def progress_of(standing: Standing) -> api.Progress:
    progress = api.Progress(
        xp=standing.xp, wins=standing.wins, losses=standing.losses, draws=standing.draws
    )
    progress.player.id = standing.player_id
    return progress


def read_rebuild_cursor(token: str) -> RebuildCursor:
    match token.split(":"):
        case [""]:
            return RebuildCursor("matches")
        case ["matches", after_id] if is_id(after_id):
            return RebuildCursor("matches", after_id)
        case ["players", after_id] if is_id(after_id):
            return RebuildCursor("players", after_id)
    raise unknown_page_token()
