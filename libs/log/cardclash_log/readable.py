"""The readable twin of an event's bytes: its protobuf fields as JSON values."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeAlias

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from cardclash_engine.table.events import Event
from cardclash_log import codec

Json: TypeAlias = dict[str, Any]
_Convert: TypeAlias = Callable[[Any], Any]

# Moves and connections are this short, and apart from their times come in few forms.
_REPEATING_BYTES = 20


def read_both(stored: bytes) -> tuple[Json, Event]:
    """An event's readable fields, which must not be changed, and the event itself."""
    message = codec.parse(stored)
    if len(stored) > _REPEATING_BYTES:
        return readable(message), codec.read_event(message)
    at_ms, message.at_ms = message.at_ms, 0
    fields, event = _read_timeless(message.SerializeToString())
    return {**fields, "at_ms": at_ms}, event


@lru_cache(maxsize=8192)
def _read_timeless(stored: bytes) -> tuple[Json, Event]:
    message = codec.parse(stored)
    return readable(message), codec.read_event(message)


def readable(message: Message) -> Json:
    """Fields by their .proto names, with enums by name and bytes in hex."""
    fields: Json = _converter(message.DESCRIPTOR)(message)
    return fields


@cache
def _converter(descriptor: Any) -> _Convert:
    # protobuf's own json_format takes longer than all the rest of a verification.
    fields = [(field.name, _field_converter(field)) for field in descriptor.fields]
    always = [pair for pair in fields if not descriptor.fields_by_name[pair[0]].has_presence]
    optional = [
        name
        for name, field in descriptor.fields_by_name.items()
        if field.has_presence and not field.containing_oneof
    ]
    oneofs = [oneof.name for oneof in descriptor.oneofs]
    converters = dict(fields)

    def convert(message: Any) -> Json:
        out = {}
        for name, inner in always:
            out[name] = inner(getattr(message, name)) if inner else getattr(message, name)
        for name in optional:
            if message.HasField(name):
                out[name] = _apply(converters[name], getattr(message, name))
        for oneof in oneofs:
            if name := message.WhichOneof(oneof):
                out[name] = _apply(converters[name], getattr(message, name))
        return out

    return convert


def _apply(convert: _Convert | None, value: Any) -> Any:
    return convert(value) if convert else value


def _field_converter(field: Any) -> _Convert | None:
    """None if the field's value is already JSON."""
    one = _value_converter(field)
    if not field.is_repeated:
        return one
    return (lambda values: [one(value) for value in values]) if one else list


def _value_converter(field: Any) -> _Convert | None:
    if field.type == FieldDescriptor.TYPE_MESSAGE:
        return _converter(field.message_type)
    if field.type == FieldDescriptor.TYPE_ENUM:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    return bytes.hex if field.type == FieldDescriptor.TYPE_BYTES else None


def first_difference(found: Any, right: Any, path: str = "") -> tuple[str, Any, Any] | None:
    """The path of the first value that differs, and both values there.

    A field may be absent if its value is empty, as in an export made before the field existed.
    """
    if isinstance(found, dict) and isinstance(right, dict):
        parts = [
            (found.get(name), right.get(name), f"{path}.{name}".lstrip("."))
            for name in {**right, **found}
            if name in found or not _is_default(right[name])
        ]
    elif isinstance(found, list) and isinstance(right, list) and len(found) == len(right):
        parts = [(a, b, f"{path}[{n}]") for n, (a, b) in enumerate(zip(found, right, strict=True))]
    else:
        return None if found == right else (path, found, right)
    return next(filter(None, (first_difference(*part) for part in parts)), None)


def _is_default(value: Any) -> bool:
    return value in (0, "", []) or (isinstance(value, str) and value.endswith("_UNSPECIFIED"))
