"""Asks the match service what has become of the matches that another service is waiting on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from cardclash_proto.bus.v1.calls_pb2 import Fates, GetFates
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.v1.admin_pb2 import ListStuckResponse
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import CALL_TIMEOUT_S, Bus
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.ids import now_ms, unix_ms

_MAX_LISTED = 100


@dataclass(frozen=True)
class MatchStatus:
    """Each match that was asked about is in exactly one of these."""

    unstarted: list[str]
    live: set[str]
    ended: dict[str, MatchEnded]


async def ask(
    bus: Bus, match_ids: Collection[str], timeout_s: float = CALL_TIMEOUT_S, hedged: bool = False
) -> MatchStatus:
    if not match_ids:
        return MatchStatus([], set(), {})
    request = GetFates(match_ids=match_ids)
    answer = await bus.call("match", request, Fates, timeout_s=timeout_s, hedged=hedged)
    live, ended = set(answer.live), {ending.summary.id: ending for ending in answer.ended}
    return MatchStatus([m for m in match_ids if m not in live and m not in ended], live, ended)


async def catch_up(bus: Bus, inbox: Inbox, match_ids: Collection[str]) -> MatchStatus:
    """Ask, and handle the endings as if their events had just arrived."""
    status = await ask(bus, match_ids)
    if status.ended:
        endings = [ending.SerializeToString() for ending in status.ended.values()]
        await inbox.deliver(subjects.MATCH_ENDED, endings)
    return status


async def list_stuck(
    bus: Bus, waiting_since: Mapping[str, datetime], older_than_s: float
) -> ListStuckResponse:
    """The first of these matches that are not being played."""
    answer = ListStuckResponse()
    left = list(waiting_since)
    while left and len(answer.stuck) < _MAX_LISTED:
        batch, left = left[:MAX_BATCH], left[MAX_BATCH:]
        status = await ask(bus, batch)
        # A match that has only just ended is about to be closed.
        overdue_ms = now_ms() - 1000 * older_than_s
        kinds = dict.fromkeys(status.unstarted, "not_started") | {
            match_id: "not_closed"
            for match_id, ending in status.ended.items()
            if ending.summary.ending.ended_at_ms <= overdue_ms
        }
        for match_id in filter(kinds.__contains__, batch):
            since_ms = unix_ms(waiting_since[match_id])
            answer.stuck.add(kind=kinds[match_id], match_id=match_id, since_ms=since_ms)
    del answer.stuck[_MAX_LISTED:]
    return answer
