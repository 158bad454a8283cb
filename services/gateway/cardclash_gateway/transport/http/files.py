"""The built web client, held in memory. `make web` builds it from clients/web."""

import gzip
import hashlib
from collections.abc import Mapping
from importlib import resources
from pathlib import PurePosixPath
from typing import NamedTuple

_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}

# No inline script or style, nothing from another host, and no string ever parsed as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes = b""


def plain(status: int, text: str, **headers: str) -> Response:
    return Response(status, {"content-type": _TYPES[".txt"], **headers}, f"{text}\n".encode())


class _File:
    def __init__(self, content_type: str, content: bytes) -> None:
        self._content = content
        self._zipped = gzip.compress(content)
        self._tag = f'W/"{hashlib.sha256(content).hexdigest()[:20]}"'
        self._headers = {
            "content-type": content_type,
            "etag": self._tag,
            "cache-control": "no-cache",
            "vary": "accept-encoding",
            "content-security-policy": _POLICY,
            # An invitation's address is its secret.
            "referrer-policy": "no-referrer",
        }

    def answer(self, headers: Mapping[str, str]) -> Response:
        if self._tag in headers.get("if-none-match", ""):
            return Response(304, self._headers)
        if "gzip" in headers.get("accept-encoding", ""):
            return Response(200, {**self._headers, "content-encoding": "gzip"}, self._zipped)
        return Response(200, self._headers, self._content)


class Files:
    def __init__(self) -> None:
        self._files = {
            f"/{file.name}": _File(content_type, file.read_bytes())
            for file in resources.files(__package__).joinpath("static").iterdir()
            if (content_type := _TYPES.get(PurePosixPath(file.name).suffix))
        }

    def answer(self, path: str, headers: Mapping[str, str]) -> Response:
        if file := self._files.get(path):
            return file.answer(headers)
        # Any other address that a person opens is a screen of the client, which explains dead ones.
        if "text/html" in headers.get("accept", "") or "." not in path:
            return self._files["/index.html"].answer(headers)
        return plain(404, "no such file")
