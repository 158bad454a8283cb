"""Building blocks for SQLAlchemy Core statements, which are built once and take named binds."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from sqlalchemy import ARRAY, BindParameter, ClauseElement, Executable, Uuid, bindparam, func
from sqlalchemy.dialects.postgresql import psycopg
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.selectable import TableValuedAlias
from sqlalchemy.types import TypeEngine

from cardclash_runtime.database import arrays

# Ids are strings in Python, as they are in the protos.
ID = Uuid(as_uuid=False)

SqlType: TypeAlias = TypeEngine[Any] | type[TypeEngine[Any]]


def array(name: str, of: SqlType) -> BindParameter[Any]:
    """A bind that takes a list. Compare with `== any_(…)`: `in_` makes new SQL for each length."""
    return bindparam(name, type_=ARRAY(of, dimensions=1))


class Rows:
    """A batch of rows as a table to select from. It binds one array for each column.

    Unlike `values([...])` it is the same statement for any number of rows, so it is prepared once.
    """

    def __init__(self, name: str, /, **columns: SqlType) -> None:
        self._binds = [f"{name}__{column}" for column in columns]
        self.arrays = dict(zip(columns, map(array, self._binds, columns.values()), strict=True))
        self.table: TableValuedAlias = (
            func.unnest(*self.arrays.values()).table_valued(*columns).render_derived(name=name)
        )
        self.c = self.table.c

    def bind(self, rows: Iterable[Sequence[Any]]) -> dict[str, list[Any]]:
        columns = list(zip(*rows, strict=True)) or [()] * len(self._binds)
        return dict(zip(self._binds, map(list, columns), strict=True))


class Precompiled:
    """A statement of the hot path: compiled once by SQLAlchemy, and run on psycopg's cursor.

    That saves most of a small statement's CPU. Values go to the driver and come back as they are,
    without SQLAlchemy's conversions, so bind lists rather than tuples, and no enums or JSON.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self.statement = statement

    @cached_property
    def _compiled(self) -> SQLCompiler:
        compiled = self.statement.compile(dialect=psycopg.dialect())  # type: ignore[no-untyped-call]
        assert isinstance(compiled, SQLCompiler)
        assert not compiled.post_compile_params, "`in_` cannot be precompiled: use `any_`"
        return compiled

    @cached_property
    def text(self) -> str:
        return str(self._compiled)

    @cached_property
    def _constants(self) -> dict[str, Any]:
        binds = self._compiled.bind_names.items()
        return {name: bind.effective_value for bind, name in binds if not bind.required}

    @cached_property
    def _packers(self) -> dict[str, Callable[[Any], arrays.Packed]]:
        return {
            name: pack
            for bind, name in self._compiled.bind_names.items()
            if isinstance(bind.type, ARRAY)
            and (pack := arrays.packer(bind.type.item_type.compile(self._compiled.dialect)))
        }

    def values(self, binds: dict[str, Any]) -> dict[str, Any]:
        """What to send with `text`."""
        values = self._constants | binds
        for name, pack in self._packers.items():
            if values[name] is not None:
                values[name] = pack(values[name])
        return values


Statement: TypeAlias = Executable | Precompiled
