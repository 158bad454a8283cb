"""Paged lists. A page token is the sort key of the last row that was shown."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from cardclash_runtime.errors import unknown_page_token
from cardclash_runtime.ids import is_id

DEFAULT_PAGE_SIZE = 20
MAX_PAGE_SIZE = 100
# The largest number in a token: any time in milliseconds below it is a valid timestamp.
MAX_KEY = 10**14

RowT = TypeVar("RowT")


class PagedRequest(Protocol):
    page_size: int
    page_token: str


class Page:
    """A list's page, ordered by a number, an id, or both. Fetch `limit` rows after the key."""

    def __init__(self, request: PagedRequest) -> None:
        self.size = min(request.page_size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
        self.limit = self.size + 1  # one more shows whether another page follows
        self.number: int | None = None
        self.id: str | None = None
        if request.page_token:
            number, _, row_id = request.page_token.partition("_")
            good = number.isascii() and number.isdecimal() and len(number) < len(str(MAX_KEY))
            if not good or (row_id and not is_id(row_id)):
                raise unknown_page_token()
            self.number, self.id = int(number), row_id or None

    def cut(
        self, rows: Sequence[RowT], key: Callable[[RowT], tuple[int, str]]
    ) -> tuple[Sequence[RowT], str]:
        """The rows to show, and the next page's token."""
        if len(rows) <= self.size:
            return rows, ""
        number, row_id = key(rows[self.size - 1])
        return rows[: self.size], f"{number}_{row_id}"

    def of(self, rows: Sequence[RowT]) -> tuple[Sequence[RowT], str]:
        """This page of a short list that is all in memory, and the next page's token."""
        start = self.number or 0
        return self.cut(rows[start:], lambda _: (start + self.size, ""))
