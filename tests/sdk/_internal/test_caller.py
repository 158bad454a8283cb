"""Errors, retries, tokens, fail-over and TLS."""

import asyncio
import re
import socket
import subprocess
import time
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode as Code

import cardclash
from cardclash import Client, Retry, Tls
from cardclash_proto import v1
from cardclash_proto.v1 import account_pb2, wallet_pb2
from cardclash_proto.v1.wallet_pb2_grpc import WalletServiceStub
from tests.sdk.scripted import Refusal, ScriptedGateway

BALANCE = wallet_pb2.GetBalanceResponse(balance=7)


@pytest.fixture
async def gateway():
    async with ScriptedGateway() as gateway:
        yield gateway


@pytest.fixture
async def client(gateway):
    async with Client(gateway.address, access_token="token") as client:
        yield client


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def session(token, expires_in_s=900):
    made = account_pb2.Session(access_token=token, refresh_token="r", expires_in_s=expires_in_s)
    return account_pb2.RefreshResponse(session=made)


def test_every_public_rpc_of_a_player_is_in_the_sdk():
    source = "".join(file.read_text() for file in Path(cardclash.__file__).parent.rglob("*.py"))
    protos = [file for file in Path(v1.__file__).parent.glob("*.proto") if "admin" not in file.name]
    rpcs = [rpc for file in protos for rpc in re.findall(r"^  rpc (\w+)", file.read_text(), re.M)]
    assert len(rpcs) > 40
    assert [rpc for rpc in rpcs if not re.search(rf'(s\.|stub\.|"){rpc}\b', source)] == []


@pytest.mark.parametrize(
    ("code", "reason", "kind"),
    [
        (Code.INVALID_ARGUMENT, "INVALID_FEE", cardclash.InvalidRequestError),
        (Code.UNAUTHENTICATED, "TOKEN_INVALID", cardclash.AuthenticationError),
        (Code.PERMISSION_DENIED, "SUSPENDED", cardclash.PermissionDeniedError),
        (Code.NOT_FOUND, "NO_SUCH_DECK", cardclash.NotFoundError),
        (Code.FAILED_PRECONDITION, "A_NEWER_REASON", cardclash.RefusedError),
        (Code.RESOURCE_EXHAUSTED, "LIMIT_REACHED", cardclash.LimitError),
        (Code.UNAVAILABLE, "MATCHMAKING_PAUSED", cardclash.UnavailableError),
        (Code.INTERNAL, "INTERNAL", cardclash.ServerError),
    ],
)
async def test_a_refusal_is_raised_at_once_with_its_reason(gateway, client, code, reason, kind):
    gateway.will("GetBalance", Refusal(code, reason), BALANCE)
    with pytest.raises(kind) as raised:
        await client.wallet.balance()
    assert (raised.value.reason, raised.value.message) == (reason, "scripted")


async def test_a_retry_repeats_the_request_after_the_wait_that_was_asked(gateway, client):
    gateway.will(
        "ClaimTopUp",
        Refusal(Code.UNAVAILABLE, "UNAVAILABLE"),
        Refusal(Code.RESOURCE_EXHAUSTED, "RATE_LIMITED", 0.3),
        wallet_pb2.ClaimTopUpResponse(coins=500),
    )
    began = time.monotonic()
    assert (await client.wallet.claim_top_up()).coins == 500
    assert time.monotonic() - began >= 0.3
    await client.wallet.claim_top_up()
    ids = [
        wallet_pb2.ClaimTopUpRequest.FromString(r).request_id
        for r, _ in gateway.calls["ClaimTopUp"]
    ]
    assert ids[0] == ids[1] == ids[2] != ids[3]


@pytest.mark.parametrize(
    ("code", "reason", "wait_s"),
    [(Code.FAILED_PRECONDITION, "COOLDOWN", 1), (Code.RESOURCE_EXHAUSTED, "RATE_LIMITED", 20)],
)
async def test_a_cooldown_or_a_long_limit_is_raised(gateway, client, code, reason, wait_s):
    gateway.will("GetBalance", Refusal(code, reason, wait_s), BALANCE)
    with pytest.raises(cardclash.CardClashError) as raised:
        await client.wallet.balance()
    assert (raised.value.reason, raised.value.retry_after_s) == (reason, wait_s)


async def test_retrying_ends_and_names_the_address(closed_port):
    async with Client(closed_port, retry=Retry(within_s=0.2)) as client:
        with pytest.raises(cardclash.UnreachableError, match=closed_port):
            await client.account.server_config()


async def test_a_call_moves_on_from_a_dead_gateway_and_a_silent_one(gateway, closed_port):
    gateway.will("GetBalance", BALANCE)
    async with ScriptedGateway() as silent:
        silent.will("GetBalance", asyncio.Event().wait)
        addresses = [closed_port, silent.address, gateway.address]
        async with Client(addresses, retry=Retry(attempt_s=0.5), access_token="t") as client:
            assert await asyncio.gather(*(client.wallet.balance() for _ in range(3))) == [7] * 3
            assert client.address == gateway.address


async def test_an_expired_token_is_refreshed_once_for_all_calls(gateway, client):
    expired = Refusal(Code.UNAUTHENTICATED, "TOKEN_EXPIRED")
    gateway.will("Refresh", session("old"), session("new"))

    async def by_token():
        return expired if gateway.calls["GetBalance"][-1][1] == "Bearer old" else BALANCE

    gateway.will("GetBalance", by_token)
    await client.account.resume("r")
    assert await asyncio.gather(*(client.wallet.balance() for _ in range(3))) == [7] * 3
    assert len(gateway.calls["Refresh"]) == 2


async def test_a_token_near_its_end_is_refreshed_before_it_is_used(gateway, client):
    gateway.will("Refresh", session("old", expires_in_s=0), session("new"))
    gateway.will("GetBalance", BALANCE)
    await client.account.resume("r")
    await client.wallet.balance()
    assert [token for _, token in gateway.calls["GetBalance"]] == ["Bearer new"]


async def test_any_stub_can_be_called_with_the_token(gateway, client):
    gateway.will("GetBalance", BALANCE)
    request = wallet_pb2.GetBalanceRequest()
    assert await client.call(WalletServiceStub, lambda stub: stub.GetBalance, request) == BALANCE
    assert gateway.calls["GetBalance"][0][1] == "Bearer token"


async def test_a_call_before_signing_in_says_so(gateway):
    async with Client(gateway.address) as client:
        with pytest.raises(cardclash.AuthenticationError, match="sign in first"):
            await client.wallet.balance()


@pytest.mark.parametrize("address", ["", "host", "http://host:1", "host:0", "host:70000", []])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(ValueError, match="address"):
        Client(address)


async def test_tls_trusts_only_the_authority_that_it_is_given(tmp_path):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    make = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=cards.test"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), cert.read_bytes())])
    async with ScriptedGateway(credentials) as gateway:
        async with Client(gateway.address, tls=Tls(cert, server_name="cards.test")) as client:
            assert (await client.account.server_config()).heartbeat_ms
        for tls in (None, Tls(server_name="cards.test"), Tls(cert)):
            async with Client(gateway.address, tls=tls, retry=Retry(within_s=0)) as client:
                with pytest.raises(cardclash.UnreachableError):
                    await client.account.server_config()
