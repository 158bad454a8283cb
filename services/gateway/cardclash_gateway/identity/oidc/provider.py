"""Keeps the provider's endpoints and keys, and verifies ID tokens with them.

Only signing in needs the provider. While it is away, the last keys that it gave stay in use.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyqwest
import structlog

from cardclash_gateway import metrics
from cardclash_gateway.edge.limits import Rate
from cardclash_gateway.identity.oidc import documents, id_tokens
from cardclash_gateway.identity.oidc.documents import Endpoints, Key, ProviderError
from cardclash_gateway.identity.oidc.id_tokens import IdToken, IdTokenError
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.settings import SettingsError, variable

DUE_CHECK_S = 1.0
REFRESH_S = 300.0
RETRY_S = 10.0
TIMEOUT_S = 4.0
MAX_ANSWER_BYTES = 256 * 1024
# Readings that tokens can cause: two at once, and then one in each RETRY_S.
_BURST = 2
_HTTP_ERRORS = (OSError, pyqwest.ReadError, pyqwest.WriteError, pyqwest.RemoteProtocolError)

log = structlog.get_logger()


class Provider:
    def __init__(
        self,
        issuer: str,
        client_id: str,
        ca_file: Path | None = None,
        now_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self.issuer = issuer
        self.client_id = client_id
        self.endpoints: Endpoints | None = None
        self._keys: tuple[Key, ...] = ()
        self._http = _http_client(ca_file)
        self._now_s = now_s
        self._extra_readings = Rate(_BURST, _BURST * RETRY_S, "readings", now_s)
        self._reading: asyncio.Task[None] | None = None
        self._due_at_s = now_s()
        self._is_up = False

    async def keep_current(self) -> None:
        """Without this, a key that the provider has withdrawn would be believed for ever."""
        if self._now_s() >= self._due_at_s:
            await self._shared_reading()

    async def verify(self, text: str) -> IdToken:
        try:
            token = id_tokens.read(text, self.issuer, self.client_id, time.time())
            with suppress(IdTokenError):
                id_tokens.check_signature(token, self._keys)
                return token
            await self._check_with_new_keys(token)
        except IdTokenError as error:
            metrics.ID_TOKENS_REFUSED.labels(error.cause).inc()
            raise
        return token

    async def _check_with_new_keys(self, token: IdToken) -> None:
        wait_s = 0.0 if self._reading else self._extra_readings.wait_or_spend_s(self.issuer)
        if not wait_s:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._shared_reading(), TIMEOUT_S)
        try:
            id_tokens.check_signature(token, self._keys)
        except IdTokenError as error:
            if error.cause != "key":
                raise
            if self._reading or not self._is_up:
                cause = "the sign-in provider is not answering, so its key cannot be fetched"
                raise UnavailableError(cause, wait_s or 1) from None
            raise IdTokenError("key", error.fault, retry_after_s=wait_s) from None

    def _shared_reading(self) -> asyncio.Future[None]:
        """All who ask meanwhile share one reading, which outlives any that give up."""
        self._reading = self._reading or asyncio.create_task(self._read())
        return asyncio.shield(self._reading)

    async def _read(self) -> None:
        try:
            found = await self._get(documents.discovery_url(self.issuer))
            self.endpoints = documents.read_endpoints(found, self.issuer)
            self._keys = documents.read_keys(await self._get(self.endpoints.keys))
            self._is_up = True
        except ProviderError as error:
            log.warning("the sign-in provider could not be read", cause=str(error))
            self._is_up = False
        finally:
            self._reading = None
        self._due_at_s = self._now_s() + (REFRESH_S if self._is_up else RETRY_S)
        metrics.PROVIDER_DOWN.set(not self._is_up)

    async def _get(self, url: str) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(TIMEOUT_S), self._http.stream("GET", url) as response:
                if response.status != 200:
                    raise ProviderError(f"{url} answered with HTTP {response.status}")
                async for part in response.content:
                    body += part
                    if len(body) > MAX_ANSWER_BYTES:
                        raise ProviderError(f"{url} sent more than {MAX_ANSWER_BYTES:,} bytes")
        except TimeoutError:
            raise ProviderError(f"{url} took more than {TIMEOUT_S:g} s") from None
        # pyqwest gives the last two for a URL that it cannot parse, and for any other failure.
        except (*_HTTP_ERRORS, ValueError, RuntimeError) as error:
            raise ProviderError(f"{url}: {error}") from None
        return bytes(body)


def _http_client(ca_file: Path | None) -> pyqwest.Client:
    try:
        transport = pyqwest.HTTPTransport(
            tls_ca_cert=ca_file.read_bytes() if ca_file else None,
            tls_include_system_certs=ca_file is None,
            use_system_dns=True,
            # A redirect could lead away from TLS, and a small answer could unpack to any size.
            follow_redirects=False,
            enable_gzip=False,
            enable_brotli=False,
            enable_zstd=False,
            enable_otel=False,
            pool_max_idle_per_host=0,
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise SettingsError(f"{variable('oidc_ca_file')}: {error}") from None
    return pyqwest.Client(transport)
