"""A portal's users sign in with tokens from a real provider, or through its backend."""

import asyncio
import json
import re
import subprocess
from contextlib import AsyncExitStack, contextmanager

import pytest

from cardclash import Client, Portal, Retry
from cardclash.errors import CardClashError
from cardclash_proto.v1.admin_pb2 import ROLE_OPERATOR
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from tests.stack.commands import CARDCLASH, environment
from tests.support.operator import logged, metric, operator_of
from tests.support.players import Crowd, eventually, refused
from tests.support.provider import OTHER_CLIENT_ID, Provider
from tests.support.services import extra_gateway
from tests.support.stack import Stack

GRANT = 10_000
PASSWORD = "correct horse"
PATIENT = Retry(within_s=60, attempt_s=60)
STRICT = {
    "allow_guests": False,
    "allow_passwords": False,
    "sign_ups_per_hour": 1,
    "welcome_grants_per_address": 0,
}


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def stack(provider):
    with Stack(provider.settings | {"batch_interval_s": 0.02}) as stack:
        yield stack
        stack.assert_books_balance()
        assert "Traceback" not in stack.log("gateway")


@pytest.fixture(scope="module")
def strict(stack):
    """A gateway with no guests and no passwords, whose per-address limits count loopback."""
    with extra_gateway(stack, **STRICT) as gateway:
        yield gateway


@pytest.fixture
async def connect(stack):
    async with AsyncExitStack() as exits:

        def connect(gateway=stack):
            return exits.push_async_exit(Client(gateway.grpc, retry=PATIENT))

        yield connect


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


@pytest.fixture
def operator(crowd):
    return operator_of(crowd)


@pytest.fixture
async def portal(strict, operator):
    made = await operator.CreateKey(
        name="site", scopes=["SCOPE_SESSIONS", "SCOPE_COINS"], daily_coins=GRANT
    )
    async with Portal(strict.grpc, made.token, retry=PATIENT) as portal:
        yield portal
    await operator.RevokeKey(name="site")


@contextmanager
def fails(reason, words=""):
    with pytest.raises(CardClashError) as caught:
        yield
    assert caught.value.reason == reason and words in caught.value.message, caught.value


async def test_a_user_has_one_account_however_many_sign_in_at_once(stack, provider, connect):
    token, clients = provider.id_token("Ada L"), [connect() for _ in range(6)]
    profiles = await asyncio.gather(*(c.account.sign_in_with_id_token(token) for c in clients))
    later = await connect().account.sign_in_with_id_token(provider.id_token("ADA L"))

    assert all(profile == later for profile in profiles)
    assert (later.player.name, later.username, later.linked) == ("Ada L", "", True)
    assert await eventually(clients[0].wallet.balance) == GRANT
    assert metric(stack, "cardclash_sign_ins_total", "gateway", method="id_token") >= 7
    lines = logged(stack, "signed in with an ID token", "gateway")
    assert later.player.id in [line["player_id"] for line in lines]
    assert token not in stack.log("gateway")
    with fails("ALREADY_REGISTERED"):
        await clients[0].account.register("ada", PASSWORD)


async def test_a_token_for_another_client_is_refused_and_counted(stack, provider, connect):
    with fails("ID_TOKEN_INVALID", "audience 'another-game', not 'cardclash'"):
        await connect().account.sign_in_with_id_token(provider.id_token("Eve", OTHER_CLIENT_ID))
    assert metric(stack, "cardclash_id_tokens_refused_total", "gateway", cause="audience") == 1


async def test_a_guest_keeps_its_account_and_its_first_request_stops_opening_it(provider, crowd):
    first = {"request_id": "a-random-request-id-of-a-guest", "name": "Bea"}
    guest = crowd.device()
    guest.session = (await guest.SignInAsGuest(**first)).session
    token = provider.id_token("Beatrice")
    profile = (await guest.SignInWithIdToken(id_token=token)).session.profile

    assert (profile.player.id, profile.player.name, profile.linked) == (guest.id, "Bea", True)
    assert (await crowd.device().SignInWithIdToken(id_token=token)).session.profile == profile
    assert (await crowd.device().SignInAsGuest(**first)).session.profile.player.id != guest.id


async def test_no_account_but_a_guests_is_linked_and_none_is_merged(provider, crowd):
    linked, registered, guest = crowd.device(), crowd.device(), await crowd.guest(watch=False)
    linked.session = (await linked.SignInWithIdToken(id_token=provider.id_token("Cy"))).session
    registered.session = (await registered.Register(username="cyd", password=PASSWORD)).session

    async def id_for(caller, name):
        answer = await caller.SignInWithIdToken(id_token=provider.id_token(name))
        return answer.session.profile.player.id

    assert await id_for(linked, "Cy 2") != linked.id
    assert await id_for(registered, "Cy 3") != registered.id
    assert await id_for(guest, "Cy") == linked.id
    assert not (await guest.GetProfile()).profile.linked


async def test_suspension_and_erasure_hold(stack, provider, connect, operator):
    token, client = provider.id_token("House"), connect()
    player = (await client.account.sign_in_with_id_token(token)).player
    assert player.name.startswith("Player ")
    [found] = (await operator.FindPlayers(query="house")).players
    assert (found.id, found.issuer, found.subject) == (player.id, provider.issuer, "house")
    with refused("INVALID_REQUEST"):
        await operator.SetRole(player_id=player.id, role=ROLE_OPERATOR)

    await operator.SetSuspended(player_id=player.id, suspended=True, reason="a test")
    with fails("SUSPENDED"):
        await connect().account.sign_in_with_id_token(token)

    await operator.ErasePlayer(player_id=player.id, reason="a test")
    assert not (await operator.FindPlayers(query="house")).players
    again = (await connect().account.sign_in_with_id_token(token)).player
    assert again.id != player.id

    # As release 0.1.0 erases.
    erase = "UPDATE gateway.accounts SET erased_at = now() WHERE id = %s RETURNING issuer, subject"
    assert stack.admin_sql(erase, again.id) == [(None, None)]


async def test_with_guests_and_passwords_off_staff_and_old_guests_still_get_in(
    provider, strict, connect, operator
):
    guest = connect()
    guest_id = (await guest.account.sign_in_as_guest()).player.id
    await connect().account.register("dora", PASSWORD)
    boss = await connect().account.register("boss", PASSWORD)
    await operator.SetRole(player_id=boss.player.id, role=ROLE_OPERATOR)

    account = connect(strict).account
    offer = (await account.server_config()).sign_in
    assert (offer.guests, offer.passwords, offer.provider.issuer) == (False, False, provider.issuer)
    for attempt in (
        account.sign_in_as_guest(),
        account.register("dora", PASSWORD),
        account.log_in("dora", PASSWORD),
        account.log_in("boss", "wrong password"),
    ):
        with fails("SIGN_IN_DISABLED"):
            await attempt
    assert await account.log_in("boss", PASSWORD) == boss

    await account.resume(guest.account.session.refresh_token)
    player = (await account.sign_in_with_id_token(provider.id_token("Dan"))).player
    assert (player.id, player.name) == (guest_id, "Dan")


async def test_users_behind_one_address_all_get_an_account_and_the_grant(provider, strict, connect):
    for name in ("Flo", "Fay"):
        client = connect(strict)
        await client.account.sign_in_with_id_token(provider.id_token(name))
        assert await eventually(client.wallet.balance) == GRANT


async def test_a_provider_that_is_away_and_returns_with_a_new_key_locks_nobody_out(
    stack, provider, connect
):
    client, old_token = connect(), provider.id_token("Gus")
    profile = await client.account.sign_in_with_id_token(old_token)
    provider.stop()
    try:
        assert await connect().account.sign_in_with_id_token(old_token) == profile
        await asyncio.to_thread(stack.restart, "gateway")
        assert await connect().account.resume(client.account.session.refresh_token) == profile
        assert not (await client.account.server_config()).sign_in.provider.token_endpoint

        async def complaints():
            return logged(stack, "the sign-in provider could not be read", "gateway")

        assert provider.issuer in (await eventually(complaints))[-1]["cause"]
        assert metric(stack, "cardclash_oidc_provider_down", "gateway") == 1
    finally:
        provider.start()

    assert await connect().account.sign_in_with_id_token(provider.id_token("Gus")) == profile
    assert metric(stack, "cardclash_oidc_provider_down", "gateway") == 0
    with fails("ID_TOKEN_INVALID", "a key that the provider does not list"):
        await connect().account.sign_in_with_id_token(old_token)


async def test_a_backend_gets_sessions_by_its_own_ids_and_the_record_says_whose(
    operator, portal, connect
):
    first, *_ = sessions = await asyncio.gather(
        *(portal.create_session(user_id="user-42", name="Hal\u202e") for _ in range(4))
    )
    player = first.profile.player
    assert {session.profile.player.id for session in sessions} == {player.id}
    assert (player.name, first.profile.linked) == ("Hal", True)
    for name, shown in (("Harriet", "Harriet"), ("Blib Bot", "Harriet"), ("", "Harriet")):
        session = await portal.create_session(user_id="user-42", name=name)
        assert session.profile.player.name == shown

    client = connect()
    other = await portal.create_session(user_id="USER-42")
    assert (await client.account.resume(other.refresh_token)).player.id != player.id
    assert await eventually(client.wallet.balance) == GRANT

    calls = (await operator.ListAdminCalls(method="CreateSession")).calls
    assert (calls[1].caller, calls[1].outcome, calls[1].player_id) == ("key:site", "OK", player.id)
    assert not re.search("(?i)user-42|Hal|Harriet", "".join(call.request for call in calls))

    await operator.SetSuspended(player_id=player.id, suspended=True, reason="a test")
    with fails("SUSPENDED"):
        await portal.create_session(user_id="user-42")
    for bad in ("", "a\n", "a" * 256):
        with fails("INVALID_REQUEST", "user_id"):
            await portal.create_session(user_id=bad)


async def test_a_backend_gets_no_session_of_staff(stack, operator, portal, crowd):
    staff = (await operator.AddStaff(username="ida", password=PASSWORD, role=ROLE_OPERATOR)).account
    for known_as in (staff.id, "ida"):
        session = await portal.create_session(user_id=known_as)
        assert session.profile.player.id != staff.id

    # As release 0.1.0 could, which takes a linked account for a guest's.
    promote = "UPDATE gateway.accounts SET role = 'operator' WHERE id = %s"
    stack.admin_sql(promote, session.profile.player.id)
    with fails("FORBIDDEN", "staff"):
        await portal.create_session(user_id="ida")
    with refused("FORBIDDEN"):
        await crowd.device(session).GetPauses()


async def test_an_order_may_name_a_user_id_or_a_subject(provider, portal, connect, operator):
    by_token = (await connect().account.sign_in_with_id_token(provider.id_token("Joan"))).player
    assert (await portal.create_session(subject="joan")).profile.player == by_token
    own = (await portal.create_session(user_id="joan")).profile.player
    assert own.id != by_token.id

    bought = await portal.credit("joan", 500, order_id="1", by="subject")
    taken = await portal.debit("joan", 1, order_id="2", by="user_id")
    assert (bought.order.player_id, taken.order.player_id) == (by_token.id, own.id)
    assert "joan" not in str(await operator.ListAdminCalls())

    await operator.ErasePlayer(player_id=own.id, reason="a test")
    with fails("NO_SUCH_PLAYER"):
        await portal.credit("joan", 500, order_id="3", by="user_id")


async def test_staff_can_be_added_where_passwords_are_off(stack, strict, connect, operator):
    key = DataDirectory(stack.data_dir).secret(ADMIN_KEY)
    command = ["admin", "add-staff", "kay", "support", "--server", strict.grpc, "--json"]
    done = subprocess.run(
        [*CARDCLASH, *command],
        input=PASSWORD + "\n",
        env=environment(token=key),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    added = json.loads(done.stdout)

    assert added["role"] == "support"
    assert (await connect(strict).account.log_in("kay", PASSWORD)).player.id == added["player_id"]
    call = (await operator.ListAdminCalls(method="AddStaff")).calls[0]
    assert call.player_id == added["player_id"] and PASSWORD not in call.request
