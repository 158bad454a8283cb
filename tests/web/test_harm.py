"""A tap or a typed amount does no harm that the player did not mean, outside a match."""

import time

import pytest
from playwright.sync_api import expect

from cardclash_matchmaker.activities.model import PRESENT_S
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from tests.web.browser import never_runs_out
from tests.web.network import Network
from tests.web.test_rooms import befriend, lacks, on_another_device, snapshot_of
from tests.web.wire import REVEALED, Player, start_match, until

SETTINGS = {"heartbeat_s": 1, "streams_per_minute": 1000, "ticket_grace_s": 120}
SCROLL_TO = "(button, y) => scrollBy(0, button.getBoundingClientRect().y + 30 - y)"
WHAT_IS_AT = "([x, y]) => document.elementFromPoint(x, y).closest('button, .notice').className"


def test_a_tap_on_a_notice_does_not_reach_the_button_under_it(visit, stack):
    player, other = Player(stack.web), Player(stack.web, "Quill")
    visitor = on_another_device(visit, player, phone=True)
    asked = []
    visitor.page.on("request", lambda request: asked.append(request.url))
    visitor.page.set_viewport_size({"width": 390, "height": 450})
    x, y = 195, 354  # where notices appear
    visitor.button("Quick match").evaluate(SCROLL_TO, y)
    visitor.page.evaluate(never_runs_out("state/notices.ts", "SHOWN_MS") + ";0")
    notice = visitor.page.locator(".notice")
    other.call("Matchmaking.AddFriend", playerId=player.id)
    expect(notice).to_have_text("Quill wants to be friends.")
    assert visitor.page.evaluate(WHAT_IS_AT, [x, y]) == "notice"

    visitor.double_tap(notice, expect(notice).to_be_hidden)

    assert visitor.page.evaluate(WHAT_IS_AT, [x, y]) == "button primary big"
    visitor.follow("History")
    visitor.is_on("History")
    assert not [url for url in asked if url.endswith("JoinQueue")]


@pytest.mark.usefixtures("one_day")
def test_a_loss_limit_is_read_as_typed_or_refused_and_is_lowered_only_when_confirmed(visit, stack):
    player = Player(stack.web)
    visitor = on_another_device(visit, player, "/coins", phone=True)

    def enter(typed):
        visitor.page.get_by_label("Most coins to lose").clear()
        visitor.page.get_by_label("Most coins to lose").press_sequentially(typed)
        visitor.press("Set limit")

    for typed in ("5k", "1e3", "-5", "2,50", "0,500", "1.5"):
        enter("20.000")
        visitor.sees("“20.000” could be 20 or 20,000")
        enter(typed)
        visitor.sees("Type a whole number of coins")
    for typed in ("20000", " 20,000 coins", "20\u202f000", "\uff12\uff10000"):
        enter(typed)
        visitor.sees("Lose at most 20,000 coins a day?")
        visitor.press("Cancel")
    assert "today" not in player.call("Wallet.GetBalance").get("lossLimit", {})

    enter("300")
    visitor.inspect("limit-lowered")
    visitor.press("Set it")
    visitor.sees("Today’s limit: 300 coins.")
    enter("1,000")
    visitor.sees("Today’s limit: 300 coins. From tomorrow: 1,000 coins.")


@pytest.mark.parametrize("comes_back_by", ["the network", "a reload"])
def test_a_table_that_is_closed_offline_does_not_start_on_coming_back(visit, stack, comes_back_by):
    guest = Player(stack.web)
    with Network(stack.web) as network, guest.watch() as watch:
        host = visit(network.url, phone=True).arrive()
        host.network_may_fail = True
        player = Player(stack.web, session=host.api().session)
        host.choose("2,500")
        host.press("Host for 2,500")
        link = host.page.get_by_label("Invitation link").input_value()
        network.is_up = False
        network.close_connections()
        host.press("Close the table")
        expect(host.page.get_by_text("the match can still start")).to_be_in_viewport(ratio=1)
        host.inspect("lobby-leaving")
        seen = "SELECT now() - seen_at FROM matchmaker.activities WHERE player_id = %s"
        until(lambda: stack.admin_sql(seen, player.id)[0][0].total_seconds() > PRESENT_S)
        guest.call("Matchmaking.JoinLobby", code=link, fee=2500)

        if comes_back_by == "a reload":
            host.page.goto("about:blank")
        network.is_up = True
        if comes_back_by == "a reload":
            host.page.goto("/")

        lobby = watch.next("lobby", lambda lobby: lobby["state"] != "LOBBY_STATE_OPEN")
        assert lobby["state"] == "LOBBY_STATE_CLOSED"
        host.sees("Choose your game")
        host.has_coins(10_000)
        host.context.close()


def test_a_search_that_is_cancelled_offline_is_cancelled(visit, stack):
    with Network(stack.web) as network:
        visitor = visit(network.url, phone=True).arrive()
        visitor.network_may_fail = True
        player = Player(stack.web, session=visitor.api().session)
        visitor.press("Quick match")
        visitor.is_on("Finding a match")
        network.is_up = False
        network.close_connections()
        visitor.press("Cancel")
        visitor.sees("The server hasn’t heard that you are leaving")
        assert "ticket" in snapshot_of(player)
        network.is_up = True
        visitor.sees("Choose your game")
        assert "ticket" not in snapshot_of(player)
        visitor.context.close()


def test_no_offer_outlives_its_table_or_its_friendship(visit, stack):
    host, player = Player(stack.web, "Quill"), Player(stack.web)
    befriend(host, player)
    visitor = on_another_device(visit, player, phone=True)
    lobby = host.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]
    host.call("Matchmaking.Invite", lobbyId=lobby["id"], playerId=player.id)
    visitor.sees("Quill invites you")
    player.call("Matchmaking.RemoveFriend", playerId=host.id)
    lacks(visitor, "Quill invites you")

    visitor.page.goto(f"/join/{lobby['code']}")
    visitor.sees("Join for")
    host.call("Matchmaking.CancelLobby", lobbyId=lobby["id"])
    lacks(visitor, "Join for")
    visitor.sees("This table is full or closed")


@pytest.mark.usefixtures("one_day")
def test_a_break_takes_a_typed_word_and_then_a_refusal_says_until_when(visit, stack):
    player, other = Player(stack.web), Player(stack.web)
    with other.watch() as watch, player.watch():
        match = start_match(player, other, watch)
        for each in (player, other):
            each.call("Play.LockIn", matchId=match["id"], clash=1, slot=0)
        watch.next("matchState", lambda state: state["cardClash"].get("clashes"))
        player.call("Play.Leave", matchId=match["id"])
        watch.next("settlement")
    visitor = on_another_device(visit, player, "/coins", phone=True)
    page, fee = visitor.page, REVEALED["fee"]
    expect(page.get_by_role("row", name="Today")).to_contain_text(f"\u2212{fee}")
    visitor.choose("Week")
    expect(page.get_by_role("row", name="This week")).to_contain_text(f"\u2212{fee}")
    operator = Player(stack.web, session=other.session)
    operator.headers["authorization"] = f"Bearer {DataDirectory(stack.data_dir).secret(ADMIN_KEY)}"
    operator.call("Admin.RefundMatch", matchId=match["id"], reason="lag")
    visitor.sees("Match refunded")
    expect(page.get_by_role("row", name="This week")).not_to_contain_text("\u2212")

    page.get_by_label("How long").select_option("For a week")
    visitor.press("Take a break")
    page.get_by_label("to confirm").fill("sto")
    page.get_by_label("to confirm").press("Enter")
    expect(visitor.button("Shut it off")).to_be_disabled()
    assert "selfExclusion" not in player.call("Wallet.GetBalance")
    page.get_by_label("to confirm").fill("Stop")
    visitor.press("Shut it off")
    visitor.sees("You have shut off paid play until")
    visitor.inspect("break")
    until_ms = int(player.call("Wallet.GetBalance")["selfExclusion"]["untilMs"])
    assert round((until_ms / 1000 - time.time()) / 86_400) == 7

    page.goto("/")
    visitor.press("Quick match")
    expect(page.get_by_role("alert")).to_contain_text("You have shut off paid play until")
