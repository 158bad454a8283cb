"""The screens around the table say what the server holds: lobbies, friends, coins and history."""

import json
import re
from contextlib import ExitStack
from functools import partial

import grpc
import pytest
from playwright.sync_api import expect

from cardclash_cards import shipped_set
from cardclash_proto.v1.admin_pb2 import AdjustBalanceRequest
from cardclash_proto.v1.admin_pb2_grpc import AdminServiceStub
from cardclash_runtime.ids import new_id
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from tests.web.wire import REVEALED, Player, Refused, fetch, path_of

GRANTS = 30
SETTINGS = {"welcome_grants_per_address": GRANTS, "trusted_proxies": "127.0.0.0/8"}
PASSWORD = "correct horse"
STARTERS = shipped_set().starter_decks
FREE_2V2 = {"game": "GAME_CLASH_CARDZ", "mode": "MODE_TWO_VS_TWO", "fee": 0}


def register(player):
    username = f"u{player.id[-12:]}"
    player.call("Account.Register", username=username, password=PASSWORD)
    return username


def log_in(visitor, username):
    visitor.press("I have an account")
    visitor.page.get_by_label("Username").fill(username)
    visitor.page.get_by_label("Password").fill(PASSWORD)
    visitor.press("Log in")


def stored(visitor):
    return visitor.page.evaluate("({...localStorage})")


def on_another_device(visit, player, at="/", **device):
    visitor = visit(**device)
    session = json.dumps(json.dumps(player.session))
    visitor.context.add_init_script(f"localStorage['cardclash.session'] ??= {session}")
    visitor.page.goto(at)
    expect(visitor.page.locator(".purse .coins")).to_be_visible()
    return visitor


def befriend(one, other):
    one.call("Matchmaking.AddFriend", playerId=other.id)
    other.call("Matchmaking.AddFriend", playerId=one.id)


def staff_adjust(stack, player, amount, reason):
    key = DataDirectory(stack.data_dir).secret(ADMIN_KEY)
    request = AdjustBalanceRequest(
        key=new_id(), account=f"player:{player.id}", amount=amount, reason=reason
    )
    with grpc.insecure_channel(stack.grpc) as channel:
        AdminServiceStub(channel).AdjustBalance(
            request, metadata=[("authorization", f"Bearer {key}")]
        )


def portal_order(stack, method, player, coins, order_id):
    key = DataDirectory(stack.data_dir).secret(ADMIN_KEY)
    headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}
    request = json.dumps({"orderId": order_id, "coins": coins, "playerId": player.id})
    answer = fetch(stack.web, "POST", f"/cardclash.v1.PortalService/{method}", request, headers)
    assert answer.status == 200, answer.body


def snapshot_of(player):
    with player.watch() as watch:
        return watch.snapshot


def has_reached(turn, state):
    return state.get("turn") == turn or "ending" in state


def row(visitor, text):
    return visitor.page.locator("main li").filter(has_text=text)


def mark_on(visitor, tab):
    return visitor.page.get_by_role("navigation").get_by_role("link", name=tab).locator(".tab-mark")


def lacks(visitor, text):
    expect(visitor.page.get_by_text(text)).to_have_count(0)


def test_nothing_stored_in_the_browser_passes_between_accounts(visit):
    visitor = visit().arrive()
    first = visitor.api()
    username = register(first)
    # As version 0.1.0 left them.
    old = {"format": {"game": 1, "mode": 2, "fee": 500, "level": 1}, "kept.m.0": {"shown": []}}
    for key, value in old.items():
        visitor.page.evaluate(f"v => localStorage['cardclash.{key}'] = v", json.dumps(value))
    visitor.page.evaluate(
        "session => localStorage['cardclash.session'] = session",
        json.dumps(first.session | {"profile": first.session["profile"] | {"username": username}}),
    )
    visitor.page.reload()
    expect(visitor.page.get_by_role("radio", name="Blind")).to_be_checked()
    visitor.choose("2,500")
    visitor.follow("Your account")
    visitor.press("Log out")
    visitor.sees("Play now")
    of_first = stored(visitor)
    assert f"cardclash.of.{first.id}.kept.m.0" in of_first
    assert all(key.startswith(f"cardclash.of.{first.id}.") for key in of_first)

    visitor.press("Play now")
    expect(visitor.page.get_by_role("radio", name="100 coins")).to_be_checked()
    expect(visitor.page.get_by_role("radio", name="Revealed")).to_be_checked()
    visitor.choose("500")
    visitor.follow("Your account")
    visitor.press("Log out")
    visitor.sees("Lose this account?")
    visitor.press("Log out")
    visitor.sees("Play now")
    assert stored(visitor) == of_first

    log_in(visitor, username)
    expect(visitor.page.get_by_role("radio", name="2,500")).to_be_checked()


def test_an_invitation_is_found_again_until_it_is_declined_and_can_then_be_sent_again(visit, stack):
    juniper, quill = Player(stack.web, "Juniper"), Player(stack.web, "Quill")
    befriend(juniper, quill)
    host = on_another_device(visit, juniper, phone=True)
    guest = on_another_device(visit, quill, phone=True)
    listed = guest.page.get_by_role("list", name="Invitations")
    host.choose("Clash Cardz")
    host.press("Host for free")
    host.press("Invite Quill")
    expect(host.button("Invited")).to_be_disabled()

    guest.follow("View")
    guest.follow("Not now")
    expect(listed).to_contain_text("Juniper invites you")
    guest.inspect("invitations")
    guest.follow("View")
    guest.follow("Build one")
    expect(mark_on(guest, "Play")).to_have_accessible_name("1 invitation")
    guest.follow("Play")
    guest.follow("View")
    guest.is_on("Join a table")
    guest.sees("Join for free")
    guest.press("Decline")
    guest.sees("Choose your game")
    expect(listed).to_have_count(0)
    expect(row(host, "Quill")).to_contain_text("Declined")
    host.page.reload()
    expect(row(host, "Quill")).to_contain_text("Declined")
    host.inspect("lobby-declined")

    host.press("Ask again")
    guest.sees("Juniper invites you")
    guest.press("Decline")
    host.press("Ask again")
    expect(host.page.get_by_role("alert")).to_contain_text(re.compile(r"Wait \d+ seconds"))
    assert "invitations" not in snapshot_of(quill)


def test_a_rematch_says_who_was_asked_and_what_they_answered(visit, stack):
    juniper, quill = Player(stack.web, "Juniper"), Player(stack.web, "Quill")
    befriend(juniper, quill)
    visitor = on_another_device(visit, juniper, phone=True)
    with quill.watch() as watch:
        visitor.press("Quick match")
        quill.call("Matchmaking.JoinQueue", format=REVEALED)
        quill.call("Play.Leave", matchId=watch.next("match")["id"])
        expect(visitor.button("Rematch")).to_be_visible()
        expect(visitor.button("Add friend")).to_have_count(0)
        quill.call("Matchmaking.RemoveFriend", playerId=juniper.id)
        visitor.press("Add friend")
        visitor.sees("Friend request sent")
        expect(visitor.button("Add friend")).to_have_count(0)

        visitor.press("Rematch")
        visitor.is_on("Rematch")
        visitor.page.reload()
        expect(row(visitor, "Quill")).to_contain_text("Asked, no answer yet")
        lacks(visitor, "Copy link")
        visitor.inspect("rematch")
        quill.call("Matchmaking.DeclineInvitation", lobbyId=watch.next("invitation")["lobby"]["id"])
    visitor.sees(re.compile("Quill. declined the rematch. Nobody was charged"))
    visitor.inspect("rematch-declined")


def test_a_2v2_rematch_says_what_it_waits_for_and_history_names_every_seat(visit, stack):
    host, mate, *rivals, newcomer = [
        Player(stack.web, name) for name in ("Juniper", "Tansy", "Quill", "Ember", "Sorrel")
    ]
    deck = {"deckId": STARTERS[0].id}
    with ExitStack() as streams:
        watch, *_ = [streams.enter_context(p.watch()) for p in (host, mate, *rivals, newcomer)]
        lobby = host.call("Matchmaking.CreateLobby", format=FREE_2V2, **deck)["lobby"]
        for guest in (mate, *rivals):
            guest.call("Matchmaking.JoinLobby", code=lobby["code"], fee=0, **deck)
        host.call("Matchmaking.SetTeams", lobbyId=lobby["id"], teammateId=mate.id)
        played = watch.next("match")["id"]
        for player in (host, mate, *rivals):
            player.call("Play.Ready", matchId=played)
        turn = 1
        while "ending" not in watch.next("matchState", partial(has_reached, turn)):
            for player in (host, mate, *rivals):
                player.call("Play.Flip", matchId=played, turn=turn)
            turn += 1
        code = host.call("Matchmaking.Rematch", matchId=played, fee=0, **deck)["lobby"]["code"]

        visitor = on_another_device(visit, host, phone=True)
        visitor.sees("Waiting for 3 answers")
        for guest in (*rivals, newcomer):
            guest.call("Matchmaking.JoinLobby", code=code, fee=0, **deck)
        visitor.sees("Choose your teammate, and it can start")
        visitor.inspect("rematch-2v2")
        visitor.follow("History")
        for words in ("Your teammate: Tansy", "Quill", "Ember", "With friends", "You finished"):
            expect(row(visitor, "2v2")).to_contain_text(words)
        visitor.inspect("history-2v2")
        visitor.follow("Play")
        visitor.press("Team up with Sorrel")
        assert watch.next("match")["id"] != played


def test_a_lobby_shows_the_deck_that_is_played_and_the_choice_follows_the_account(visit, stack):
    player, rival = Player(stack.web), Player(stack.web)
    first, second, third = STARTERS[:3]

    def save(deck):
        cards = [{"cardId": card, "copies": copies} for card, copies in deck.counts.items()]
        return player.call("Matchmaking.SaveDeck", name="Mine", cards=cards)["deck"]["id"]

    def shows(visitor, name):
        picker = visitor.page.get_by_role("combobox")
        expect(picker.locator(":checked")).to_contain_text(name)
        lacks(visitor, "saving")

    one, other = (on_another_device(visit, player, phone=phone) for phone in (True, False))
    for visitor in (one, other):
        visitor.choose("Clash Cardz")
        shows(visitor, first.name)
    one.page.get_by_role("combobox").select_option(second.id)
    shows(other, second.name)
    one.press("Host for free")
    link = other.page.get_by_label("Invitation link").input_value()
    shows(other, second.name)

    other.follow("Build one")
    other.page.goto(f"/decks/{third.id}")
    other.page.get_by_label("Deck name").fill("Mine")
    other.press("Save")
    other.sees("It’s now your deck")
    shows(one, "Mine")
    save(first)
    shows(one, third.name)
    one.inspect("lobby-deck")

    with player.watch() as watch, rival.watch():
        rival.call("Matchmaking.JoinLobby", code=link, fee=0, deckId=first.id)
        match = watch.next("match")["id"]
        rival.call("Play.Ready", matchId=match)
        assert one.may_play(1)
    played = snapshot_of(player)["match"]["state"]["clashCardz"]["deck"]
    assert played == sorted(card for card, n in third.counts.items() for _ in range(n))


def test_a_host_learns_why_it_cannot_pay_and_a_refusal_goes_with_its_cause(visit, stack):
    player, friend = Player(stack.web), Player(stack.web)
    host = on_another_device(visit, player, phone=True)
    host.choose("2,500")
    host.press("Host for 2,500")
    link = host.page.get_by_label("Invitation link").input_value()
    player.call("Wallet.SetLossLimit", coins=100)
    with pytest.raises(Refused, match="the host can no longer pay"):
        friend.call("Matchmaking.JoinLobby", code=link, fee=2500)
    host.sees("The table has closed: losing its fee would pass your daily loss limit")
    host.inspect("lobby-lost")
    host.press("OK")

    alerts = host.page.get_by_role("alert")
    host.press("Quick match")
    host.press("Host for 2,500")
    expect(alerts).to_have_text([re.compile("pass your daily loss limit")] * 2)
    host.choose(re.compile("^100 coins"))
    expect(alerts).to_have_count(0)


@pytest.mark.usefixtures("one_day")
def test_coins_are_fresh_or_loading_and_each_entry_explains_itself(visit, stack):
    player = Player(stack.web)
    visitor = on_another_device(visit, player, "/coins", phone=True)
    visitor.sees("Today’s limit: none")
    player.call("Wallet.SetLossLimit", coins=300)
    visitor.sees("Today’s limit: 300 coins")
    staff_adjust(stack, player, 250, "<b>Sorry</b> for the outage")
    visitor.has_coins(10_250)
    expect(row(visitor, "Added by staff")).to_contain_text("<b>Sorry</b> for the outage")
    expect(row(visitor, "Added by staff")).to_contain_text("Balance 10,250")

    visitor.follow("Play")
    with stack.frozen("wallet"):
        visitor.touch(visitor.page.locator(".purse"))
        visitor.is_on("Your coins")
        visitor.sees("Loading")
        lacks(visitor, "limit")
    visitor.sees("Today’s limit: 300 coins")

    staff_adjust(stack, player, -10_250, "A mistake")
    visitor.press("Claim")
    visitor.has_coins(500)
    staff_adjust(stack, player, -500, "Another mistake")
    visitor.sees("You can claim 500 from")
    expect(visitor.button("Claim")).to_have_count(0)
    portal_order(stack, "Credit", player, 700, "<i>" + "W" * 125)
    visitor.has_coins(700)
    portal_order(stack, "Debit", player, 200, "prize-7")
    expect(row(visitor, "Coins taken out")).to_contain_text("Order prize-7")
    expect(row(visitor, "Purchase")).to_contain_text("Order <i>WWW")
    earlier = [
        "Taken by staff",
        "Daily top-up",
        "Taken by staff",
        "Added by staff",
        "Welcome coins",
    ]
    titles = visitor.page.locator("main li strong")
    expect(titles).to_have_text(["Coins taken out", "Purchase", *earlier])
    visitor.inspect("statement-explained")

    headers = {"content-type": "application/json", "x-forwarded-for": "192.0.2.1"}
    for _ in range(GRANTS + 1):
        request = json.dumps({"requestId": new_id()})
        answer = fetch(stack.web, "POST", path_of("Account.SignInAsGuest"), request, headers)
    ungranted = Player(stack.web, session=json.loads(answer.body)["session"])
    visitor = on_another_device(visit, ungranted)
    visitor.sees("You can claim 500 from")
    expect(visitor.button("Claim")).to_have_count(0)


def test_history_gives_kinds_and_reasons_and_back_keeps_the_place(visit, stack):
    player = Player(stack.web)
    with player.watch() as watch:
        for _ in range(22):
            player.call("Matchmaking.StartPractice", format=REVEALED | {"fee": 0})
            player.call("Play.Leave", matchId=watch.next("match")["id"])
    visitor = on_another_device(visit, player, "/history", phone=True)
    rows = row(visitor, "Blib Bot")
    expect(rows.first).to_contain_text(re.compile("Practice.*You left"))
    visitor.press("Show more")
    expect(rows).to_have_count(22)
    rows.last.scroll_into_view_if_needed()
    visitor.touch(rows.last.get_by_role("link"))
    expect(rows).to_have_count(0)

    visitor.page.go_back()

    expect(rows).to_have_count(22)
    expect(rows.last).to_be_in_viewport()


def test_a_request_marks_the_tab_and_a_double_tap_removes_or_blocks_nobody_unasked(visit, stack):
    player, *others = [Player(stack.web, name) for name in ("Juniper", "Ember", "Quill", "Tansy")]
    ember, quill, tansy = others

    def relations():
        friends = player.call("Matchmaking.ListFriends")["friends"]
        return {each["player"]["name"]: each["relation"] for each in friends}

    ember.call("Matchmaking.AddFriend", playerId=player.id)
    visitor = on_another_device(visit, player, phone=True)
    expect(mark_on(visitor, "Friends")).to_have_accessible_name("1 request")
    for other in (quill, tansy):
        other.call("Matchmaking.AddFriend", playerId=player.id)
    expect(mark_on(visitor, "Friends")).to_have_accessible_name("3 requests")
    visitor.inspect("tab-mark")
    for other in others:
        player.call("Matchmaking.AddFriend", playerId=other.id)
    expect(mark_on(visitor, "Friends")).to_have_count(0)

    visitor.follow("Friends")
    dialog = visitor.page.get_by_role("dialog")
    for deed, name in (("Remove", "Ember"), ("Block", "Quill")):
        before = relations()
        visitor.double_tap(visitor.button(f"{deed} {name}"), expect(dialog).to_be_visible)
        expect(dialog).to_contain_text(name)
        assert relations() == before
        visitor.inspect(f"friends-{deed.lower()}")
        gone = expect(visitor.button(f"{deed} {name}")).to_be_hidden
        visitor.double_tap(dialog.get_by_role("button", name=deed), gone)
        expect(dialog).to_have_count(0)
    assert relations() == {"Quill": "RELATION_BLOCKED", "Tansy": "RELATION_FRIEND"}


def test_an_open_page_follows_the_fees_and_never_chooses_one_for_the_player(stack, visit):
    visitor = visit(phone=True).arrive()
    operator = visitor.api()
    operator.headers = {
        "authorization": f"Bearer {DataDirectory(stack.data_dir).secret(ADMIN_KEY)}"
    }
    visitor.sees("Pay 100, win 200")
    try:
        operator.call("Admin.SetFees", fees=[250, 500, 750, 1000, 5000, 25_000, 10**9])
        visitor.sees("The fees have changed. Choose one.")
        expect(visitor.button("Quick match")).to_be_disabled()
        expect(visitor.button("Host for …")).to_be_disabled()
        visitor.inspect("fees-changed")
        visitor.choose("750")
        visitor.press("Quick match")
        visitor.sees("· 750 coins")
    finally:
        operator.call("Admin.SetFees", useSetting=True)
    visitor.sees("That fee is no longer on offer. Nothing was charged.")
    visitor.has_coins(10_000)
