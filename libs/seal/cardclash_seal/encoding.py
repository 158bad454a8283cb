"""Strict readers, so that each value has one spelling."""

import base64
import re
from contextlib import suppress

from cardclash_seal.errors import MalformedError
from cardclash_seal.tree import HASH_BYTES, MAX_SIZE


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: str, what: str) -> bytes:
    with suppress(ValueError):
        if to_base64(data := base64.b64decode(text)) == text:
            return data
    raise MalformedError(f"{what} is not base64")


def read_hash(text: str, what: str) -> bytes:
    if len(data := from_base64(text, what)) != HASH_BYTES:
        raise MalformedError(f"{what} does not have {HASH_BYTES} bytes")
    return data


def read_count(text: str, what: str) -> int:
    if not re.fullmatch(r"0|[1-9][0-9]{0,18}", text) or int(text) > MAX_SIZE:
        raise MalformedError(f"{what} is not a whole number below 2^63")
    return int(text)


def check_text(text: str, what: str, max_chars: int) -> None:
    if len(text) > max_chars:
        raise MalformedError(f"{what} has more than {max_chars:,} characters")
    if re.search(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]", text):
        raise MalformedError(f"{what} has a control character, or is not UTF-8")
