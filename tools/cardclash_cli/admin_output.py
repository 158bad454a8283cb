"""Rows as a table, CSV or JSON. Players' text is harmless in each."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import typer

from cardclash_cli.output import fail, print_json, printable

Row: TypeAlias = Mapping[str, Any]

# A spreadsheet runs a cell that starts with one of these, or with its full-width form.
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        fail("give either --json or --csv")


def print_rows(name: str, rows: Sequence[Row], as_json: bool, as_csv: bool = False) -> None:
    if as_json:
        print_json({name: rows})
    elif as_csv:
        print_csv(rows)
    else:
        print_table(rows, f"No {name.replace('_', ' ')}.")


def print_fields(row: Row, as_json: bool) -> None:
    if as_json:
        print_json(row)
    else:
        width = max(map(len, row))
        print_lines(f"{name.replace('_', ' '):<{width}}  {_text(row[name])}" for name in row)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(printable(line))


def print_table(rows: Sequence[Row], if_empty: str = "None.") -> None:
    from rich.cells import cell_len

    if not rows:
        typer.echo(if_empty)
        return
    columns = []
    for name in rows[0]:
        cells = [name.replace("_", " ").upper(), *(printable(_text(row[name])) for row in rows)]
        width = max(map(cell_len, cells))
        is_number = any(type(row[name]) in (int, float) for row in rows)
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append([g + c if is_number else c + g for c, g in zip(cells, gaps, strict=True)])
    for line in zip(*columns, strict=True):
        typer.echo("  ".join(line).rstrip())


def print_csv(rows: Sequence[Row], columns: Sequence[str] = ()) -> None:
    columns = columns or list(rows[0] if rows else ())
    # Every text is quoted, so that a spreadsheet that splits on ; cannot start a cell inside one.
    out = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    out.writerows([columns] if columns else [])
    out.writerows([_cell(row.get(name)) for name in columns] for row in rows)


def _text(value: Any) -> str:
    if value is None or value == "":
        return "-"
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "-"
    if type(value) is int:
        return f"{value:,}"
    return f"{value:.3g}" if isinstance(value, float) and value < 1 else str(value)


def _cell(value: Any) -> Any:
    if isinstance(value, int | float):
        return value
    text = printable(", ".join(map(str, value)) if isinstance(value, list) else value or "")
    return f"'{text}" if text.lstrip().startswith(_FORMULA) else text
