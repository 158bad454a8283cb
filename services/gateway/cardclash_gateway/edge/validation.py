"""The limits that hold for every request, by each field's type and name.

Whatever passes here is safe to store and to put on the bus. Its owner judges what it means.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message

from cardclash_engine.randomness import MAX_ENTROPY_BYTES
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import is_id

M = TypeVar("M", bound=Message)

MAX_ITEMS = 100
MAX_CHARS = 128
# Each costs some microseconds of Python, and the largest real request has about 300.
MAX_JSON_VALUES = 1000
_LONGER = {
    "old_password": 1024,
    "new_password": 1024,
    "list": 8192,
    "code": 512,
    "url": 1024,
    "reason": 512,
    "note": 300,
    "password": 1024,
    "id_token": 16_384,
    "user_id": 255,
    "subject": 255,
}
# Every other `..._id` is a UUID of ours, and is required unless it is declared optional.
_FREE_FORM_IDS = ("request_id", "deck_id", "card_id", "order_id", "user_id")
_MAX_CAUSE_CHARS = 200
# The last quote is optional, or an unfinished string would be scanned again from each of its own.
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def parse(data: bytes, kind: type[M]) -> M:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise _unreadable(kind) from None


def parse_json(data: bytes, kind: type[M]) -> M:
    if _separators(_JSON_STRING.sub(b"", data)) > MAX_JSON_VALUES:
        raise _unreadable(kind, f": it has more than {MAX_JSON_VALUES} values")
    try:
        return json_format.Parse(data.decode("utf-8-sig"), kind(), ignore_unknown_fields=True)
    except (json_format.ParseError, UnicodeError) as error:
        cause = str(error)[:_MAX_CAUSE_CHARS].encode(errors="replace").decode()
        raise _unreadable(kind, f": {cause}") from None


def _separators(json: bytes) -> int:
    return json.count(b",") + json.count(b"[") + json.count(b"{")


def _unreadable(kind: type[Message], cause: str = "") -> ApiError:
    return invalid(f"the request is not a valid {kind.DESCRIPTOR.name}{cause}")


def validate(message: Message) -> None:
    for check in _checks(message.DESCRIPTOR):
        check(message)


@cache
def _checks(descriptor: Descriptor) -> list[Callable[[Any], None]]:
    checks: list[Callable[[Any], None]] = []
    for oneof in descriptor.oneofs:
        members = {field.name: _value_check(field) for field in oneof.fields}
        if any(members.values()):
            checks.append(_of_oneof(oneof.name, members))
    for field in descriptor.fields:
        check = _value_check(field)
        if field.is_repeated:
            checks.append(_of_list(field.name, check))
        elif check and not field.containing_oneof:
            checks.append(_of_field(field.name, check))
        elif field.name == "slot":
            checks.append(_has_slot)
    return checks


def _has_slot(message: Any) -> None:
    if not message.HasField("slot"):
        raise invalid("slot is required")


def _of_field(name: str, check: Callable[[Any], None]) -> Callable[[Any], None]:
    return lambda message: check(getattr(message, name))


def _of_oneof(name: str, members: dict[str, Callable[[Any], None] | None]) -> Callable[[Any], None]:
    def check_member(message: Any) -> None:
        if (member := message.WhichOneof(name)) and (check := members[member]):
            check(getattr(message, member))

    return check_member


def _of_list(name: str, check: Callable[[Any], None] | None) -> Callable[[Any], None]:
    def check_items(message: Any) -> None:
        items = getattr(message, name)
        if len(items) > MAX_ITEMS:
            raise invalid(f"{name} may have at most {MAX_ITEMS} items")
        for item in items if check else ():
            assert check
            check(item)

    return check_items


def _value_check(field: FieldDescriptor) -> Callable[[Any], None] | None:
    name = field.name
    most = _LONGER.get(name, MAX_CHARS)

    def check_id(value: str) -> None:
        if not is_id(value):
            raise invalid(f"{name} must be a lower-case UUID" if value else f"{name} is required")

    def check_text(value: str) -> None:
        if len(value) > most:
            raise invalid(f"{name} may have at most {most} characters")
        # Legal in protobuf, but PostgreSQL cannot store it.
        if "\0" in value:
            raise invalid(f"{name} has a NUL character")

    def check_bytes(value: bytes) -> None:
        if len(value) > MAX_ENTROPY_BYTES:
            raise invalid(f"{name} may have at most {MAX_ENTROPY_BYTES} bytes")

    if field.type == field.TYPE_STRING:
        return check_id if name.endswith("_id") and name not in _FREE_FORM_IDS else check_text
    if field.type == field.TYPE_BYTES:
        return check_bytes
    return validate if field.type == field.TYPE_MESSAGE else None
