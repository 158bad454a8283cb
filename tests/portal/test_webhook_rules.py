"""A webhook's rules, and its requests to endpoints that misbehave. No stack."""

import asyncio
import ssl
import subprocess

import pytest

from cardclash_gateway.feed.webhooks import model
from cardclash_gateway.feed.webhooks.poster import Poster
from cardclash_gateway.feed.webhooks.vault import Vault
from cardclash_match.sealing.model import feed_match
from cardclash_proto.v1.common_pb2 import GAME_CARD_CLASH
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_proto.v1.match_pb2 import END_REASON_WON
from cardclash_runtime.errors import ApiError
from cardclash_runtime.settings import SettingsError
from cardclash_seal.checkpoints import Log
from cardclash_seal.cursors import Cursor
from cardclash_seal.leaves import Ending
from tests.portal.receiver import receiving
from tests.support.players import WAIT_S

CURSOR = str(Cursor.at(Log.LEDGER, Log.LEDGER.origin(bytes(8)), 7, b"a leaf"))


@pytest.mark.parametrize(
    "url", ["https://portal.example", "https://a.example:8443/x?y=%20", "http://[::1]:80/"]
)
def test_a_url_with_tls_or_on_loopback_is_taken(url):
    model.check_url(url, allow_http=False)


@pytest.mark.parametrize(
    "url",
    [
        *("", "portal.example", "ftp://a.example", "https://", "https://[", "https://é.example"),
        *("https://me:pw@a.example", "https://a.example/#x", "https://a.example/a b"),
        *("https://a.example:0", "https://a.example:65536", "https://a.example\\@b.example"),
        "https://a.example/\n",
    ],
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(ApiError, match="url must be"):
        model.check_url(url, allow_http=True)


def test_a_url_without_tls_must_be_asked_for():
    for url in ("http://portal.example", "HTTP://127.0.0.1.example/"):
        with pytest.raises(ApiError, match="no TLS"):
            model.check_url(url, allow_http=False)
        model.check_url(url, allow_http=True)


def test_a_new_webhook_begins_at_the_start_unless_told_otherwise():
    assert model.starts([], []) == {Log.MATCHES: "", Log.LEDGER: ""}
    assert model.starts([], [CURSOR]) == {Log.MATCHES: "", Log.LEDGER: CURSOR}
    assert model.starts([Log.MATCHES], ["now"]) == {Log.MATCHES: "now"}
    for logs, after in (([Log.MATCHES], [CURSOR]), ([], [CURSOR] * 2), ([], [CURSOR, "now"])):
        with pytest.raises(ApiError):
            model.starts(logs, after)


def test_the_waits_double_up_to_a_minute():
    assert [model.backoff_s(n) for n in (1, 2, 3, 6, 7, 10**9)] == [1, 2, 4, 32, 60, 60]


def test_a_secret_follows_a_rotation_of_the_token_keys():
    stored = Vault(["old"]).encrypt(b"secret")
    assert b"secret" not in stored and Vault(["new"]).decrypt(stored) is None
    assert Vault(["old", "new"]).renewed(stored) == Vault(["new"]).renewed(stored) == stored
    assert Vault(["new"]).decrypt(Vault(["new", "old"]).renewed(stored)) == b"secret"


def test_a_match_whose_row_is_damaged_still_has_what_its_leaf_holds():
    match = feed_match(Ending("id", 5, b"", "card-clash", 100, "won", ()), MatchSummary())
    assert (match.match_id, match.fee, match.ended_at_ms) == ("id", 100, 5)
    assert (match.game, match.ending) == (GAME_CARD_CLASH, END_REASON_WON)


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


async def post(receiver, ca_file=None, timeout_s=WAIT_S):
    sent = Poster(ca_file, timeout_s).post(f"{receiver.url}?token=hidden", {}, b"{}")
    return await asyncio.wait_for(sent, WAIT_S)


async def test_a_redirect_is_not_followed(receiver):
    receiver.answer = lambda handler: 204 if handler.path == "/elsewhere" else 307
    assert await post(receiver) == "HTTP 307: redirects are not followed"
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("start", "for_ever", "timeout_s", "cause"),
    [
        (b"", b"", 0.2, "no answer in 0.2 s"),
        (b"HTTP/1.1 200 OK\r\nx: ", b"y", 0.2, "no answer in 0.2 s"),
        (b"HTTP/1.1 200 OK\r\n\r\n", b"y", WAIT_S, ""),
        (b"HTTP/1.1 500 No\r\n\r\n", b"y" * 65_536, WAIT_S, "HTTP 500"),
    ],
    ids=["silent", "headers", "trickle", "flood"],
)
async def test_an_answer_that_never_ends_is_cut_off(receiver, start, for_ever, timeout_s, cause):
    def answer(handler):
        handler.wfile.write(start)
        while not receiver.closing.wait(0.01):
            handler.wfile.write(for_ever)

    receiver.answer = answer
    assert await post(receiver, timeout_s=timeout_s) == cause


async def test_a_certificate_counts_only_if_it_is_trusted_and_names_the_host(tmp_path):
    cert, key = tmp_path / "cert", tmp_path / "key"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run([*command.split(), "-out", cert, "-keyout", key], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    with receiving(tls) as receiver:
        untrusted = await post(receiver)
        assert "certificate" in untrusted and "hidden" not in untrusted
        assert await post(receiver, cert) == ""
        receiver.url = receiver.url.replace("127.0.0.1", "localhost")
        assert "certificate" in await post(receiver, cert)
        assert len(receiver.requests) == 1
    with pytest.raises(SettingsError, match="CARDCLASH_WEBHOOK_CA_FILE"):
        Poster(key)
