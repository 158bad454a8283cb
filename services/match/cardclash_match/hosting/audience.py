"""Sends each watched match's public view to the gateways that ask for it, once to each."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeAlias

from cardclash_match import metrics
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.logs.bugs import report_bug
from cardclash_proto.bus.v1.spectators_pb2 import PublicViews, Watching
from cardclash_runtime.batcher import Backlog
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.parts import in_parts
from cardclash_runtime.ids import steady_ms

# A gateway repeats itself three times in this long.
LAPSES_AFTER_S = 30

PublicMail: TypeAlias = Mapping[str, PublicViews]


@dataclass
class _Gateway:
    match_ids: set[str] = field(default_factory=set)
    whole_ids: set[str] = field(default_factory=set)
    heard_at_s: float = 0
    last_number: int = 0


class Audience:
    def __init__(
        self,
        matches: Mapping[str, LiveMatch],
        worker_id: str,
        publish: Callable[[str, PublicViews], Awaitable[None]],
        now_s: Callable[[], float],
    ) -> None:
        self._matches = matches
        self._id = worker_id
        self._publish = publish
        self._now_s = now_s
        self._gateways: dict[str, _Gateway] = {}
        self._asked: Backlog[Watching] = Backlog(interval_s=0)
        self._number = 0
        self.hear = self._asked.put

    def count_watched(self) -> int:
        watched = set[str]().union(*(gateway.match_ids for gateway in self._gateways.values()))
        return sum(match_id in self._matches for match_id in watched)

    async def run(self, commit: Callable[[], object], is_stuck: Callable[[], object]) -> None:
        while True:
            for watching in await self._asked.take():
                # A worker that cannot commit may have lost its matches. Silence sets off a search.
                if not is_stuck() and await self.answer(watching):
                    commit()

    async def answer(self, watching: Watching) -> bool:
        """Whether a whole match is due. It may be ahead of its log, so it waits for a commit."""
        if not watching.match_ids:
            self._gateways.pop(watching.gateway_id, None)
            return False
        gateway = self._gateways.setdefault(watching.gateway_id, _Gateway())
        here = {match_id for match_id in watching.match_ids if match_id in self._matches}
        gateway.whole_ids = here & {*gateway.whole_ids, *watching.whole_ids}
        gateway.whole_ids |= here - gateway.match_ids
        gateway.match_ids, gateway.heard_at_s = here, self._now_s()
        unknown_ids = [match_id for match_id in watching.match_ids if match_id not in here]
        await self.send({watching.gateway_id: PublicViews(unknown_ids=unknown_ids)})
        return bool(gateway.whole_ids)

    def write(self, turns_known: Mapping[LiveMatch, int]) -> PublicMail:
        """As a batch is cut. `turns_known` has the matches with news that every seat is told."""
        if not self._gateways:
            return {}
        mail: dict[str, PublicViews] = defaultdict(PublicViews)
        view_of = cache(partial(_view_of, self._matches))
        for gateway_id, gateway in tuple(self._gateways.items()):
            if self._now_s() - gateway.heard_at_s > LAPSES_AFTER_S:
                del self._gateways[gateway_id]
                continue
            due: dict[str, int | None] = {
                match.id: known
                for match, known in turns_known.items()
                if match.id in gateway.match_ids
            }
            due |= dict.fromkeys(gateway.whole_ids)
            gateway.whole_ids = set()
            for match_id, known in due.items():
                mail[gateway_id].MergeFrom(view_of(match_id, known))
        return mail

    async def send(self, mail: PublicMail) -> None:
        for gateway_id, views in mail.items():
            if (gateway := self._gateways.get(gateway_id)) is None:
                continue
            metrics.PUBLIC_VIEWS.inc(len(views.matches) + len(views.states))
            for part in in_parts(views):
                self._number += 1
                part.worker_id, part.sent_at_ms = self._id, steady_ms(self._now_s())
                part.previous, part.number = gateway.last_number, self._number
                gateway.last_number = self._number
                await self._publish(subjects.public_views(gateway_id), part)


def _view_of(
    matches: Mapping[str, LiveMatch], match_id: str, turns_known: int | None
) -> PublicViews:
    """Without `turns_known`, the whole match."""
    match, out = matches.get(match_id), PublicViews()
    if match is None:
        return PublicViews(unknown_ids=[match_id])
    try:
        if turns_known is None or match.play_missing:
            match.write_public_match(out.matches.add())
        else:
            match.write_public_state(turns_known, out.states.add())
    except Exception:  # noqa: BLE001 - being watched must never end a match
        report_bug(match_id, "showing it to spectators")
        return PublicViews(failed_ids=[match_id])
    return out
