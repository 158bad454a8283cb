"""The operator's logo, whose kind is told by its content and not by its name."""

import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from cardclash_runtime.settings import SettingsError, variable

MAX_BYTES = 256 * 1024

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/webp": rb"RIFF....WEBP",
}
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


class Logo(NamedTuple):
    content_type: str
    content: bytes


def read_logo(path: Path) -> Logo:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        return Logo(_kind_of(content), content)
    except OSError as error:
        raise SettingsError(f"{variable('brand_logo_file')}: {error.strerror}") from None
    except ValueError as error:
        raise SettingsError(f"{variable('brand_logo_file')}: {error}") from None


def _kind_of(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise ValueError(f"a logo may have at most {MAX_BYTES // 1024} KiB")
    for content_type, signature in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return content_type
    try:
        root = ElementTree.fromstring(content).tag
    except (ElementTree.ParseError, LookupError) as error:
        if b"<svg" in content:
            raise ValueError(f"a browser would not show this SVG: {error}") from None
        root = ""
    if root == "svg":
        raise ValueError(f'a browser would not show this SVG: it needs xmlns="{_SVG_NAMESPACE}"')
    if root != f"{{{_SVG_NAMESPACE}}}svg":
        raise ValueError("expected a PNG, JPEG, WebP or SVG image")
    return "image/svg+xml"
