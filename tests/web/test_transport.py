"""The web port as a web developer meets it, and its connections when they fail."""

import gzip
import json
import signal
import ssl
import subprocess

import pytest
from google.rpc.error_details_pb2 import RetryInfo
from pydantic import ValidationError

from cardclash_proto.v1.account_pb2 import GetServerConfigResponse
from cardclash_stack.settings import Settings
from tests.support.stack import Stack
from tests.web.sockets import dial, ending_of
from tests.web.wire import (
    Player,
    Refused,
    envelope,
    fetch,
    path_of,
    play_out,
    start_match,
)

FRIENDLY_SITE = "https://games.example"
SETTINGS = {
    "cors_origins": "HTTPS://Games.Example:443/, http://localhost:5173",
    "trusted_proxies": "127.0.0.1",
    "sign_ups_per_hour": 1,
}
CONFIG = path_of("Account.GetServerConfig")
JSON = {"content-type": "application/json"}


def refusal(player, method, **fields):
    with pytest.raises(Refused) as caught:
        player.call(method, **fields)
    return caught.value


def test_grpc_web_answers_with_the_message_and_then_its_status(stack):
    kind = {"content-type": "application/grpc-web+proto"}
    body = fetch(stack.web, "POST", CONFIG, envelope(b""), kind).body
    end = 5 + int.from_bytes(body[1:5])
    assert GetServerConfigResponse.FromString(body[5:end]).fees == [100, 500, 2500, 10_000]
    assert body[end] == 0x80 and b"grpc-status: 0" in body[end:]


def test_calls_pass_the_same_checks_as_on_grpc(stack):
    player = Player(stack.web)
    error = refusal(player, "Matchmaking.PreviewLobby", code="AB\0")
    assert (error.code, error.reason) == ("invalid_argument", "INVALID_REQUEST")
    with player.watch() as watch:
        player.call("Account.LogOut")
        with pytest.raises(Refused, match="unauthenticated"):
            watch.next("match")
    assert refusal(player, "Wallet.GetBalance").reason == "TOKEN_INVALID"
    player.headers = {}
    assert refusal(player, "Wallet.GetBalance").reason == "TOKEN_MISSING"


def test_limits_count_the_address_that_a_trusted_proxy_names(stack):
    player = Player(stack.web)
    player.headers = {"x-forwarded-for": "203.0.113.7"}
    player.call("Account.SignInAsGuest")
    error = refusal(player, "Account.SignInAsGuest")
    assert (error.code, error.reason) == ("resource_exhausted", "RATE_LIMITED")
    assert RetryInfo.FromString(error.details["google.rpc.RetryInfo"]).retry_delay.seconds > 3000
    # A proxy may add a line of its own, after whatever the client claimed.
    player.headers = {"X-Forwarded-For": "203.0.113.7", "x-forwarded-for": "203.0.113.8"}
    player.call("Account.SignInAsGuest")
    player.headers = {"X-Forwarded-For": "203.0.113.7", "x-forwarded-for": "203.0.113.9"}
    player.call("Account.SignInAsGuest")


@pytest.mark.parametrize(
    ("path", "kind", "body", "status", "words"),
    [
        (CONFIG, "application/json; charset=utf-8", b"\xef\xbb\xbf{}", 200, "fees"),
        (CONFIG, "application/json", b"{", 400, "not a valid GetServerConfigRequest"),
        (CONFIG, "application/json", b"\xff", 400, "not a valid GetServerConfigRequest"),
        (CONFIG, "application/json", b"[" * 5000, 400, "not a valid GetServerConfigRequest"),
        (CONFIG, "application/proto", b"\xff", 400, "not a valid GetServerConfigRequest"),
        (CONFIG, "application/json", b" " * 65_537, 429, "larger than configured max 65536"),
        (CONFIG, "application/grpc", envelope(b""), 415, "gRPC has its own"),
        (CONFIG, "application/grpc-web-text", b"AAAAAAA=", 415, "use binary gRPC-Web"),
        (CONFIG, "text/caf\xe9", b"{}", 415, ""),
        (path_of("Play.Attach"), "application/connect+json", b"", 200, "use Watch"),
        (path_of("Play.Cheat"), "application/json", b"{}", 404, ""),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_an_unusual_request_gets_a_plain_answer(stack, path, kind, body, status, words):
    response = fetch(stack.web, "POST", path, body, {"content-type": kind})
    assert response.status == status and words in response.body.decode(errors="replace")


def test_only_the_sites_in_the_setting_may_call_from_a_page(stack):
    asking = {"access-control-request-headers": "authorization,content-type"}
    allowed = fetch(stack.web, "OPTIONS", CONFIG, None, {"origin": FRIENDLY_SITE, **asking})
    assert allowed.status == 204
    assert allowed.headers["access-control-allow-origin"] == FRIENDLY_SITE
    assert allowed.headers["access-control-allow-headers"] == "authorization,content-type"
    for origin, answer in [(FRIENDLY_SITE, FRIENDLY_SITE), (f"{FRIENDLY_SITE}.test", None)]:
        for method, path in [("OPTIONS", CONFIG), ("POST", path_of("Wallet.GetBalance"))]:
            response = fetch(stack.web, method, path, b"{}", {"origin": origin, **JSON})
            assert response.headers["access-control-allow-origin"] == answer


@pytest.mark.parametrize("origin", ["games.example", "https://games.example/play", "https://*.a.b"])
def test_a_cors_origin_that_no_browser_would_send_is_refused(origin):
    with pytest.raises(ValidationError, match="origins such as"):
        Settings(cors_origins=origin)


def test_the_client_is_served_zipped_cached_and_under_a_strict_policy(stack):
    page = fetch(stack.web, "GET", "/join/ABC234")
    policy = page.headers["content-security-policy"]
    assert b"/app.js" in page.body and "default-src 'none'" in policy and "unsafe" not in policy
    script = fetch(stack.web, "GET", "/app.js", None, {"accept-encoding": "gzip"})
    assert gzip.decompress(script.body) == fetch(stack.web, "GET", "/app.js").body
    known = {"if-none-match": script.headers["etag"]}
    assert fetch(stack.web, "GET", "/app.js", None, known).status == 304
    assert fetch(stack.web, "HEAD", "/").status == 200
    assert fetch(stack.web, "GET", "/../files.py").status == 404


def test_sigterm_sends_streams_elsewhere_and_the_match_goes_on(stack):
    players = [Player(stack.web), Player(stack.web)]
    with players[0].watch() as watch, players[1].watch():
        match = start_match(*players, watch)
        stack.restart("gateway", number=signal.SIGTERM)
        with pytest.raises(Refused, match="this gateway is stopping") as caught:
            watch.next("settlement")
        assert caught.value.reason == "UNAVAILABLE"
    with players[0].watch() as watch, players[1].watch():
        if watch.snapshot["match"]["state"]["phase"] != "PHASE_PLAYING":
            watch.next("matchState", lambda state: state["phase"] == "PHASE_PLAYING")
        assert play_out(match, players, watch)["reason"] in ("END_REASON_WON", "END_REASON_DRAWN")


def test_the_web_port_has_the_gateways_certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    with Stack({"tls_cert_file": cert, "tls_key_file": key}) as stack:
        trusting = ssl.create_default_context(cafile=cert)
        assert json.loads(fetch(stack.web, "POST", CONFIG, b"{}", JSON, trusting).body)["fees"]
        with dial(stack.web, ca_file=cert) as secure:
            secure.send("nonsense")
            assert ending_of(secure)[2] == "TOKEN_INVALID"
        with pytest.raises(ConnectionError):
            fetch(stack.web, "GET", "/")
