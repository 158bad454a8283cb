"""Reads what a service holds about one player, a page at a time, as JSON Lines."""

import base64
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, TypeAlias

from sqlalchemy import BigInteger, ColumnElement, Select, Table, bindparam, cast, func

from cardclash_proto.bus.v1.calls_pb2 import Caller, ListSetAside
from cardclash_proto.bus.v1.personal_pb2 import GetPersonalData, PersonalData
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID
from cardclash_runtime.errors import unknown_page_token

Fields: TypeAlias = dict[str, Any]

PLAYER = bindparam("player", type_=ID)

# A page ends at the first place after this, which leaves room for a long log in a NATS message.
_PAGE_BYTES = 200_000
_START = -1


@dataclass(frozen=True)
class Holding:
    """One kind of line in an export."""

    kind: str
    rows: Select[Any]  # of PLAYER
    # The tables whose facts about the player these lines give, those with mere copies included.
    covers: tuple[Table, ...]
    # What pages are cut by, if there can be many rows: a whole number that only grows.
    place: ColumnElement[int] | None = None
    rows_at_once: int = 1000


def microseconds(time: ColumnElement[datetime]) -> ColumnElement[int]:
    return cast(func.extract("epoch", time) * 1_000_000, BigInteger)


class Holdings:
    def __init__(
        self,
        sql: Sql,
        holdings: Sequence[Holding],
        complete: Callable[[list[Fields]], Awaitable[list[Fields]]] | None = None,
    ) -> None:
        """`complete` adds to some rows what is kept outside the database."""
        self._sql = sql
        self._complete = complete
        self._holdings = holdings

    def answer_on(self, calls: Calls) -> None:
        calls.answer(GetPersonalData, self.page, carrier=ListSetAside)

    async def page(self, request: GetPersonalData, caller: Caller) -> PersonalData:
        first, after = self._parse(request.place)
        lines = ""
        for holding in self._holdings[first:]:
            found = await self._sql.fetch(_paged(holding), player=caller.player_id, after=after)
            rows = [row._asdict() for row in found]
            for row in await self._complete(rows) if self._complete else rows:
                if holding.place is not None:
                    if len(lines) > _PAGE_BYTES and row["place"] != after:
                        return PersonalData(lines=lines, next_place=f"{holding.kind}.{after}")
                    after = row["place"]
                lines += _line(holding.kind, row)
            if holding.place is not None and len(rows) >= holding.rows_at_once:
                return PersonalData(lines=lines, next_place=f"{holding.kind}.{after}")
            after = _START
        return PersonalData(lines=lines)

    def _parse(self, place: str) -> tuple[int, int]:
        kinds = [holding.kind for holding in self._holdings]
        if not place:
            return 0, _START
        found = re.fullmatch(r"(\w+)\.(-1|[0-9]{1,18})", place)
        if not found or found[1] not in kinds:
            raise unknown_page_token()
        return kinds.index(found[1]), int(found[2])


def _paged(holding: Holding) -> Select[Any]:
    if (place := holding.place) is None:
        return holding.rows
    return (
        holding.rows.add_columns(place.label("place"))
        .where(place > bindparam("after", type_=BigInteger))
        .order_by(place)
        .fetch(holding.rows_at_once, with_ties=True)
    )


def _line(kind: str, row: Fields) -> str:
    fields = {name: value for name, value in row.items() if name != "place"}
    return json.dumps({"record": kind, **fields}, default=_as_text) + "\n"


def _as_text(value: date | bytes) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return (value.astimezone(UTC) if isinstance(value, datetime) else value).isoformat()
