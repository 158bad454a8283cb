"""The export format: match logs as JSON Lines. docs/auditors/log-format.md is its definition."""

import json
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from cardclash_engine.randomness import fingerprint
from cardclash_engine.table.events import MatchStarted
from cardclash_log import chain, codec
from cardclash_log.export_parts import (
    Closing,
    Note,
    Opening,
    read_closing,
    read_note,
    read_opening,
    typed,
)
from cardclash_log.payments import Entry, Ledger
from cardclash_log.readable import Json, read_both

FORMAT = "cardclash-log"
VERSION = 1
MAX_MATCH_CHARS = 50_000_000
# A match is held in memory, where a value of three characters can take sixty times as much.
MAX_MATCH_VALUES = 3_000_000

_dump = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_load = json.JSONDecoder().decode


class UnreadableExportError(ValueError):
    """The text is not an export that this version can read."""


class CutShortError(Exception):
    """Every line could be read, but some are missing, or stand in for others."""


class EventLine(NamedTuple):
    seq: int
    hash: str
    stored: bytes
    readable: Json


@dataclass
class ExportedMatch:
    """What a file says about one match. None of it has been checked."""

    match_id: str
    fingerprint: bytes
    head: bytes
    length: int
    ledger: Ledger | None
    events: list[EventLine] = field(default_factory=list)
    chars: int = 0
    values: int = 0
    receipt: str = ""
    notes: list[Note] = field(default_factory=list)


@dataclass
class ExportedTournament:
    """What a file says about one tournament, whose matches follow it. None of it is checked."""

    tournament_id: str
    fingerprint: bytes
    head: bytes
    length: int
    ledger: Ledger | None
    has_all_matches: bool
    events: list[EventLine] = field(default_factory=list)
    chars: int = 0
    values: int = 0


Chained: TypeAlias = ExportedMatch | ExportedTournament


def first_line(opening: Opening | None = None) -> str:
    more = opening.as_json() if opening else {}
    return _dump({"type": "export", "format": FORMAT, "version": VERSION, **more}) + "\n"


def last_line(matches: int, closing: Closing | None = None) -> str:
    more = closing.as_json() if closing else {}
    return _dump({"type": "end", "matches": matches, **more}) + "\n"


def match_lines(
    match_id: str,
    events: Sequence[bytes],
    ledger: Ledger | None = None,
    recorded_head: bytes = b"",
    receipt: str = "",
    notes: Sequence[Note] = (),
) -> str:
    """A damaged log is written as it stands, for verification to find."""
    shown, seed = [], b""
    for stored in events:
        try:
            fields, event = read_both(stored)
            if isinstance(event, MatchStarted):
                seed = event.seed
        except codec.UnreadableEventError:
            fields = {}
        shown.append(fields)
    header = {"type": "match", "match_id": match_id, "fingerprint": fingerprint(seed).hex()}
    more: Json = {}
    if receipt:
        more["receipt"] = receipt
    if notes:
        more["notes"] = [note._asdict() for note in notes]
    return chained_lines(header, events, shown, recorded_head, ledger, more)


def chained_lines(
    header: Json,
    events: Sequence[bytes],
    shown: Sequence[Json],
    recorded_head: bytes,
    ledger: Ledger | None,
    more: Json,
) -> str:
    """A line with `header`, the head, the ledger and `more`, and then one for each event."""
    lines, head = [], chain.ORIGIN
    for seq, (stored, fields) in enumerate(zip(events, shown, strict=True)):
        head = chain.link(head, stored)
        text = b2a_base64(stored, newline=False).decode()
        line = {"type": "event", "seq": seq, "event": fields, "bytes": text, "hash": head.hex()}
        lines.append(_dump(line))
    header = header | {"events": len(events), "head": (recorded_head or head).hex()}
    if ledger:
        header["ledger"] = {
            "head": None if ledger.head is None else ledger.head.hex(),
            "entries": [entry._asdict() for entry in ledger.entries],
        }
    return "\n".join([_dump(header | more), *lines, ""])


def export_one(lines: str) -> str:
    """The whole text of an export of one match, from its `match_lines`."""
    return first_line() + lines + last_line(1)


def read_export(lines: Iterable[str]) -> Iterator[ExportedMatch]:
    """One match at a time. Several exports may follow each other."""
    seen: set[str] = set()
    for part in read_parts(lines):
        if isinstance(part, ExportedTournament):
            continue
        if not isinstance(part, ExportedMatch):
            seen.clear()
        elif part.match_id in seen:
            raise held_twice(part.match_id)
        else:
            seen.add(part.match_id)
            yield part


def held_twice(match_id: str) -> CutShortError:
    return CutShortError(f"the export holds match {match_id!a:.40} twice")


def read_parts(lines: Iterable[str]) -> Iterator[Opening | Chained | Closing]:
    """Each export's first line, its tournaments and matches, and its last line, repeats and all."""
    match: Chained | None = None
    count: int | None = None  # of matches since the first line; None outside an export
    goes_on = False
    is_empty = True
    for number, text in enumerate(lines, 1):
        if not (text := text.strip().lstrip("\ufeff")):
            continue
        try:
            line = _load(text)
            kind = line["type"]
            if kind == "event" and match:
                _add_event(match, line, text)
                continue
            if count is None:
                _check_first_line(line)
                count, is_empty = 0, False
                part: Opening | Chained | Closing = read_opening(line)
            elif kind == "match":
                part = _read_match(line)
            elif kind == "tournament":
                part = _read_tournament(line)
            elif kind == "end":
                part, promised = read_closing(line), typed(line, "matches", int)
            else:
                raise UnreadableExportError(f"a line of type {kind!a:.40} does not belong here")
        except UnreadableExportError as error:
            raise UnreadableExportError(f"line {number}: {error}") from None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UnreadableExportError(f"line {number}: {_cause(error, count)}") from None
        if match:
            yield match
        match = None
        if isinstance(part, Opening):
            if part.continues != goes_on:
                raise CutShortError(f"some of the export's proofs are missing before line {number}")
            yield part
        elif not isinstance(part, Closing):
            if goes_on:
                raise CutShortError(f"line {number} has a {kind} among the export's proofs")
            match, count = part, count + isinstance(part, ExportedMatch)
        elif promised != count:
            raise CutShortError(f"the export should hold {promised} matches, but holds {count}")
        else:
            count, goes_on = None, part.more
            yield part
    if match:
        yield match
    if is_empty:
        raise UnreadableExportError("it is empty")
    if count is not None:
        raise CutShortError('the export is cut short: its "end" line is missing')
    if goes_on:
        raise CutShortError("the export is cut short: the last of its proofs are missing")


def _cause(error: Exception, count: int | None) -> str:
    if count is None:
        return "this is not a Card Clash export; `cardclash audit export` makes one"
    if isinstance(error, json.JSONDecodeError):
        return "it is not whole JSON, so the file is truncated or damaged"
    return f"{error} is missing" if isinstance(error, KeyError) else f"it is malformed: {error}"


def _check_first_line(line: Json) -> None:
    if (line["type"], line["format"]) != ("export", FORMAT):
        raise ValueError
    if line["version"] != VERSION:
        raise UnreadableExportError(
            f"the export has version {line['version']!a:.20}, and this program reads {VERSION}"
        )


def _add_event(match: Chained, line: Json, text: str) -> None:
    match.chars += len(text)
    match.values += sum(map(text.count, ",[{"))
    if match.chars > MAX_MATCH_CHARS:
        raise UnreadableExportError(f"a match may take at most {MAX_MATCH_CHARS:,} characters")
    if match.values > MAX_MATCH_VALUES:
        raise UnreadableExportError(f"a match may hold at most {MAX_MATCH_VALUES:,} JSON values")
    stored = a2b_base64(line["bytes"], strict_mode=True)
    match.events.append(EventLine(line["seq"], line["hash"], stored, line["event"]))


def _read_match(line: Json) -> ExportedMatch:
    return ExportedMatch(
        typed(line, "match_id", str),
        bytes.fromhex(line["fingerprint"]),
        bytes.fromhex(line["head"]),
        typed(line, "events", int),
        _read_ledger(line["ledger"]) if "ledger" in line else None,
        receipt=typed(line, "receipt", str) if "receipt" in line else "",
        notes=[read_note(note) for note in line.get("notes", ())],
    )


def _read_tournament(line: Json) -> ExportedTournament:
    return ExportedTournament(
        typed(line, "tournament_id", str),
        bytes.fromhex(line["fingerprint"]),
        bytes.fromhex(line["head"]),
        typed(line, "events", int),
        _read_ledger(line["ledger"]) if "ledger" in line else None,
        typed(line, "all_matches", bool),
    )


def _read_ledger(ledger: Json) -> Ledger:
    entries = [
        Entry._make(typed(entry, name, kind) for name, kind in Entry.__annotations__.items())
        for entry in ledger["entries"]
    ]
    return Ledger(entries, None if ledger["head"] is None else bytes.fromhex(ledger["head"]))
