"""The archiver's statements."""

from collections.abc import Iterable, Sequence

from sqlalchemy import (
    BigInteger,
    Integer,
    LargeBinary,
    any_,
    bindparam,
    cast,
    column,
    delete,
    insert,
    select,
    table,
    true,
    update,
)

from cardclash_match.archiving.model import Progress, Sealed
from cardclash_match.logs import store as logs_store
from cardclash_match.logs.model import LogRow
from cardclash_match.logs.segments import Segment
from cardclash_match.tables import archive_state, endings, log, seals, segments
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array

_leaves = seals.leaves
# A view: the rows of the matches that have ended.
_log = table("finished_log", *(column(c.name, c.type) for c in log.c), schema=log.schema)
_ROWS = Rows("new", match_id=ID, seq=Integer, head=LargeBinary, events=LargeBinary)

_PROGRESS = select(archive_state)
_MOVE_ON = (
    update(archive_state)
    .where(archive_state.c.folded_to == bindparam("was_folded_to"))
    .where(archive_state.c.archived_to == bindparam("was_archived_to"))
    .values(folded_to=bindparam("now_folded_to"), archived_to=bindparam("now_archived_to"))
    .returning(true())
)
_LAST_FILED = (
    select(_leaves.c.position)
    .where(_leaves.c.filed_ms < bindparam("before_ms", type_=BigInteger))
    .order_by(_leaves.c.filed_ms.desc(), _leaves.c.position.desc())
    .limit(1)
)
_ANNOUNCEMENT = select(endings.c.announcement).where(endings.c.match_id == cast(_leaves.c.key, ID))
_SEALED = (
    select(_leaves.c.position, _leaves.c.key, _ANNOUNCEMENT.scalar_subquery().label("ended"))
    .where(_leaves.c.position >= bindparam("start"), _leaves.c.position < bindparam("stop"))
    .where(_leaves.c.key.is_not(None))
    .order_by(_leaves.c.position)
)
_OF_MATCHES = _log.c.match_id == any_(array("match_ids", ID))
_READ = Precompiled(select(_log).where(_OF_MATCHES).order_by(_log.c.match_id, _log.c.seq))
_DELETE = delete(_log).where(_OF_MATCHES)
_INSERT = insert(_log).from_select(log.c.keys(), select(_ROWS.table))
_ADD_SEGMENT = insert(segments)
_LATEST_SEGMENT = select(segments.c.digest).order_by(segments.c.written_at.desc()).limit(1)
_SEGMENTS = (
    select(segments.c.digest)
    .where(segments.c.digest > bindparam("after"))
    .order_by(segments.c.digest)
    .limit(1000)
)


async def progress(sql: Sql) -> Progress:
    [row] = await sql.fetch(_PROGRESS)
    return Progress(row.folded_to, row.archived_to)


async def move_on(sql: Sql, was: Progress, now: Progress) -> bool:
    """False if another run has moved on meanwhile."""
    before = {"was_folded_to": was.folded_to, "was_archived_to": was.archived_to}
    after = {"now_folded_to": now.folded_to, "now_archived_to": now.archived_to}
    return bool(await sql.value(_MOVE_ON, **before, **after))


async def leaves_before(sql: Sql, before_ms: int) -> int:
    last = await sql.value(_LAST_FILED, before_ms=before_ms)
    return 0 if last is None else int(last) + 1


async def sealed_in(sql: Sql, positions: range) -> list[Sealed]:
    rows = await sql.fetch(_SEALED, start=positions.start, stop=positions.stop)
    return [Sealed(row.position, row.key, row.ended or b"") for row in rows]


async def read_rows(sql: Sql, match_ids: Iterable[str]) -> dict[str, list[LogRow]]:
    return await logs_store.read_rows(sql, match_ids, _READ)


async def replace_logs(sql: Sql, rows: Sequence[LogRow]) -> None:
    await sql.execute(_DELETE, match_ids=[row.match_id for row in rows])
    await sql.execute(_INSERT, **_ROWS.bind(rows))


async def add_segment(sql: Sql, segment: Segment) -> None:
    sizes = {"matches": len(segment.places), "bytes": len(segment.data)}
    await sql.execute(_ADD_SEGMENT, digest=segment.digest, **sizes)


async def latest_segment(sql: Sql) -> bytes | None:
    digest: bytes | None = await sql.value(_LATEST_SEGMENT)
    return digest


async def segments_after(sql: Sql, after: bytes) -> list[bytes]:
    return [row.digest for row in await sql.fetch(_SEGMENTS, after=after)]
