"""The built web client, held in memory. `make web` builds it from clients/web."""

import gzip
import hashlib
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import PurePosixPath
from typing import NamedTuple

from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.http.logo import read_logo
from cardclash_gateway.transport.http.page import page_at, with_colours
from cardclash_gateway.transport.http.palette import palette, theme_of
from cardclash_gateway.transport.http.prefix import prefix_of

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
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors {}; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
# An SVG that is opened by itself is a document, on the origin that holds the players' tokens.
_LOGO_POLICY = "sandbox; script-src 'none'; frame-ancestors 'none'"
# In folders. No screen's address is as deep.
_DEEPEST = 4


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes = b""


def plain(status: int, text: str, **headers: str) -> Response:
    return Response(status, {"content-type": _TYPES[".txt"], **headers}, f"{text}\n".encode())


def _allowing(source: str, page: Response) -> Response:
    if not source:
        return page
    name, own = "content-security-policy", "connect-src 'self'"
    policy = page.headers[name].replace(own, f"{own} {source}")
    return page._replace(headers={**page.headers, name: policy})


class _File:
    def __init__(self, content_type: str, content: bytes, policy: str) -> None:
        self._content = content
        self._zipped = gzip.compress(content)
        self._tag = f'W/"{hashlib.sha256(content).hexdigest()[:20]}"'
        self._headers = {
            "content-type": content_type,
            "etag": self._tag,
            "cache-control": "no-cache",
            "vary": "accept-encoding",
            "content-security-policy": policy,
            # An invitation's address is its secret.
            "referrer-policy": "no-referrer",
        }

    def answer(self, headers: Mapping[str, str]) -> Response:
        if self._tag in headers.get("if-none-match", ""):
            return Response(304, self._headers)
        if "gzip" in headers.get("accept-encoding", ""):
            return Response(200, {**self._headers, "content-encoding": "gzip"}, self._zipped)
        return Response(200, self._headers, self._content)


def _read(folder: str) -> dict[str, bytes]:
    return {
        file.name: file.read_bytes()
        for file in resources.files(__package__).joinpath(folder).iterdir()
        if PurePosixPath(file.name).suffix in _TYPES
    }


class _Console:
    """The staff's page. Nobody may frame it, and its relative links hold under any prefix."""

    def __init__(self) -> None:
        built, policy = _read("static/staff"), _POLICY.format("'none'")
        page = built.pop("index.html").decode()
        self._files = {
            f"/staff/{name}": _File(_TYPES[PurePosixPath(name).suffix], content, policy)
            for name, content in built.items()
        }
        self._pages = [
            _File(_TYPES[".html"], page.replace('"./', f'"{root}').encode(), policy)
            for root in ("staff/", *("../" * depth for depth in range(_DEEPEST)))
        ]

    def answer(self, path: str, headers: Mapping[str, str]) -> Response:
        if file := self._files.get(path):
            return file.answer(headers)
        if "." in path or path.count("/") > len(self._pages):
            return plain(404, "no such file")
        return self._pages[path.count("/") - 1].answer(headers)


class Files:
    def __init__(self, settings: GatewaySettings, page_may_call: Callable[[], str] = str) -> None:
        """`page_may_call` gives a source for `connect-src`, or nothing. Discovery can change it."""
        self._page_may_call = page_may_call
        built, self._console = _read("static"), _Console()
        policy = _POLICY.format(" ".join(settings.frame_ancestors) or "'none'")
        page, styles = built.pop("index.html").decode(), built["app.css"].decode()
        colours = palette(theme_of(styles), settings.brand_accent, settings.brand_background)
        built["app.css"] = with_colours(styles, colours).encode()
        self._files = {
            f"/{name}": _File(_TYPES[PurePosixPath(name).suffix], content, policy)
            for name, content in built.items()
        }
        if settings.brand_logo_file:
            self._files["/logo"] = _File(*read_logo(settings.brand_logo_file), _LOGO_POLICY)
        # With no prefix set the links are relative, in case a proxy strips one all the same.
        relative = ["./", *("../" * depth for depth in range(1, _DEEPEST + 1)), "/"]
        prefix = prefix_of(settings.public_url)
        self._pages = [
            _File(_TYPES[".html"], page_at(root, page, settings, colours).encode(), policy)
            for root in ([f"{prefix}/"] if prefix else relative)
        ]

    def answer(self, path: str, headers: Mapping[str, str]) -> Response:
        if f"{path}/".startswith("/staff/"):
            return self._console.answer(path, headers)
        if file := self._files.get(path):
            return file.answer(headers)
        # Any other address that a person opens is a screen of the client, which explains dead ones.
        if "text/html" in headers.get("accept", "") or "." not in path or path == "/index.html":
            page = self._pages[min(path.count("/"), len(self._pages)) - 1].answer(headers)
            return _allowing(self._page_may_call(), page)
        return plain(404, "no such file")
