import asyncio
import time
import uuid

import grpc
import jwt
import pytest

from cardclash_stack.directory import DataDirectory
from tests.support.operator import operator_of
from tests.support.players import deal, form, outcome, play_turn, refused

SETTINGS = {
    "access_token_s": 600,
    "trusted_proxies": "127.0.0.1",
    "welcome_grants_per_address": 2,
}


def with_token(crowd, token):
    return crowd.device(headers=[("authorization", token)])


def signed(stack, player, key=None, **claims):
    """The player's token with other claims, signed with the stack's key or another."""
    token = player.session.access_token
    real_key = DataDirectory(stack.data_dir).secret("token-key")
    claims = jwt.decode(token, options={"verify_signature": False}) | claims
    return "Bearer " + jwt.encode(claims, key or real_key, headers=jwt.get_unverified_header(token))


async def test_a_missing_forged_or_expired_token_is_refused(crowd, stack):
    player = await crowd.guest(watch=False)
    header, claims, _ = player.session.access_token.split(".")
    unsigned = jwt.encode(
        {"sub": player.id},
        None,
        "none",
        jwt.get_unverified_header(f"{header}.{claims}.") | {"alg": "none"},
    )

    for reason, device in [
        ("TOKEN_MISSING", crowd.device()),
        ("TOKEN_MISSING", with_token(crowd, "Basic abc")),
        ("TOKEN_INVALID", with_token(crowd, "Bearer abc")),
        ("TOKEN_INVALID", with_token(crowd, f"Bearer {unsigned}")),
        ("TOKEN_INVALID", with_token(crowd, signed(stack, player, key="k" * 40))),
        ("TOKEN_EXPIRED", with_token(crowd, signed(stack, player, exp=int(time.time()) - 1))),
    ]:
        with refused(reason) as error:
            await device.GetBalance()
        assert error.value.code == grpc.StatusCode.UNAUTHENTICATED
        with refused(reason):
            await device.watch()
    assert await with_token(crowd, signed(stack, player)).balance() == 10_000


async def test_a_guest_registers_and_keeps_everything(crowd, fee):
    guest, other = await crowd.quick_match(fee)
    await play_turn(guest, other)
    await other.Leave(match_id=other.match_id)
    await guest.feed.settlement()

    for _ in range(2):
        await guest.Register(username="Zoë.K", password="pa\u0308ssword 1")

    device = crowd.device()
    assert (
        await outcome(device.LogIn(username="zoë.k", password="wrong one")) == "WRONG_CREDENTIALS"
    )
    assert (
        await outcome(device.LogIn(username="nobody", password="wrong one")) == "WRONG_CREDENTIALS"
    )
    device.session = (await device.LogIn(username=" ZOË.K ", password="p\u00e4ssword 1")).session
    assert (device.id, await device.balance()) == (guest.id, 10_000 + fee)
    assert await device.record() == (30, 1, 0, 0)
    assert (await device.GetLeaderboard()).leaders[0].player == guest.session.profile.player
    assert (
        await outcome(other.Register(username="zoë.k", password="another one")) == "USERNAME_TAKEN"
    )
    assert (
        await outcome(guest.Register(username="second", password="another one"))
        == "ALREADY_REGISTERED"
    )
    assert await outcome(other.Register(username="short", password="1234567")) == "INVALID_PASSWORD"


async def test_logging_out_ends_that_log_in_and_its_streams_only(crowd):
    phone, laptop = crowd.device(), crowd.device()
    phone.session = (await phone.Register(username="two-devices", password="long enough")).session
    laptop.session = (await laptop.LogIn(username="two-devices", password="long enough")).session
    await phone.watch()
    phone.session = (await phone.Refresh(refresh_token=phone.session.refresh_token)).session

    await phone.LogOut()

    assert (await phone.feed.closed()).reason == "TOKEN_INVALID"
    assert await outcome(phone.GetProfile()) == "TOKEN_INVALID"
    assert (
        await outcome(phone.Refresh(refresh_token=phone.session.refresh_token)) == "TOKEN_INVALID"
    )
    assert (await laptop.GetProfile()).profile.username == "two-devices"


async def test_a_retried_guest_sign_in_is_one_account_with_one_grant(crowd):
    device, request_id = crowd.device(), str(uuid.uuid4())
    sessions = [(await device.SignInAsGuest(request_id=request_id)).session for _ in range(2)]

    assert sessions[0].profile == sessions[1].profile
    assert await crowd.device(sessions[1]).balance() == 10_000
    with refused("INVALID_REQUEST"):
        await device.SignInAsGuest(request_id="1")


@pytest.mark.usefixtures("one_day")
async def test_an_address_gets_only_so_many_welcome_grants_a_day(crowd):
    async def sign_up(address):
        return await crowd.guest(watch=False, headers=[("x-forwarded-for", address)])

    farm = [await sign_up(f"2001:db8::{n}") for n in range(3)]

    assert [await player.balance() for player in farm] == [10_000, 10_000, 0]
    assert await outcome(farm[2].ClaimTopUp()) == "TOP_UP_NOT_DUE"
    assert await (await sign_up("2001:db8:1::1")).balance() == 10_000


@pytest.mark.parametrize(
    ("reason", "name"),
    [("INVALID_REQUEST", "a\0b"), ("INVALID_REQUEST", "x" * 9999), ("INVALID_NAME", "BIib B0t")],
    ids=["nul", "oversized", "look-alike"],
)
async def test_a_bad_name_makes_no_account(crowd, stack, reason, name):
    count = "SELECT count(*) FROM gateway.accounts"
    before = stack.admin_sql(count)
    with refused(reason):
        await crowd.guest(name)
    assert stack.admin_sql(count) == before


async def test_lists_are_paged_without_gaps_or_repeats(crowd):
    player = await crowd.guest()
    played = []
    for _ in range(5):
        await player.StartPractice(format=form())
        await deal(player)
        played.append(player.match_id)
        await asyncio.gather(player.Leave(match_id=player.match_id), player.feed.ending())

    listed, token = [], ""
    while (page := await player.ListMatches(page_size=2, page_token=token)).next_page_token:
        listed, token = listed + [m.id for m in page.matches], page.next_page_token

    assert listed + [m.id for m in page.matches] == played[::-1]
    with refused("INVALID_REQUEST"):
        await player.ListMatches(page_token="'; DROP TABLE match.log")


async def test_suspended_and_erased_players_leave_the_leaderboard_and_its_pages_stay_full(
    crowd, stack
):
    players = suspended, first, erased, second, third = await crowd.guests(5)
    for place, player in enumerate(players):
        stack.admin_sql(
            "INSERT INTO match.standings VALUES (%s, %s, 0, 0, 0)", player.id, 10**9 - place
        )
    operator = operator_of(crowd)

    async def leaders(**page):
        board = await first.GetLeaderboard(**page)
        return [leader.player.id for leader in board.leaders], board.next_page_token

    try:
        await operator.SetSuspended(player_id=suspended.id, suspended=True, reason="abuse")
        await operator.ErasePlayer(player_id=erased.id, reason="asked")
        shown, token = await leaders(page_size=2)
        assert shown == [first.id, second.id]
        assert (await leaders(page_size=1, page_token=token))[0] == [third.id]

        await operator.SetSuspended(player_id=suspended.id, suspended=False, reason="appeal")
        assert (await leaders(page_size=2))[0] == [suspended.id, first.id]
    finally:
        stack.admin_sql(
            "DELETE FROM match.standings WHERE player_id = ANY(%s)", [p.id for p in players]
        )


async def test_no_new_username_looks_like_another_but_old_ones_log_in(crowd, stack):
    password, twins = "long enough", {}
    for number, twin in enumerate(["rosa", "r\u043esa", "rosa\ufe0f"]):
        made = await crowd.device().Register(username=f"old{number}", password=password)
        twins[twin] = made.session.profile.player.id
    for twin, player_id in twins.items():
        stack.admin_sql(
            "UPDATE gateway.accounts SET username = %s, username_key = %s, "
            "username_skeletons = NULL WHERE id = %s",
            *(twin, twin, player_id),
        )

    registering = crowd.device().Register(username="ros\u0430", password=password)
    assert await outcome(registering) == "USERNAME_TAKEN"
    for twin, player_id in twins.items():
        logged_in = await crowd.device().LogIn(username=twin, password=password)
        assert logged_in.session.profile.player.id == player_id
