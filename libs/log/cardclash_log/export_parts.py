"""What an export holds beside its logs: its period, its proofs, and notes on its matches.

All are keys of the lines that release 0.1.0 knows, since its reader refuses any other line.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from cardclash_log.readable import Json
from cardclash_proto.v1.play_pb2 import AttachRequest

END_OF_TIME_MS = 10**14
# How far a leaf's filing may be from its own time, by a slow commit or by the hosts' clocks.
FILING_SLACK_MS = 60_000

_KINDS = {int: "a whole number", str: "text", bool: "true or false", list: "a list"}


class Period(NamedTuple):
    from_ms: int
    to_ms: int

    def holds(self, at_ms: int) -> bool:
        return self.from_ms <= at_ms < self.to_ms


class Note(NamedTuple):
    """What a gateway knew of a seat, and the match's log does not hold."""

    player_id: str
    at_ms: int  # Unix time
    reason: str
    # A refused pick, as an AttachRequest in hex. Empty for a stream that the server closed.
    command: str

    def request(self) -> AttachRequest:
        try:
            return AttachRequest.FromString(bytes.fromhex(self.command))
        except (ValueError, DecodeError):
            raise ValueError("a note's command is damaged") from None


class Opening(NamedTuple):
    period: Period | None = None
    keys: Sequence[str] = ()
    continues: bool = False  # it only brings more proofs of the export before it

    def as_json(self) -> Json:
        period = self.period and self.period._asdict()
        return _unless_empty(period=period, keys=self.keys, continues=self.continues)


class Stretch(NamedTuple):
    """Neighbouring leaves of a sealed log, and what ties them to its checkpoint."""

    log: str
    spans_period: bool  # else it only brings leaves of the export's matches
    start: int
    size: int
    checkpoint: str  # empty if the log is not signed
    before: Sequence[bytes]
    after: Sequence[bytes]
    leaves: Sequence[bytes]

    def as_json(self) -> Json:
        return self._asdict() | {
            "before": [b2a_base64(one, newline=False).decode() for one in self.before],
            "after": [b2a_base64(one, newline=False).decode() for one in self.after],
            # Only a damaged leaf is not ASCII.
            "leaves": [leaf.decode("latin-1") for leaf in self.leaves],
        }


class Closing(NamedTuple):
    period: Period | None = None
    stretches: Sequence[Stretch] = ()
    more: bool = False

    def as_json(self) -> Json:
        period = self.period and self.period._asdict()
        sealed = [stretch.as_json() for stretch in self.stretches]
        return _unless_empty(period=period, more=self.more, sealed=sealed)


def _unless_empty(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value}


def typed(line: Json, name: str, kind: type) -> Any:
    if type(line[name]) is not kind:
        raise TypeError(f"{name!r} must be {_KINDS[kind]}")
    return line[name]


def _optional(line: Json, name: str, kind: type) -> Any:
    return typed(line, name, kind) if name in line else kind()


def _texts(line: Json, name: str) -> list[str]:
    return [typed({name: one}, name, str) for one in _optional(line, name, list)]


def _read_period(line: Json) -> Period | None:
    if "period" not in line:
        return None
    period = Period._make(typed(line["period"], name, int) for name in Period._fields)
    if not 0 <= period.from_ms <= period.to_ms < END_OF_TIME_MS:
        raise ValueError("its period does not run from one date to a later")
    return period


def read_opening(line: Json) -> Opening:
    return Opening(_read_period(line), _texts(line, "keys"), _optional(line, "continues", bool))


def read_closing(line: Json) -> Closing:
    stretches = [_read_stretch(one) for one in _optional(line, "sealed", list)]
    return Closing(_read_period(line), stretches, _optional(line, "more", bool))


def _read_stretch(fields: Json) -> Stretch:
    return Stretch(
        typed(fields, "log", str),
        typed(fields, "spans_period", bool),
        typed(fields, "start", int),
        typed(fields, "size", int),
        typed(fields, "checkpoint", str),
        [a2b_base64(one, strict_mode=True) for one in _texts(fields, "before")],
        [a2b_base64(one, strict_mode=True) for one in _texts(fields, "after")],
        [leaf.encode("latin-1") for leaf in _texts(fields, "leaves")],
    )


def read_note(fields: Json) -> Note:
    note = Note._make(typed(fields, name, kind) for name, kind in Note.__annotations__.items())
    if not 0 <= note.at_ms < END_OF_TIME_MS:
        raise ValueError("a note's time is not a date")
    note.request()
    return note
