"""The web client in a portal's frame: branded, and under a path prefix behind nginx."""

import json
import re
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from cardclash_stack.ports import Ports
from tests.support.provider import Provider
from tests.support.stack import Stack
from tests.web.browser import WAITS_FOR_ITS_SOCKET
from tests.web.conftest import PATIENT
from tests.web.framing import DOCS, NO_STORAGE, Framed, portal_site
from tests.web.proxies import Nginx
from tests.web.wire import REVEALED, Player, Refused, fetch, until

PREFIX = "/games/cards"
NAME = 'Æther <b>"Games"</b>'
LOGO = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8">
<style>circle { fill: #fff }</style><circle cx="4" cy="4" r="3"/></svg>"""
# Too dark for text on the game's panels, and too light for a background.
ACCENT, BACKGROUND = "#003087", "#e8f5e9"


class Prefixed(Nginx):
    def serves(self):
        with suppress(OSError):
            return self.fetch("GET", f"{PREFIX}/").status == 200


def documented(text):
    location = re.search(r"(?s)```nginx\n(.+?)```", DOCS)[1]
    return text.replace("location @grpc {", f"{location}location @grpc {{").replace(
        "proxy_pass http://web;", "return 404;", 1
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedding")
    (folder / "logo.svg").write_text(LOGO)
    with ExitStack() as running:
        portal, other = (running.enter_context(portal_site()) for _ in range(2))
        address = f"127.0.0.1:{running.enter_context(Ports()).reserve()}"
        url = f"https://{address}{PREFIX}"
        settings = {
            "public_url": url,
            "frame_ancestors": f"{portal.by_name},{portal.by_number},{other.by_name}",
            "brand_name": NAME,
            "brand_logo_file": folder / "logo.svg",
            "brand_accent": ACCENT,
            "brand_background": BACKGROUND,
            "welcome_grants_per_address": 100,
            "fees": "100,20000",
        }
        provider = running.enter_context(Provider())
        stack = running.enter_context(Stack(PATIENT | provider.settings | settings))
        nginx = running.enter_context(Prefixed(stack, folder))
        nginx.address = address
        nginx.start(documented)
        yield SimpleNamespace(
            stack=stack, url=url, portal=portal, other=other, nginx=nginx, provider=provider
        )
        stack.assert_books_balance()
        assert "Traceback" not in stack.log("gateway")


@pytest.fixture
def framed(browser, site):
    visitors, site.portal.user = [], None

    def framed(url=site.url, **device):
        visitors.append(Framed(browser, url, **device))
        return visitors[-1]

    yield framed
    for visitor in visitors:
        visitor.context.close()
    assert [error for visitor in visitors for error in visitor.errors] == []


def user_of(site, name):
    player = Player(site.stack.web, name)
    site.portal.user = player.session
    return player


def is_logged_out(player):
    try:
        return not player.call("Account.Refresh", refreshToken=player.session["refreshToken"])
    except Refused as refusal:
        return refusal.reason == "TOKEN_INVALID"


def test_a_paid_match_in_a_frame_with_no_storage_survives_a_reload_and_is_reported(framed, site):
    rival, ana = Player(site.stack.web), user_of(site, "Ana")
    visitor, sockets = framed(phone=True), []
    visitor.context.add_init_script(NO_STORAGE + WAITS_FOR_ITS_SOCKET)
    visitor.tab.on("websocket", lambda socket: socket.on("framereceived", sockets.append))
    with rival.watch() as watch:
        code = rival.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]["code"]
        visitor.open(site.portal.by_name, at=f"/join/{code}")
        assert visitor.hears("signed-in") == {"playerId": ana.id, "name": "Ana"}
        visitor.hears("balance", playerId=ana.id, balance=10_000, inPots=0)
        visitor.press("Join for 100")
        match_id = watch.next("match")["id"]
        rival.call("Play.Ready", matchId=match_id)
        visitor.hears("balance", balance=9900, inPots=100)
        assert visitor.may_play(1)
        visitor.hand.first.tap()
        visitor.press("LOCK IN CARD")
        rival.call("Play.LockIn", matchId=match_id, clash=1, slot=0)
        assert visitor.may_play(2)
        cards = visitor.hand.locator(".unseen").all_text_contents()

        with visitor.page.expect_navigation():
            visitor.page.evaluate("location.reload()")
        assert visitor.may_play(2)
        assert visitor.hand.locator(".unseen").all_text_contents() == cards
        visitor.inspect("framed-match")
        rival.call("Play.Leave", matchId=match_id)

    visitor.is_on("Victory")
    visitor.hears("balance", balance=10_100, inPots=0)
    ending = {"game": "CARD_CLASH", "mode": "REVEALED", "fee": 100, "outcome": "WIN", "coins": 200}
    assert visitor.heard("match-ended") == [{"playerId": ana.id, "matchId": match_id, **ending}]
    assert "failed" not in visitor.check_match()
    assert sockets and not any("Watch" in url for url in visitor.requests)
    assert all(url.startswith((site.url, site.portal.by_name)) for url in visitor.requests)


def test_a_frame_has_the_portals_brand_shop_and_links_and_leaves_its_history_alone(framed, site):
    ana, visitor = user_of(site, "Ana"), framed()
    visitor.open(site.portal.by_name).has_coins(10_000)
    expect(visitor.page.locator(".wordmark")).to_have_text(NAME)
    visitor.page.locator(".wordmark img").evaluate("logo => logo.decode()")
    expect(visitor.page.locator(".primary.big")).to_have_css("background-color", "rgb(0, 48, 135)")
    assert visitor.page.title() == NAME
    assert visitor.tab.evaluate("document.activeElement.tagName") != "IFRAME"
    steps = visitor.tab.evaluate("history.length")

    visitor.choose("20,000 coins")
    visitor.press("Host for 20,000")
    visitor.press("Get coins")
    assert visitor.hears("shop") == {"playerId": ana.id, "balance": 10_000}
    visitor.inspect("framed-home")

    visitor.follow("Your account")
    visitor.sees("sign out of the site")
    assert visitor.page.get_by_role("textbox").count() + visitor.button("Log out").count() == 0
    visitor.follow("Play")
    visitor.press("Host for free")
    code = visitor.page.get_by_label("Invitation code").input_value()
    visitor.send("session", session=ana.session, inviteUrl="javascript:{code}")
    assert "inviteUrl" in visitor.hears("error")["message"]
    visitor.send("session", session=ana.session, inviteUrl="https://portal.example/?join={code}&a")
    visitor.press("Copy link")
    visitor.sees("Link copied")
    search = visitor.tab.get_by_label("Search")
    search.press("ControlOrMeta+v")
    expect(search).to_have_value(f"https://portal.example/?join={code}&a")
    assert visitor.tab.evaluate("history.length") == steps

    visitor.send("session", session=Player(site.stack.web).session, inviteUrl="https://p/?j={code}")
    visitor.page.get_by_label("Code or link").fill(f"https://p/?j={code}")
    visitor.press("Join")
    expect(visitor.page.get_by_role("heading", level=1)).to_have_text("Join a table")
    assert visitor.page.evaluate("location.href") == f"{site.url}/join/{code}"


def test_a_frame_never_goes_on_as_the_portals_previous_user(framed, site):
    # On the same site, the frame shares its storage with the bare game.
    visitor = framed(site.stack.web + PREFIX).arrive("Bare", at=f"{PREFIX}/")
    bare = visitor.page.evaluate("localStorage['cardclash.session']")
    visitor.open(site.portal.by_number).sees("Sign in on this site")
    ana = user_of(site, "Ana")
    visitor.press("Sign in")
    visitor.press("Host for free")
    visitor.sees("Copy code")
    assert visitor.heard("session-needed") == [{"reason": "asked"}]

    ben = user_of(site, "Ben")
    visitor.send("session", session=ben.session)
    visitor.hears("balance", playerId=ben.id)
    visitor.sees("Choose your game")
    until(lambda: is_logged_out(ana))

    cyd = user_of(site, "Cyd")
    ben.call("Account.LogOut")
    visitor.hears("session-needed", reason="expired")
    visitor.hears("balance", playerId=cyd.id)

    visitor.send("session", session=ana.session)
    visitor.hears("error", reason="TOKEN_INVALID")
    visitor.sees("couldn’t sign you in")
    until(lambda: is_logged_out(cyd))

    for last_word in ({"name": "sign-out"}, {"name": "session", "session": "nonsense"}):
        dee = Player(site.stack.web, "Dee")
        visitor.send("session", session=dee.session)
        visitor.hears("balance", playerId=dee.id)
        visitor.send(**last_word)
        expect(visitor.page.get_by_role("status")).to_contain_text(re.compile("on this|couldn’t"))
    visitor.hears("error", reason="INVALID_REQUEST")
    assert visitor.page.evaluate("localStorage['cardclash.session']") == bare
    assert not is_logged_out(Player(site.stack.web, session=json.loads(bare)))


def test_what_one_user_began_is_not_finished_for_the_next(framed, site):
    ana, ben, visitor, held = user_of(site, "Ana"), Player(site.stack.web), framed(), []
    visitor.network_may_fail = True
    visitor.open(site.portal.by_name).has_coins(10_000)
    visitor.tab.route("**/CreateLobby", lambda route: held.append(route))
    visitor.press("Host for 100")
    until(lambda: visitor.tab.evaluate("true") and held)
    visitor.send("session", session=ben.session)
    visitor.hears("balance", playerId=ben.id)
    until(lambda: is_logged_out(ana))
    held[0].abort()
    # The page's own timer, which a repeat of the failed call would come before.
    visitor.page.evaluate("new Promise((resolve) => setTimeout(resolve, 1500))")
    assert len(held) == 1

    visitor.tab.route("**/Refresh", lambda route: held.append(route), times=1)
    visitor.send("session", session=ben.session)
    until(lambda: visitor.tab.evaluate("true") and held[1:])
    # Or Ben's log-in would end, and its renewal be refused for that.
    visitor.tab.route("**/LogOut", lambda route: route.abort())
    visitor.send("sign-out")
    held[-1].continue_()
    visitor.tab.wait_for_timeout(500)
    visitor.sees("Sign in on this site")
    assert [route.request.url.split("/")[-1] for route in held] == ["CreateLobby", "Refresh"]


def test_only_the_listed_parent_is_heard_and_a_frame_makes_no_guest_meanwhile(framed, site):
    ana, visitor = Player(site.stack.web, "Ana"), framed()
    visitor.context.clock.install()
    visitor.open(site.portal.by_name, mute=True).hears("ready")
    for origin in (site.other.by_name, site.other.by_number):
        visitor.tab.evaluate(
            "src => document.body.append(Object.assign(document.createElement('iframe'), { src }))",
            origin,
        )
        sibling = visitor.tab.frame_locator(f"iframe[src='{origin}']").get_by_label("Search")
        sibling.evaluate(
            "(_, session) => parent[0].postMessage({ type: 'cardclash:session', session }, '*')",
            ana.session,
        )
    # No unlisted parent gets this far where the browser keeps to the policy.
    visitor.page.evaluate(
        "fields => dispatchEvent(new MessageEvent('message', { ...fields, source: parent }))",
        {
            "origin": site.other.by_number,
            "data": {"type": "cardclash:session", "session": ana.session},
        },
    )
    visitor.context.clock.run_for(10_000)
    visitor.sees("This site hasn’t signed you in")
    visitor.inspect("framed-waiting")
    assert len(visitor.heard("ready")) == 2
    assert [url for url in visitor.requests if "cardclash.v1" in url] == []

    visitor.send("session", idToken=site.provider.id_token("eve"))
    visitor.has_coins(10_000)
    [account] = visitor.heard("signed-in")
    assert account["playerId"] != ana.id


def test_an_unlisted_origin_cannot_frame_the_game(framed, site):
    visitor = framed()
    with visitor.tab.expect_console_message(lambda message: "frame-ancestors" in message.text):
        visitor.excused = "frame-ancestors"
        visitor.open(site.other.by_number)
    assert not any("app.js" in url for url in visitor.requests)


def test_the_bare_game_works_under_the_prefix_with_or_without_the_slash(framed, site):
    visitor = framed().arrive(at=site.url)
    visitor.follow("History")
    expect(visitor.page).to_have_url(f"{site.url}/history")
    visitor.page.reload()
    visitor.is_on("History")
    visitor.page.go_back()
    visitor.press("Host for free")
    link = visitor.page.get_by_label("Invitation link").input_value()
    assert link.startswith(f"{site.url}/join/")
    visitor.page.goto(link)
    visitor.sees("You already have a seat here")
    assert all(url.startswith(site.url) for url in visitor.requests)
    assert site.nginx.fetch("GET", f"{PREFIX}/seals/keys").status == 200
    assert site.nginx.fetch("GET", "/app.js").status == 404

    # As from a proxy that passes the prefix on, and does not add the slash.
    direct = framed()
    direct.context.add_init_script(WAITS_FOR_ITS_SOCKET)
    with direct.page.expect_websocket() as opened:
        direct.arrive(at=site.stack.web + PREFIX)
    assert opened.value.url.endswith(f"{PREFIX}/cardclash.v1.PlayService/Attach")
    assert not any("Watch" in url for url in direct.requests)
    policy = fetch(site.stack.web, "GET", PREFIX).headers["content-security-policy"]
    assert "unsafe" not in policy and f"frame-ancestors {site.portal.by_name} " in policy
