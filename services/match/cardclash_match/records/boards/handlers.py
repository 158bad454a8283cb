"""Reading a board, hearing who is kept off them, and counting one afresh."""

import re
from collections.abc import Iterable

from cardclash_log.games import RATED_MODES
from cardclash_match.records.access import Access
from cardclash_match.records.boards import model, store
from cardclash_match.records.boards.model import Answer, Board, Place, Question, Ranked, Span
from cardclash_match.records.boards.ranker import Ranker
from cardclash_match.records.model import start_of
from cardclash_proto.bus.v1.boards_pb2 import (
    BoardRecounted,
    ReadBoard,
    RecountBoard,
    SetBoardVisibility,
)
from cardclash_proto.bus.v1.calls_pb2 import Caller, Nothing
from cardclash_proto.v1 import boards_pb2 as api
from cardclash_proto.v1.common_pb2 import Mode, Player
from cardclash_proto.v1.history_pb2 import GetLeaderboardRequest
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import invalid, unknown_page_token
from cardclash_runtime.paging import Page

MAX_NEIGHBOURS = 10

_SPANS = {
    api.BOARD_SPAN_UNSPECIFIED: Span.ALL_TIME,
    api.BOARD_SPAN_WEEK: Span.WEEK,
    api.BOARD_SPAN_MONTH: Span.MONTH,
}
_BOARD_TOKEN = re.compile("([0-9]{1,15}):(.*)")
_ONE_SNAPSHOT = "ISOLATION LEVEL REPEATABLE READ READ ONLY"


class Boards:
    def __init__(self, access: Access, ranker: Ranker) -> None:
        self._access = access
        self._ranker = ranker

    def answer_on(self, calls: Calls) -> None:
        calls.answer(ReadBoard, self.read, carrier=GetLeaderboardRequest)
        calls.answer(SetBoardVisibility, self.set_visibility, carrier=GetLeaderboardRequest)
        calls.answer(RecountBoard, self.recount, carrier=GetLeaderboardRequest)

    async def read(self, call: ReadBoard, caller: Caller) -> api.GetBoardResponse:
        request, player_id = call.request, caller.player_id
        mode, page = request.board.rating_mode, Page(request)
        if mode != model.XP and mode not in RATED_MODES:
            names = ", ".join(map(Mode.Name, RATED_MODES))
            raise invalid(f"rating_mode must be one of {names}, or unspecified for XP")
        if (span := _SPANS.get(request.board.span)) is None:
            raise invalid("span must be WEEK or MONTH, or unspecified for all time")
        if request.neighbours > MAX_NEIGHBOURS:
            raise invalid(f"neighbours may be at most {MAX_NEIGHBOURS}")
        start = start_of(page)
        async with self._access.turn() as db:
            is_current = await self._ranker.rank_first(player_id, call.friend_ids)
            async with db.transaction(_ONE_SNAPSHOT) as sql:
                now_ms = await self._ranker.now_ms(sql)
                board, after = model.board_at(mode, span, now_ms), Place(start.number, start.id)
                question = Question(board, player_id, after, page.limit, request.neighbours)
                if request.board.friends:
                    places = await store.places_of(sql, board, [player_id, *call.friend_ids])
                    answer = model.answer_among(places, question)
                else:
                    answer = await _answer_among_everyone(sql, question)
        response = _as_message(answer, page, player_id)
        response.catching_up = self._ranker.is_behind or not is_current
        if span is not Span.ALL_TIME:
            response.starts_at_ms, response.ends_at_ms = span.bounds_ms(now_ms)
        return response

    async def set_visibility(self, request: SetBoardVisibility, caller: Caller) -> Nothing:
        players = [(one.player_id, one.hidden, one.version) for one in request.players]
        async with self._access.turn(up_to_date=False) as db:
            await store.set_visibility(db, players)
        return Nothing()

    async def recount(self, request: RecountBoard, caller: Caller) -> BoardRecounted:
        """The scores need no step of their own: rebuilding standings queues every player."""
        if not (last := _BOARD_TOKEN.fullmatch(request.after or "0:")):
            raise unknown_page_token()
        async with self._access.turn(up_to_date=False) as db:
            if not (board := await store.board_after(db, Board(last[2], int(last[1])))):
                return BoardRecounted()
            await store.queue_strays(db, board)
            # Looked at first without the lock, which would hold up readers of a large board.
            if await store.miscounts(db, board):
                async with db.transaction() as sql:
                    await store.lock(sql)
                    await store.change_counts(sql, await store.miscounts(sql, board))
        return BoardRecounted(board=f"{board.until_ms}:{board.name}")


async def _answer_among_everyone(sql: Sql, question: Question) -> Answer:
    page, around = await store.page_and_around(sql, question)
    counts = await store.players_in(sql, question.board, model.buckets_to_count(page, around))
    return model.answer_from_counts(page, around, counts)


def _as_message(answer: Answer, page: Page, player_id: str) -> api.GetBoardResponse:
    shown, token = page.cut(answer.page, lambda one: one.place)
    response = api.GetBoardResponse(
        entries=_entries(shown), next_page_token=token, players=answer.players
    )
    side = response.above
    for entry in _entries(answer.around):
        if entry.player.id == player_id:
            response.own.CopyFrom(entry)
            side = response.below
        else:
            side.append(entry)
    return response


def _entries(ranked: Iterable[Ranked]) -> list[api.BoardEntry]:
    return [
        api.BoardEntry(player=Player(id=place.player_id), rank=rank, score=place.score)
        for rank, place in ranked
    ]
