"""Leaderboards with ranks."""

from collections.abc import AsyncIterator
from typing import Literal, TypeAlias

from cardclash._internal.caller import Caller
from cardclash.enums import Mode
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import boards_pb2 as api
from cardclash_proto.v1 import common_pb2
from cardclash_proto.v1.history_pb2_grpc import HistoryServiceStub as Stub

Span: TypeAlias = Literal["week", "month", "all"]

_SPANS = {
    "week": api.BOARD_SPAN_WEEK,
    "month": api.BOARD_SPAN_MONTH,
    "all": api.BOARD_SPAN_UNSPECIFIED,
}


class Boards:
    """A board ranks by XP, or with `rating` by the rating in that mode."""

    def __init__(self, caller: Caller) -> None:
        self._call = caller.call

    async def get(
        self,
        span: Span = "all",
        *,
        rating: Mode | None = None,
        friends: bool = False,
        top: int = 10,
        neighbours: int = 2,
    ) -> api.GetBoardResponse:
        """The first `top` as `entries`, and one's `own` place between `above` and `below`."""
        board = _board(span, rating, friends)
        request = api.GetBoardRequest(board=board, page_size=top, neighbours=neighbours)
        return await self._call(Stub, lambda s: s.GetBoard, request)

    def entries(
        self,
        span: Span = "all",
        *,
        rating: Mode | None = None,
        friends: bool = False,
        page_size: int = PAGE_SIZE,
    ) -> AsyncIterator[api.BoardEntry]:
        """Everyone on the board, highest first."""
        board = _board(span, rating, friends)

        async def fetch(token: str) -> api.GetBoardResponse:
            request = api.GetBoardRequest(board=board, page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.GetBoard, request)

        return paged(fetch, lambda page: page.entries)


def _board(span: Span, rating: Mode | None, friends: bool) -> api.Board:
    if span not in _SPANS:
        raise ValueError(f"span must be one of {', '.join(_SPANS)}, not {span!r}")
    mode = common_pb2.Mode.ValueType(rating or 0)
    return api.Board(rating_mode=mode, span=_SPANS[span], friends=friends)
