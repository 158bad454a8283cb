"""Reads folded and archived logs, so that nobody else needs to know how a log is kept."""

import asyncio
from collections.abc import Mapping

import structlog

from cardclash_match import metrics
from cardclash_match.logs import segments
from cardclash_match.logs.objects import MissingError, Objects, StoreError
from cardclash_match.logs.segments import Place
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_runtime.errors import ApiError, UnavailableError

# Less than a caller waits for its answer.
_PATIENCE_S = 3.0
_READS_AT_ONCE = 16

log = structlog.get_logger()


class Archive:
    def __init__(self, objects: Objects | None = None) -> None:
        self._objects = objects
        self._turns = asyncio.Semaphore(_READS_AT_ONCE)

    async def whole(self, stored: Mapping[str, bytes]) -> dict[str, bytes]:
        """Takes each match's Append from the database, and gives one that has its events."""
        places = {m: place for m, data in stored.items() if (place := segments.place_in(data))}
        wanted = list(set(places.values()))
        members = dict(zip(wanted, await asyncio.gather(*map(self._read, wanted)), strict=True))
        found = {match_id: segments.unfold(data) for match_id, data in stored.items()}
        for match_id, place in places.items():
            if match_id not in members[place]:
                raise _damaged(place, f"it lacks match {match_id}")
            found[match_id] = Append(events=members[place][match_id]).SerializeToString()
        return found

    async def _read(self, place: Place) -> dict[str, list[bytes]]:
        if self._objects is None:
            raise _away("CARDCLASH_ARCHIVE_URL is not set")
        if not 0 < place.length <= segments.MAX_MEMBER_BYTES:
            raise _damaged(place, "the database's pointer to it is wrong")
        name, span = segments.name_of(place.segment), range(place.start, place.start + place.length)
        try:
            async with asyncio.timeout(_PATIENCE_S), self._turns:
                logs = segments.unpack(await self._objects.get(name, span))
        except MissingError:
            raise _damaged(place, "it is missing or cut short") from None
        except (StoreError, TimeoutError) as error:
            raise _away(str(error) or "it does not answer") from None
        except ValueError as error:
            raise _damaged(place, str(error)) from None
        metrics.ARCHIVE_READS.labels("ok").inc()
        return logs


def _away(cause: str) -> UnavailableError:
    # Only the log gets the cause, which may name a path or a host.
    metrics.ARCHIVE_READS.labels("away").inc()
    log.warning("the archive cannot be read", cause=cause)
    return UnavailableError("the archive of old matches cannot be read now", retry_after_s=5)


def _damaged(place: Place, cause: str) -> ApiError:
    name = segments.name_of(place.segment[:32])
    metrics.ARCHIVE_READS.labels("damaged").inc()
    log.error("the archive is damaged", segment=name, cause=cause)
    return ApiError("ARCHIVE_DAMAGED", f"the archive's segment {name} is damaged: {cause}")
