"""Lists that the API gives a page at a time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Protocol, TypeVar

ItemT = TypeVar("ItemT")
PageT = TypeVar("PageT", bound="Page")

PAGE_SIZE = 100


class Page(Protocol):
    @property
    def next_page_token(self) -> str: ...


async def paged(
    fetch: Callable[[str], Awaitable[PageT]], items: Callable[[PageT], Iterable[ItemT]]
) -> AsyncIterator[ItemT]:
    """Every item of a list. `fetch` is given each page's token, which is empty for the first."""
    token = ""
    while True:
        page = await fetch(token)
        for item in items(page):
            yield item
        if not (token := page.next_page_token):
            return
