"""Makes a webhook's HTTP request. Nothing that an endpoint does can hold it up for long."""

import asyncio
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pyqwest

from cardclash_runtime.settings import SettingsError, variable

TIMEOUT_S = 10
# An answer's body is read only so that its connection can be used again.
_MAX_BODY_BYTES = 16_384
_BODY_S = 0.1


class Poster:
    def __init__(self, ca_file: Path | None, timeout_s: float = TIMEOUT_S) -> None:
        self._timeout_s = timeout_s
        try:
            self._authority = ca_file.read_bytes() if ca_file else None
            if ca_file:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca_file)
        except OSError as error:
            raise SettingsError(f"{variable('webhook_ca_file')}: {error}") from None

    @cached_property
    def _transport(self) -> pyqwest.HTTPTransport:
        return pyqwest.HTTPTransport(
            tls_ca_cert=self._authority,
            tls_include_system_certs=True,
            http_version=pyqwest.HTTPVersion.HTTP1,
            follow_redirects=False,
            use_system_dns=True,
            enable_gzip=False,
            enable_brotli=False,
            enable_zstd=False,
            enable_otel=False,
        )

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> str:
        """Why it failed, or nothing if it was accepted."""
        try:
            async with asyncio.timeout(self._timeout_s):
                request = pyqwest.Request("POST", url, pyqwest.Headers(headers.items()), body)
                response = await self._transport.execute(request)
        except TimeoutError:
            return f"no answer in {self._timeout_s:g} s"
        except Exception as error:  # noqa: BLE001 (the library has no base class for them)
            # The URL's query may hold a token, and this goes into the log.
            return str(error).replace(f" for url ({url})", "") or type(error).__name__
        await _drain(response)
        if 200 <= response.status < 300:
            return ""
        is_redirect = 300 <= response.status < 400
        return f"HTTP {response.status}" + (": redirects are not followed" if is_redirect else "")


async def _drain(response: pyqwest.Response) -> None:
    """The status has decided, whatever happens here."""
    left = _MAX_BODY_BYTES
    with suppress(Exception):
        async with response, asyncio.timeout(_BODY_S):
            async for chunk in response.content:
                if (left := left - len(chunk)) < 0:
                    break
