"""What goes wrong in the page gets a plain sentence and a way on."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.audit.running import Commands
from tests.stack.commands import wait_until
from tests.web.network import Network
from tests.web.wire import REVEALED, Player

SETTINGS = {"heartbeat_s": 1, "welcome_grant": 100}


def seat_at_a_table(visitor, host):
    lobby = host.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]
    visitor.page.goto(f"/join/{lobby['code']}")
    visitor.press("Join for 100")


def play_one_clash(visitor, opponent, watch, clash=1):
    match = watch.next("match")["id"]
    opponent.call("Play.Ready", matchId=match)
    assert visitor.may_play(clash)
    opponent.call("Play.LockIn", matchId=match, clash=clash, slot=0)
    visitor.touch(visitor.hand.first)
    visitor.press("LOCK IN CARD")
    assert visitor.may_play(clash + 1)
    return match


def test_a_dead_link_says_so_and_leads_home(visit, stack):
    host = Player(stack.web)
    lobby = host.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]
    host.call("Matchmaking.CancelLobby", lobbyId=lobby["id"])
    visitor = visit(phone=True).arrive(at=f"/join/{lobby['code']}")
    visitor.sees("This table is full or closed")
    visitor.inspect("dead-link")
    visitor.follow("Go to the home screen")
    visitor.page.get_by_label("Code or link").fill(f" {stack.web}/join/ZZZZZZ ")
    visitor.press("Join")
    visitor.sees("No table has this code")
    visitor.page.goto("/no/such.page")
    visitor.sees("This link doesn’t lead anywhere")
    visitor.follow("Go to the home screen")
    visitor.follow("How to play")
    visitor.is_on("How to play")
    visitor.sees("The clock never boosts")
    visitor.inspect("help")


def test_a_queue_outlives_a_reload_and_is_cancelled_for_free(visit):
    visitor = visit().arrive()
    visitor.press("Quick match")
    visitor.is_on("Finding a match")
    visitor.page.reload()
    visitor.is_on("Finding a match")
    visitor.inspect("queue")
    visitor.press("Cancel")
    visitor.sees("Choose your game")
    with visitor.api().watch() as watch:
        assert watch.snapshot == {}
    visitor.has_coins(100)


def test_leaving_warns_of_its_cost_and_too_few_coins_lead_to_the_top_up(visit, stack):
    visitor, host = visit(phone=True).arrive("Juniper"), Player(stack.web, "Quill")
    with host.watch() as watch:
        seat_at_a_table(visitor, host)
        play_one_clash(visitor, host, watch)
    visitor.sees("Opponent reconnecting")
    visitor.inspect("opponent-away")
    visitor.press("Leave")
    visitor.sees("You will lose the match and your fee of 100 coins")
    visitor.inspect("leave")
    visitor.press("Leave")
    visitor.sees("You left the match")
    visitor.follow("Continue")
    visitor.has_coins(0)
    visitor.press("Quick match")
    visitor.sees("You don’t have enough coins")
    visitor.inspect("no-coins")
    visitor.press("Claim")
    visitor.has_coins(500)


def test_a_dropped_network_or_a_sleeping_tab_returns_to_the_match(visit, stack):
    host = Player(stack.web)
    with Network(stack.web) as network, host.watch() as watch:
        visitor = visit(network.url).arrive()
        visitor.network_may_fail = True
        seat_at_a_table(visitor, host)
        match = play_one_clash(visitor, host, watch)

        network.is_up = False
        network.close_connections()
        visitor.sees("Connection lost. Reconnecting")
        visitor.inspect("offline")
        host.call("Play.LockIn", matchId=match, clash=2, slot=0)
        network.is_up = True
        visitor.sees("Opponent locked in")

        # The tab sleeps, and wakes to connections that are dead but were never closed.
        devtools = visitor.context.new_cdp_session(visitor.page)
        other_device = Player(stack.web, session=visitor.api().session)
        devtools.send("Page.setWebLifecycleState", {"state": "frozen"})
        network.swallow()
        other_device.call("Play.LockIn", matchId=match, clash=2, slot=0)
        devtools.send("Page.setWebLifecycleState", {"state": "active"})
        assert visitor.may_play(3)
        network.close_connections()

        visitor.page.goto("about:blank")
        host.call("Play.Leave", matchId=match)
        visitor.page.goto("/")
        visitor.is_on("Victory")
        expect(visitor.page.locator(".balance dd")).to_have_text("200 coins")
        visitor.context.close()


def test_a_match_that_the_page_never_heard_of_shows_its_result_on_return(visit, stack):
    host = Player(stack.web)
    with Network(stack.web) as network, host.watch() as watch:
        visitor = visit(network.url).arrive()
        visitor.network_may_fail = True
        visitor.press("Host for free")
        visitor.sees("Waiting for")
        own = Player(stack.web, session=visitor.api().session)
        with own.watch() as elsewhere:
            network.is_up = False
            network.close_connections()
            host.call("Matchmaking.JoinLobby", code=elsewhere.snapshot["lobby"]["code"], fee=0)
            host.call("Play.Leave", matchId=watch.next("match")["id"])
        network.is_up = True
        visitor.sees("before the first")
        visitor.follow("Continue")
        visitor.context.close()


def test_an_old_result_does_not_swallow_an_invitation(visit, stack):
    visitor, host = visit().arrive(), Player(stack.web)
    visitor.press("Start practice")
    assert visitor.may_play(1)
    visitor.press("Leave")
    visitor.press("Leave")
    visitor.is_on("Defeat")
    lobby = host.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]
    visitor.page.goto(f"/join/{lobby['code']}")
    visitor.follow("Continue")
    visitor.sees("Join for 100")


def test_a_server_restart_voids_the_match_and_returns_the_fee(visit, stack):
    visitor, host = visit().arrive("Juniper"), Player(stack.web, "Quill")
    visitor.network_may_fail = True
    with host.watch() as watch:
        seat_at_a_table(visitor, host)
        play_one_clash(visitor, host, watch)
        with stack.held_down("gateway"):
            visitor.sees("Connection lost. Reconnecting")
            stack.kill("match", number=signal.SIGINT)
    visitor.sees("The server restarted, so the match doesn’t count")
    expect(visitor.page.locator(".balance dd")).to_have_text("100 coins")
    visitor.inspect("result-void")
    visitor.follow("Continue")
    stack.wait_until_ready()


def test_a_stale_token_is_renewed_unseen_and_an_ended_log_in_is_explained(visit):
    visitor = visit().arrive("Juniper")
    visitor.follow("Your account")
    visitor.page.get_by_label("Username").fill("juniper")
    visitor.page.get_by_label("Password").fill("correct horse")
    visitor.inspect("account")
    visitor.press("Keep my account")
    visitor.sees("You are logged in as juniper")

    stale = json.dumps({**visitor.api().session, "accessToken": "stale"})
    visitor.page.evaluate("stale => { localStorage['cardclash.session'] = stale }", stale)
    visitor.page.reload()
    visitor.has_coins(100)

    visitor.api().call("Account.LogOut")
    visitor.sees("Your log-in has expired")
    visitor.press("I have an account")
    for password in ("wrong horse", "correct horse"):
        visitor.page.get_by_label("Username").fill("juniper")
        visitor.page.get_by_label("Password").fill(password)
        visitor.press("Log in")
        if password == "wrong horse":
            visitor.sees("don’t match an account")
            visitor.inspect("log-in")
    visitor.has_coins(100)


def test_friends_are_invited_and_offered_a_rematch(visit, stack):
    visitor, friend = visit(phone=True).arrive("Juniper"), Player(stack.web, "Quill")
    visitor.follow("Friends")
    with friend.watch() as watch:
        friend.call("Matchmaking.AddFriend", playerId=visitor.api().id)
        visitor.sees("Want to be your friend")
        visitor.inspect("friends")
        visitor.press("Accept Quill")
        visitor.sees("Your friends")
        visitor.follow("Play")
        visitor.press("Host for free")
        visitor.press("Invite Quill")
        code = watch.next("invitation")["lobby"]["code"]
        friend.call("Matchmaking.JoinLobby", code=code, fee=0)
        match = play_one_clash(visitor, friend, watch)
        friend.call("Play.Leave", matchId=match)
        visitor.sees("Your opponent left the match")
        friend.call("Matchmaking.Rematch", matchId=match, fee=0)
        visitor.sees("wants a rematch")
        visitor.inspect("invitation")
        visitor.press("Rematch")
        assert play_one_clash(visitor, friend, watch) != match


def test_the_check_fails_when_the_end_differs_from_what_the_browser_kept(visit):
    visitor = visit().arrive()
    visitor.press("Start practice")
    assert visitor.may_play(1)
    visitor.page.keyboard.type("1\n")
    assert visitor.may_play(2)
    visitor.press("Leave")
    visitor.press("Leave")
    visitor.is_on("Defeat")
    stored = visitor.page.evaluate("({...localStorage})")
    [key] = [key for key in stored if ".kept." in key]
    [entropy] = [key for key in stored if ".entropy." in key]
    kept = json.loads(stored[key])

    def verdicts(**changes):
        change = [key, json.dumps(kept | changes)]
        visitor.page.evaluate("([key, value]) => localStorage.setItem(key, value)", change)
        found = visitor.check_match()
        visitor.press("Close")
        return [n for n, verdict in enumerate(found) if verdict != "passed"]

    assert verdicts() == []
    assert verdicts(fingerprint="00" * 32) == [0]
    assert verdicts(hand=[*kept["hand"][1:], kept["hand"][0]]) == [2]
    assert verdicts(shown=[["2C", "2C"]]) == [2]
    assert verdicts(logHead="00" * 32) == [3]
    visitor.page.evaluate(
        "key => { localStorage.removeItem(key); localStorage.setItem(key + '00', true) }", entropy
    )
    assert verdicts() == [1]


def test_a_match_whose_log_is_lost_ends_on_screen_when_it_is_voided(visit, stack):
    visitor, host = visit().arrive("Juniper"), Player(stack.web, "Quill")
    visitor.network_may_fail = True
    with host.watch() as watch:
        seat_at_a_table(visitor, host)
        play_one_clash(visitor, host, watch)
        [(match_id,)] = stack.admin_sql("SELECT max(match_id::text) FROM match.live")
        with stack.held_down("match"):
            stack.admin_sql("UPDATE match.log SET events = '' WHERE match_id = %s", match_id)
            stack.admin_sql("DELETE FROM match.workers")  # as its lease would lapse
        stack.wait_until_ready()
        wait_until(lambda: "a live log cannot be read" in stack.log("match"))
        void = "admin", "void", match_id, "--reason", "test"
        # Playwright holds this thread's event loop.
        with ThreadPoolExecutor() as pool:
            pool.submit(Commands(data_dir=stack.data_dir).run, *void).result()
    visitor.sees("A fault on our side ended the match, so it doesn’t count")
    expect(visitor.page.locator(".balance dd")).to_have_text("100 coins")
    visitor.page.reload()
    visitor.sees("A fault on our side ended the match, so it doesn’t count")
    visitor.follow("Continue")


def test_a_match_is_played_though_the_answer_to_its_join_never_comes(visit, stack):
    visitor, other = visit(phone=True).arrive(), Player(stack.web)
    held = []
    visitor.page.route("**/JoinQueue", lambda route: held.append((route, route.fetch())))
    visitor.network_may_fail = True
    with other.watch() as watch:
        visitor.press("Quick match")
        wait_until(lambda: visitor.page.wait_for_timeout(1) or held)
        other.call("Matchmaking.JoinQueue", format=REVEALED)
        other.call("Play.Leave", matchId=play_one_clash(visitor, other, watch))
    for route, _ in held:
        route.abort()
