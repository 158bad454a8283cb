"""A player's own account, through two gateways."""

import asyncio
import base64
import json

import pytest

from cardclash import Client, Retry
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1.admin_pb2 import ROLE_OPERATOR, ROLE_SUPPORT
from tests.audit.running import Commands
from tests.e2e.conftest import PATIENT
from tests.own_account import tables
from tests.support.operator import metric, operator_of
from tests.support.players import Crowd, deal, eventually, form, outcome, play_turn, refused
from tests.support.stack import Stack

FEE = 100
PASSWORD, NEW_PASSWORD = "correct horse", "battery staple"
WHY = {"reason": "a test"}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    (banned := tmp_path_factory.mktemp("names") / "banned").write_text("rude\n")
    with Stack(PATIENT | {"banned_names_file": banned}, replicas={"gateway": 2}) as stack:
        yield stack
        stack.assert_books_balance()
        assert "Traceback" not in stack.log("gateway") + stack.log("gateway", 2)


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


@pytest.fixture
async def client(stack):
    async with Client(stack.grpc, retry=Retry(within_s=60, attempt_s=60)) as client:
        yield client


async def member(crowd, username, **fields):
    player = crowd.device()
    player.session = (await player.Register(username=username, password=PASSWORD, **fields)).session
    return player


async def name_at_a_table(player):
    lobby = (await player.CreateLobby(format=form(0))).lobby
    await player.CancelLobby(lobby_id=lobby.id)
    return lobby.members[0].name


async def is_logged_out(device):
    return await outcome(device.GetBalance()) == "TOKEN_INVALID"


async def test_a_new_name_reaches_tables_through_every_gateway_with_the_old_token(crowd):
    player = await crowd.guest("Ann")
    elsewhere = crowd.device(player.session, gateway=2)
    await elsewhere.watch()
    assert (await player.Rename(name="  Ann   Lee ")).name == "Ann Lee"
    assert await name_at_a_table(player) == "Ann Lee"

    async def is_known_elsewhere():
        return await name_at_a_table(elsewhere) == "Ann Lee"

    await eventually(is_known_elsewhere)
    for name in ("Support", "Rude Ann", "House", ""):
        with refused("INVALID_NAME"):
            await player.Rename(name=name)
    at_once = [device.Rename(name=f"Ann {n}") for n, device in enumerate([player, elsewhere] * 2)]
    outcomes = await asyncio.gather(*map(outcome, at_once))
    assert sorted(outcomes) == ["OK", "OK", "RATE_LIMITED", "RATE_LIMITED"]
    await player.Rename(name=(await player.GetProfile()).profile.player.name)


async def test_every_way_to_a_name_refuses_the_reserved_ones(crowd):
    with refused("INVALID_NAME"):
        await crowd.guest("Adm1n", watch=False)
    with refused("INVALID_NAME"):
        await member(crowd, "polite", name="rude")
    assert (await member(crowd, "moderator")).session.profile.player.name.startswith("Player ")
    from_portal = await operator_of(crowd).CreateSession(user_id="7", name="Rude")
    assert from_portal.session.profile.player.name.startswith("Player ")


async def test_registering_again_says_so(crowd):
    player, _ = await member(crowd, "twice"), await member(crowd, "taken")
    for username, password in (("twice", NEW_PASSWORD), ("taken", PASSWORD), ("free", "short")):
        with refused("ALREADY_REGISTERED"):
            await player.Register(username=username, password=password)
    assert (await player.Register(username="Twice", password=PASSWORD)).session.profile.username


async def test_a_new_password_ends_the_other_log_ins(crowd, client):
    other = crowd.device((await member(crowd, "changer")).session, gateway=2)
    await client.account.log_in("changer", PASSWORD)
    here = crowd.device(client.account.session)
    with refused("WRONG_PASSWORD"):
        await here.ChangePassword(old_password="a guess", new_password=NEW_PASSWORD)
    with refused("INVALID_PASSWORD"):
        await here.ChangePassword(old_password=PASSWORD, new_password="short")
    with refused("NO_PASSWORD"):
        await (await crowd.guest(watch=False)).ChangePassword(new_password=NEW_PASSWORD)
    assert not await is_logged_out(other)

    for _ in range(2):
        await client.account.change_password(PASSWORD, NEW_PASSWORD)
    await eventually(lambda: is_logged_out(other))
    assert not await is_logged_out(here)
    with refused("WRONG_CREDENTIALS"):
        await other.LogIn(username="changer", password=PASSWORD)


async def test_a_player_sees_and_ends_only_its_own_log_ins(crowd, client):
    operator, stranger = operator_of(crowd), await crowd.guest(watch=False)
    first, second, third = [
        crowd.device((await operator.CreateSession(user_id="many")).session) for _ in range(3)
    ]
    await client.account.resume(third.session.refresh_token)
    own, middle, oldest = [log_in async for log_in in client.account.log_ins()]
    assert (own.current, middle.current) == (True, False)
    page = await third.ListLogIns(page_size=2)
    assert list((await third.ListLogIns(page_token=page.next_page_token)).log_ins) == [oldest]
    [strangers] = (await stranger.ListLogIns()).log_ins
    assert strangers.user_agent.startswith("grpc-python")

    await client.account.end_log_in(strangers.id)
    await client.account.end_log_in(oldest.id)
    assert [await is_logged_out(each) for each in (first, second, stranger)] == [True, False, False]
    await client.account.end_other_log_ins()
    assert [await is_logged_out(each) for each in (second, third)] == [True, False]


async def test_support_renames_and_resets_players_but_not_staff(stack, crowd, client):
    operator = operator_of(crowd)
    agent, boss, player = [await member(crowd, name) for name in ("agent", "boss", "forgetful")]
    await operator.SetRole(player_id=agent.id, role=ROLE_SUPPORT)
    await operator.SetRole(player_id=boss.id, role=ROLE_OPERATOR)
    for call in (agent.IssueResetCode, agent.RenamePlayer):
        with refused("FORBIDDEN"):
            await call(player_id=boss.id, **WHY)

    await agent.RenamePlayer(player_id=player.id, name="Given name", **WHY)
    with refused("RATE_LIMITED"):
        await player.Rename(name="forgetful")
    assert "gateway.admin_calls" not in tables.tables_with(stack, "Given name")

    replaced = (await agent.IssueResetCode(player_id=player.id, **WHY)).code
    command = ("admin", "reset-code", "forgetful", "--reason", "a test")
    code = (await asyncio.to_thread(Commands(data_dir=stack.data_dir).json, *command))["code"]
    for username, typed in (("forgetful", replaced), ("boss", code), ("nobody", code)):
        with refused("WRONG_RESET_CODE"):
            await boss.ResetPassword(username=username, code=typed, new_password=NEW_PASSWORD)
    profile = await client.account.reset_password("Forgetful", code.lower(), NEW_PASSWORD)
    assert profile.player.name == "Given name" and await is_logged_out(player)
    with refused("WRONG_RESET_CODE"):
        await boss.ResetPassword(username="forgetful", code=code, new_password="a third one")
    assert metric(stack, "cardclash_account_actions_total", "gateway", action="password_reset") == 1


async def test_a_portals_user_keeps_a_name_given_here_and_gains_nothing_by_deleting(crowd):
    async def arrive():
        answer = await operator_of(crowd).CreateSession(user_id="again", name="From portal")
        return crowd.device(answer.session)

    player = await arrive()
    await player.Rename(name="Own choice")
    assert (await arrive()).session.profile.player.name == "Own choice"
    assert await eventually(player.balance)
    await player.DeleteAccount()
    returned = await arrive()
    assert returned.id != player.id and await returned.balance() == 0

    await returned.ExcludeSelf(days=1)
    await returned.DeleteAccount()
    with refused("SELF_EXCLUDED"):
        await arrive()


async def test_registering_does_not_undo_staffs_rename(crowd):
    guest = await crowd.guest("Nasty", watch=False)
    await operator_of(crowd).RenamePlayer(player_id=guest.id, name="Given", **WHY)
    with refused("RATE_LIMITED"):
        await guest.Register(username="nasty", password=PASSWORD, name="Nasty")
    await guest.Register(username="nasty", password=PASSWORD, name="Given")


async def test_nobody_deletes_its_way_out_of_a_hold_a_suspension_or_the_record(stack, crowd):
    operator, guest = operator_of(crowd), await crowd.guest(watch=False)
    await eventually(guest.balance)
    await operator.SetHold(player_id=guest.id, held=True, **WHY)
    assert await outcome(guest.DeleteAccount()) == "FORBIDDEN"
    await operator.SetHold(player_id=guest.id, held=False, **WHY)
    # As in the second between a match's end and the suspension that waited for it.
    stack.admin_sql("INSERT INTO gateway.suspensions VALUES (%s, 'r', 'someone', false)", guest.id)
    assert await outcome(guest.DeleteAccount()) == "FORBIDDEN"
    agent = await member(crowd, "leaver")
    await operator.SetRole(player_id=agent.id, role=ROLE_SUPPORT)
    assert await outcome(agent.DeleteAccount(password=PASSWORD)) == "FORBIDDEN"


def test_every_table_is_exported_or_is_known_to_need_no_export(stack):
    known = tables.EXPORTED | tables.IN_TRANSIT | tables.WITHOUT_PLAYERS
    assert tables.every_table(stack) == known


async def live_a_full_life(stack, crowd, player):
    """It ends in a live match, against the friend that it returns."""
    operator, friend = operator_of(crowd), await crowd.guest()
    await player.watch()
    await player.Rename(name="Zephyrine Two")
    await operator.IssueResetCode(player_id=player.id, **WHY)
    await operator.Credit(order_id="order-1", player_id=player.id, coins=5)
    await player.AddFriend(player_id=friend.id)
    await friend.AddFriend(player_id=player.id)
    starter = (await player.ListDecks()).decks[0]
    deck = (await player.SaveDeck(name="Zephyrine's deck", cards=starter.cards)).deck
    await player.ChooseDeck(deck_id=deck.id)
    await player.SetSpectating(allowed=False)

    lobby = (await friend.CreateLobby(format=form(FEE))).lobby
    await friend.Invite(lobby_id=lobby.id, player_id=player.id)
    await player.JoinLobby(code=lobby.code, fee=FEE)
    await play_turn(*await deal(player, friend))
    await outcome(player.LockIn(match_id=player.match_id, clash=1, slot=0, boost=True))
    await asyncio.gather(player.play_out(), friend.play_out())
    await player.feed.settlement()
    await player.ShareReplay(match_id=player.match_id)
    complaint = {"cause": "REPORT_CAUSE_OTHER", "note": "About Zephyrine"}
    for by, about in ((player, friend), (friend, player)):
        await by.ReportPlayer(match_id=player.match_id, player_id=about.id, **complaint)
    for fee in (FEE, 0):  # a self-exclusion withdraws only the paid entry
        terms = {"name": "Zephyrine's cup", "format": form(fee), "size": 4}
        cup = (await player.HostTournament(terms=terms)).tournament
        for entrant in (player, friend):
            await entrant.EnterTournament(tournament_id=cup.id)
    await crowd.quick_match(FEE, players=[player, friend])
    await player.Leave(match_id=player.match_id)  # which is rated
    await asyncio.gather(player.feed.settlement(), friend.feed.settlement())
    await crowd.quick_match(FEE, players=[player, friend])
    await player.ExcludeSelf(days=1)
    # What would take a cooldown or a suspension to bring about.
    terms = "INSERT INTO gateway.suspensions VALUES (%s, 'Zephyrine cheats', 'someone', false)"
    stack.admin_sql(terms, player.id)
    stack.admin_sql("INSERT INTO matchmaker.early_exits VALUES (%s, now(), now())", player.id)
    stack.admin_sql("INSERT INTO matchmaker.rematch_bars VALUES (%s, %s)", player.id, lobby.id)
    # The match may have been drawn.
    passed = "INSERT INTO matchmaker.pair_coins VALUES (current_date + 2, %s, %s, 1)"
    stack.admin_sql(passed, *sorted((player.id, friend.id)))
    return friend


@pytest.mark.usefixtures("one_day")
async def test_an_export_has_all_of_a_player_and_deletion_leaves_only_the_id(stack, crowd, client):
    player = await member(crowd, "zephyrine", name="Zephyrine One")
    device = "Zephyrine's phone"
    stack.admin_sql(
        "UPDATE gateway.sessions SET user_agent = %s WHERE account_id = %s", device, player.id
    )
    friend = await live_a_full_life(stack, crowd, player)
    await client.account.resume(player.session.refresh_token)
    lines = []

    async def has_every_kind():
        text = "".join([piece async for piece in client.account.export()])
        lines[:] = map(json.loads, text.splitlines())
        missing = {holding.kind for holding in tables.HOLDINGS} - {line["record"] for line in lines}
        print("missing:", missing)
        return not missing

    async def has_its_entry_back():
        return not (await player.GetBalance()).in_pools

    await eventually(has_its_entry_back)
    await eventually(has_every_kind)
    assert (lines[0]["player_id"], lines[-1]) == (player.id, {"record": "end"})
    assert tables.tables_with(stack, player.id) <= tables.EXPORTED | tables.IN_TRANSIT
    transfers = [line for line in lines if line["record"] == "transfer"]
    assert sum(line["amount"] for line in transfers) == await player.balance()
    match, _ = [line for line in lines if line["record"] == "match"]
    stored = await player.GetMatchLog(match_id=match["match_id"])
    assert Append.FromString(base64.b64decode(match["log"])).events == stored.events
    assert "argon2" not in str(lines) and "a test" not in str(lines)

    await operator_of(crowd).SetSuspended(player_id=player.id, suspended=False, **WHY)
    with refused("ALREADY_ACTIVE"):
        await player.DeleteAccount(password=PASSWORD)
    await friend.Leave(match_id=friend.match_id)
    with refused("WRONG_PASSWORD"):
        await player.DeleteAccount(password="a guess")

    async def is_free():
        return not (await operator_of(crowd).GetPlayer(player_id=player.id)).match_id

    await eventually(is_free)
    assert tables.tables_with(stack, "zephyrine") >= {"gateway.sessions", "matchmaker.decks"}
    await client.account.delete(PASSWORD)
    assert await is_logged_out(player)

    async def is_forgotten():
        print(named := tables.tables_with(stack, "zephyrine"))
        print(more := tables.tables_with(stack, player.id) - tables.KEPT_BY_ID)
        return not named and not more

    async def has_entry_back():
        return not (await friend.GetBalance()).in_pools

    await eventually(is_forgotten)
    await eventually(has_entry_back)
    with refused("WRONG_CREDENTIALS"):
        await friend.LogIn(username="zephyrine", password=PASSWORD)


async def test_a_long_export_comes_in_pages_with_each_line_once(stack, crowd):
    player = await crowd.guest(watch=False)
    # Seven to a millisecond, so that pages end among rows that share a place.
    stack.admin_sql(
        "INSERT INTO gateway.seat_notes SELECT %s, %s, 'R', n, n / 7,"
        " decode(repeat('00', CASE WHEN n < 1500 THEN 1 ELSE 400 END), 'hex') || int4send(n)"
        " FROM generate_series(1, 3000) n",
        player.id,
        player.id,
    )
    pages = [await player.ExportMyData()]
    while token := pages[-1].next_page_token:
        pages.append(await player.ExportMyData(page_token=token))
    lines = [json.loads(line) for page in pages for line in page.lines.splitlines()]
    notes = [line["command"] for line in lines if line["record"] == "seat_note"]
    assert len(notes) == len(set(notes)) == 3000
    assert max(page.ByteSize() for page in pages) < 250_000
    for token in ("elsewhere", "wallet.secrets.0", "match.match.1e9", "gateway.log_in." + "9" * 30):
        with refused("INVALID_REQUEST"):
            await player.ExportMyData(page_token=token)
