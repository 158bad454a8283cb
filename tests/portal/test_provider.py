"""A provider that rotates its keys, is slow, is away, or answers with nonsense."""

import asyncio
import json
import ssl
import subprocess

import pytest

from cardclash_gateway.identity.oidc import provider as module
from cardclash_gateway.identity.oidc.provider import REFRESH_S, RETRY_S, Provider
from cardclash_runtime.errors import ApiError
from cardclash_runtime.settings import SettingsError
from tests.portal.tokens import CLIENT_ID, Signer

OLD, NEW = Signer("old"), Signer("new")
OK = b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n"


class Site:
    """The provider's end. `fault` takes the place of the key set."""

    def __init__(self):
        self.signers, self.fault, self.readings, self.now_s = [OLD], None, 0, 0.0

    async def start(self, tls=None, ca_file=None):
        self.server = await asyncio.start_server(self._answer, "127.0.0.1", 0, ssl=tls)
        port = self.server.sockets[0].getsockname()[1]
        self.issuer = f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        self.provider = Provider(self.issuer, CLIENT_ID, ca_file, lambda: self.now_s)
        await self.provider.keep_current()
        return self

    @property
    def key_set(self):
        return json.dumps({"keys": [signer.jwk for signer in self.signers]}).encode()

    async def _answer(self, reader, writer):
        try:
            if b"/.well-known/openid-configuration" in await reader.readuntil(b"\r\n\r\n"):
                self.readings += 1
                fields = ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")
                writer.write(OK + json.dumps(dict.fromkeys(fields, self.issuer)).encode())
            elif fault := self.fault:
                await fault(self, reader, writer)
            else:
                writer.write(OK + self.key_set)
        finally:
            writer.close()

    async def wait(self, seconds):
        self.now_s += seconds
        await self.provider.keep_current()

    async def verdict(self, signer):
        try:
            await self.provider.verify(signer.token(iss=self.issuer))
        except ApiError as error:
            return getattr(error, "cause", error.reason)
        return "OK"


@pytest.fixture
async def site(monkeypatch):
    monkeypatch.setattr(module, "TIMEOUT_S", 60)
    site = await Site().start()
    yield site
    site.server.close()


async def test_a_new_key_is_fetched_once_for_all_who_bring_it(site):
    site.signers = [OLD, NEW]
    assert set(await asyncio.gather(*(site.verdict(NEW) for _ in range(20)))) == {"OK"}
    assert await site.verdict(OLD) == "OK"
    assert site.readings == 2


async def test_a_new_key_under_the_old_id_is_fetched_too(site):
    site.signers = [Signer("old")]
    assert await site.verdict(site.signers[0]) == "OK"


async def test_a_withdrawn_key_is_refused_after_the_next_reading(site):
    site.signers = [NEW]
    await site.wait(REFRESH_S - 1)
    assert (await site.verdict(OLD), site.readings) == ("OK", 1)
    await site.wait(1)
    assert await site.verdict(OLD) == "key"


async def test_unknown_keys_cannot_make_us_hammer_the_provider_or_keep_a_new_key_out(site):
    assert {await site.verdict(Signer(f"key {n}")) for n in range(50)} == {"key"}
    assert site.readings == 3

    site.signers = [NEW]
    with pytest.raises(ApiError) as refusal:
        await site.provider.verify(NEW.token(iss=site.issuer))
    site.now_s += refusal.value.retry_after_s
    assert site.now_s <= RETRY_S
    assert await site.verdict(NEW) == "OK"


def sending(answer):
    async def fault(site, reader, writer):
        writer.write(answer(site))

    return fault


async def redirect(site, reader, writer):
    site.fault = None
    writer.write(b"HTTP/1.1 302 Found\r\nlocation: /moved\r\nconnection: close\r\n\r\n")


FAULTS = {
    "hangs up": sending(lambda _: b""),
    "speaks no HTTP": sending(lambda _: b"\xff\0 nonsense\r\n\r\n"),
    "fails": sending(lambda site: OK.replace(b"200", b"503") + site.key_set),
    "breaks off": sending(lambda _: b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"),
    "sends a page": sending(lambda _: OK + b"<html>"),
    "nests without end": sending(lambda _: OK + b"[" * 100_000),
    "sends too much": sending(lambda site: OK + site.key_set + b" " * module.MAX_ANSWER_BYTES),
    "redirects": redirect,
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_known_keys_go_on_working_while_the_provider(site, fault):
    site.signers, site.fault = [NEW], FAULTS[fault]
    assert await site.verdict(NEW) == "UNAVAILABLE"
    assert await site.verdict(OLD) == "OK"

    site.fault = None
    await site.wait(RETRY_S)
    assert site.readings == 3
    assert await site.verdict(NEW) == "OK"


async def test_a_provider_that_stalls_is_given_up(site, monkeypatch):
    async def stall(site, reader, writer):
        writer.write(OK + b"{")
        await reader.read()

    monkeypatch.setattr(module, "TIMEOUT_S", 0.2)
    site.fault = stall
    await site.wait(REFRESH_S)
    assert (await site.verdict(OLD), await site.verdict(NEW)) == ("OK", "UNAVAILABLE")


async def test_a_providers_certificate_must_be_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "TIMEOUT_S", 60)
    command = (
        "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test -out cert -keyout key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    for ca_file, verdict in ((tmp_path / "cert", "OK"), (None, "UNAVAILABLE")):
        site = await Site().start(tls, ca_file)
        assert await site.verdict(OLD) == verdict
        site.server.close()
    with pytest.raises(SettingsError, match="CARDCLASH_OIDC_CA_FILE"):
        Provider(site.issuer, CLIENT_ID, tmp_path / "missing.pem")
