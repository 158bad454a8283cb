"""The call that gets a ticket or a lobby, and the updates that may overtake its answer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from cardclash._internal.followed_activity import FollowedActivity
from cardclash._internal.followed_match import FollowedMatch
from cardclash._internal.news import abandon
from cardclash._internal.tracker import Tracker
from cardclash_proto.v1 import match_pb2

ActivityT = TypeVar("ActivityT", bound=FollowedActivity[Any])
T = TypeVar("T")

# How long a match that has begun waits for the answer to the call that led to it.
_ANSWER_GRACE_S = 1.0


async def begin(
    tracker: Tracker, kind: type[ActivityT], call: Callable[[], Awaitable[Any]]
) -> ActivityT:
    """`call` has a request id, so that making it again tells how the activity stands."""
    await tracker.stream.open()
    earlier, opened = set(tracker.matches), tracker.stream.opened
    activity = kind(tracker.caller, await _answer(tracker, call, kind.info_from), call)
    tracker.add_activity(activity)
    # A player has one activity at a time, so a live match that came meanwhile is this one's.
    arrived = _new_match(tracker, earlier)
    if arrived and not arrived.ended:
        tracker.end_wait(activity, arrived)
    elif tracker.stream.opened != opened or activity.info.match_id in tracker.matches:
        activity.news.doubt()
    return activity


def _new_match(tracker: Tracker, earlier: set[str]) -> FollowedMatch | None:
    """A tournament's match comes unasked, so it answers no call."""
    match = tracker.match
    return match if match and match.id not in earlier and not match.info.tournament_id else None


async def _answer(
    tracker: Tracker, call: Callable[[], Awaitable[T]], info_from: Callable[[match_pb2.Match], T]
) -> T:
    """The matchmaker can fail between pairing and answering, and the match's clock runs."""
    earlier = set(tracker.matches)
    arrived: asyncio.Future[FollowedMatch] = asyncio.get_running_loop().create_future()

    def notice_match(_: object) -> None:
        if (match := _new_match(tracker, earlier)) and not arrived.done():
            arrived.set_result(match)

    answer = asyncio.ensure_future(call())
    either: list[asyncio.Future[Any]] = [answer, arrived]
    tracker.listeners.append(notice_match)
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            await asyncio.wait([answer], timeout=_ANSWER_GRACE_S)
        return answer.result() if answer.done() else info_from(arrived.result().info)
    finally:
        tracker.listeners.remove(notice_match)
        abandon(answer)
