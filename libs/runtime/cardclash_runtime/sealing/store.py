"""A sealed log's SQL."""

import json
from collections.abc import Iterable, Sequence

from sqlalchemy import (
    BigInteger,
    Float,
    LargeBinary,
    Text,
    any_,
    bindparam,
    case,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from cardclash_runtime.database.clock import NOW_MS
from cardclash_runtime.database.connections import Connection, Sql
from cardclash_runtime.database.statements import Precompiled, Rows, array
from cardclash_runtime.sealing.model import Head, State, StoredLeaf, Stray
from cardclash_runtime.sealing.tables import SealTables
from cardclash_seal import tree
from cardclash_seal.checkpoints import Checkpoint
from cardclash_seal.errors import ProofError

_LEAVES = Rows(
    "new_leaves",
    position=BigInteger,
    filed_ms=BigInteger,
    key=Text,
    leaf=LargeBinary,
    nodes=LargeBinary,
)
_LIMIT = bindparam("limit", type_=BigInteger)


class Store:
    def __init__(self, tables: SealTables) -> None:
        queue, leaves, heads, state = tables
        oldest = select(queue.c.since).order_by(queue.c.id).limit(1).scalar_subquery()
        since = case((state.c.backlog_after.is_(None), oldest), else_=state.c.since)
        waited_s = func.extract("epoch", func.now() - since).cast(Float).label("waited_s")
        read_state = select(state.c.backlog_after, state.c.restored, waited_s, NOW_MS)
        self._state = Precompiled(read_state)
        self._lock = Precompiled(read_state.with_for_update(of=state, skip_locked=True))
        self._move_on = update(state).values(backlog_after=bindparam("after"), restored=False)

        latest = select(heads).order_by(heads.c.number.desc()).limit(1)
        self._head = Precompiled(latest)
        self._head_of = Precompiled(latest.where(heads.c.origin == bindparam("origin")))

        first = select(queue.c.id).order_by(queue.c.id).limit(_LIMIT).scalar_subquery()
        taken = delete(queue).where(queue.c.id == any_(func.array(first)))
        self._take = Precompiled(taken.returning(queue.c.key))
        self._positions = Precompiled(
            select(leaves.c.key, leaves.c.position).where(leaves.c.key == any_(array("keys", Text)))
        )
        self._nodes = Precompiled(
            select(leaves.c.position, leaves.c.nodes).where(
                leaves.c.position == any_(array("positions", BigInteger))
            )
        )
        added = insert(leaves).from_select(leaves.c.keys(), select(_LEAVES.table)).cte("added")
        head = {
            column.name: bindparam(f"head_{column.name}", type_=column.type) for column in heads.c
        }
        self._save = Precompiled(insert(heads).values(head).add_cte(added))

        self._leaves = Precompiled(
            select(leaves.c.position, leaves.c.key, leaves.c.leaf)
            .where(leaves.c.position >= bindparam("start"), leaves.c.position < bindparam("stop"))
            .order_by(leaves.c.position)
        )
        self._last_before = Precompiled(
            select(leaves.c.position, leaves.c.filed_ms)
            .where(leaves.c.filed_ms < bindparam("at_ms"))
            .order_by(leaves.c.filed_ms.desc(), leaves.c.position.desc())
            .limit(1)
        )

        keys = array("keys", Text)
        queued = select(queue.c.key).where(queue.c.key == any_(keys))
        asked = func.unnest(keys).table_valued("key").render_derived(name="asked")
        position = select(leaves.c.position).where(leaves.c.key == asked.c.key).scalar_subquery()
        in_backlog = select(state.c.backlog_after.is_not(None)).scalar_subquery()
        # One statement, or a row that is sealed meanwhile would be neither here nor there.
        self._whereabouts = Precompiled(
            select(asked.c.key, position, or_(in_backlog, asked.c.key.in_(queued)))
        )
        size = latest.with_only_columns(heads.c.size).scalar_subquery()
        ends = select(func.min(leaves.c.position), func.max(leaves.c.position), size)
        self._ends = Precompiled(ends)

    async def state(self, sql: Sql) -> State:
        [row] = await sql.fetch(self._state)
        return State(*row)

    async def lock(self, sql: Connection) -> State | None:
        """None while another replica is in a round."""
        row = await sql.fetch_one(self._lock)
        return State(*row) if row else None

    async def move_on(self, sql: Connection, backlog_after: str | None) -> None:
        await sql.execute(self._move_on, after=backlog_after)

    async def head(self, sql: Sql, origin: str = "") -> Head | None:
        row = await (
            sql.fetch_one(self._head_of, origin=origin) if origin else sql.fetch_one(self._head)
        )
        if row is None:
            return None
        checkpoint, totals = Checkpoint(row.origin, row.size, row.root), json.loads(row.totals)
        return Head(row.number, checkpoint, row.beginning, row.filed_ms, totals, row.note)

    async def take_queued(self, sql: Connection, limit: int) -> list[str]:
        return [row.key for row in await sql.fetch(self._take, limit=limit)]

    async def positions(self, sql: Sql, keys: Iterable[str]) -> dict[str, int]:
        return {row.key: row.position for row in await sql.fetch(self._positions, keys=list(keys))}

    async def save(self, sql: Connection, leaves: Sequence[StoredLeaf], head: Head) -> None:
        await sql.execute(
            self._save,
            **_LEAVES.bind(leaves),
            head_number=head.number,
            head_origin=head.checkpoint.origin,
            head_beginning=head.beginning,
            head_size=head.checkpoint.size,
            head_root=head.checkpoint.root,
            head_filed_ms=head.filed_ms,
            head_totals=json.dumps(head.totals),
            head_note=head.note,
        )

    async def hashes(self, sql: Sql, spans: Sequence[range]) -> list[bytes]:
        nodes = {node for span in spans for node in tree.nodes_of(span)}
        rows = await sql.fetch(self._nodes, positions=list({node.last for node in nodes}))
        stored, size = {row.position: row.nodes for row in rows}, tree.HASH_BYTES
        if missing := [node.last for node in nodes if node.last not in stored]:
            raise ProofError(f"leaf {min(missing)} is gone")
        found = {node: stored[node.last][node.level * size :][:size] for node in nodes}
        return [tree.span_hash(span, found) for span in spans]

    async def frontier(self, sql: Sql, size: int) -> tree.Frontier:
        nodes = tree.nodes_of(range(size))
        spans = [range(last + 1 - (1 << level), last + 1) for last, level in nodes]
        return tree.Frontier(size, await self.hashes(sql, spans))

    async def leaves(self, sql: Sql, span: range) -> list[tuple[str | None, bytes]]:
        """Each with the key that it is stored under."""
        rows = await sql.fetch(self._leaves, start=span.start, stop=span.stop)
        if len(rows) != len(span):
            raise ProofError(f"leaf {min(set(span) - {row.position for row in rows})} is gone")
        return [(row.key, row.leaf) for row in rows]

    async def strays(self, sql: Sql, keys: Sequence[str], span: range) -> list[Stray]:
        """Those of `keys` that have no leaf in `span`."""
        return [
            Stray(key, position, position is None and is_due)
            for key, position, is_due in await sql.fetch(self._whereabouts, keys=list(keys))
            if position is None or position not in span
        ]

    async def refuse_leaves_outside_the_tree(self, sql: Sql) -> None:
        [(first, last, size)] = await sql.fetch(self._ends)
        if first is not None and (first < 0 or last >= (size or 0)):
            raise ProofError(f"leaf {first if first < 0 else last} is in no checkpoint")

    async def last_filed_before(self, sql: Sql, at_ms: int) -> tuple[int, int]:
        """Its index and time. Leaf 0 if there is none."""
        row = await sql.fetch_one(self._last_before, at_ms=at_ms)
        return (row.position, row.filed_ms) if row else (0, 0)
