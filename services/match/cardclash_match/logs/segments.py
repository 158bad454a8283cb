"""The formats of folded and archived logs.

A segment of the archive is gzip members end to end, so that one can be read alone.
"""

import gzip
import hashlib
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from google.protobuf.message import DecodeError

from cardclash_proto.log.v1.archive_pb2 import ArchivedLogs, ArchivePlace
from cardclash_proto.log.v1.log_pb2 import Append

# Before compression. Larger members save little more, and each replay reads a whole one.
MEMBER_BYTES = 100_000
MAX_MEMBER_BYTES = 64_000_000


class Place(NamedTuple):
    segment: bytes
    start: int
    length: int


@dataclass(frozen=True)
class Segment:
    data: bytes
    digest: bytes
    places: Mapping[str, Place]


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def name_of(digest: bytes) -> str:
    return f"{digest.hex()[:2]}/{digest.hex()}.gz"


def pack(logs: Mapping[str, Sequence[bytes]]) -> Segment:
    """The same logs give the same bytes, so a run that was cut short leaves no second copy."""
    members, size = [ArchivedLogs()], 0
    for match_id, events in logs.items():
        if size > MEMBER_BYTES:
            members, size = [*members, ArchivedLogs()], 0
        size += members[-1].logs.add(match_id=match_id, events=events).ByteSize()
    data = bytearray()
    spans: dict[str, tuple[int, int]] = {}
    for member in members:
        zipped = gzip.compress(member.SerializeToString(), mtime=0)
        spans |= {log.match_id: (len(data), len(zipped)) for log in member.logs}
        data += zipped
    digest = digest_of(bytes(data))
    return Segment(bytes(data), digest, {m: Place(digest, *span) for m, span in spans.items()})


def unpack(member: bytes) -> dict[str, list[bytes]]:
    """Raises ValueError if it is damaged."""
    try:
        logs = ArchivedLogs.FromString(_unzip(member)).logs
    except DecodeError:
        raise ValueError("it holds no logs") from None
    return {log.match_id: list(log.events) for log in logs}


def fold(events: Sequence[bytes]) -> bytes:
    zipped = gzip.compress(Append(events=events).SerializeToString(), mtime=0)
    return Append(folded=zipped).SerializeToString()


def unfold(stored: bytes) -> bytes:
    """Any other Append stays as it is. So does a damaged one, for a check to find."""
    with suppress(DecodeError, ValueError):
        if zipped := Append.FromString(stored).folded:
            return _unzip(zipped)
    return stored


def _unzip(member: bytes) -> bytes:
    unzip = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
    try:
        data = unzip.decompress(member, MAX_MEMBER_BYTES)
    except zlib.error:
        raise ValueError("its bytes have changed") from None
    if not unzip.eof:
        raise ValueError("it is cut short")
    return data


def pointer_to(place: Place) -> bytes:
    """What stays in the database in place of the events."""
    return Append(archived=ArchivePlace(**place._asdict())).SerializeToString()


def place_in(stored: bytes) -> Place | None:
    with suppress(DecodeError):
        if (append := Append.FromString(stored)).HasField("archived"):
            return Place(append.archived.segment, append.archived.start, append.archived.length)
    return None
