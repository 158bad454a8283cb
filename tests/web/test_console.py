"""The staff console, under a path prefix, on a server whose game a portal may frame."""

import json
import re
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.bus import subjects
from cardclash_runtime.ids import new_id
from tests.web.staff import PASSWORD, Agent, admin_key_of, registered
from tests.web.wire import REVEALED, Player, Refused, fetch, play_out, start_match, until

PREFIX = "/games/cards"
PORTAL = "https://portal.example"
SETTINGS = {
    "public_url": f"https://play.example{PREFIX}",
    "frame_ancestors": PORTAL,
    "welcome_grants_per_address": 100,
}
MARKUP = "<img src=x> & Bo"


@pytest.fixture(scope="module")
def admin(stack):
    admin = admin_key_of(stack)
    for role in ("support", "auditor", "operator"):
        admin.call("Admin.AddStaff", username=role, password=PASSWORD, role=f"ROLE_{role.upper()}")
    return admin


@pytest.fixture
def agent(visit, stack, admin):
    return lambda **device: Agent(visit(stack.web + PREFIX, **device), stack)


@pytest.fixture(scope="module")
def lost(stack):
    """A paid match of three clashes, which Ana then conceded."""
    ana, bo = registered(stack, "ana"), Player(stack.web, MARKUP)
    with ana.watch() as watch, bo.watch():
        match = start_match(ana, bo, watch)
        for clash in (1, 2, 3):
            for player in (ana, bo):
                player.call("Play.LockIn", matchId=match["id"], clash=clash, slot=0)
            watch.next("matchState", lambda state: state["cardClash"].get("clashes"))
        ana.call("Play.Leave", matchId=match["id"])
        watch.next("settlement")
    return SimpleNamespace(id=match["id"], ana=ana, bo=bo)


def balance_of(player):
    return int(player.call("Wallet.GetBalance")["balance"])


def refusal(player, method, **fields):
    with pytest.raises(Refused) as caught:
        player.call(method, **fields)
    return caught.value.reason


def test_the_console_cannot_be_framed_and_its_links_hold_at_any_depth(stack):
    game = fetch(stack.web, "GET", "/").headers["content-security-policy"]
    assert f"frame-ancestors {PORTAL};" in game
    for root in ("", PREFIX):
        for at in ("/staff", "/staff/", "/staff/calls", f"/staff/players/{new_id()}/"):
            page = fetch(stack.web, "GET", root + at, headers={"accept": "text/html"})
            assert page.headers["content-security-policy"] == game.replace(PORTAL, "'none'")
            links = re.findall(r'(?:href|src)="(.+?)"', page.body.decode())
            assert [urljoin(root + at, link).removeprefix(root) for link in links] == [
                "/icon.svg",
                "/staff/app.css",
                "/staff/app.js",
            ]
    assert fetch(stack.web, "GET", "/staff/nothing.js").status == 404


def test_a_player_is_refused_and_the_two_log_ins_never_meet(agent, lost):
    desk, fetched = agent(), []
    desk.page.on("request", lambda request: fetched.append(request.url))
    desk.arrive(at=f"{PREFIX}/")
    assert not [url for url in fetched if "staff" in url]
    kept = desk.page.evaluate("localStorage['cardclash.session']")

    desk.log_in("ana").sees("This account is not staff")
    assert desk.page.evaluate("sessionStorage.length") == 0
    desk.log_in("support").is_on("Players")
    staff = json.loads(desk.page.evaluate("sessionStorage['cardclash-staff.session']"))
    assert staff["refreshToken"] not in desk.page.evaluate("JSON.stringify(localStorage)")
    desk.press("Log out")
    desk.is_on("Staff console")
    desk.inspect("staff-log-in")
    assert refusal(lost.ana, "Account.Refresh", refreshToken=staff["refreshToken"])
    assert desk.page.evaluate("localStorage['cardclash.session']") == kept
    assert desk.api().call("Account.GetProfile")


def test_support_finds_a_disputed_match_steps_through_it_and_refunds_it(agent, lost):
    desk = agent().log_in("support")
    expect(desk.page.get_by_role("navigation")).to_have_text("PlayersMatchesReportsPauses")
    desk.find(MARKUP.upper())
    expect(desk.page.locator(".headline bdi")).to_have_text(MARKUP)
    desk.is_offered("Rename", "Hold", "Suspend")
    desk.find("ana")
    expect(desk.part("Statement").get_by_role("listitem")).to_have_count(2)
    before = balance_of(lost.ana)
    expect(desk.part("Coins")).to_contain_text(f"{before:,}")
    desk.inspect("staff-player")

    desk.touch(desk.part("Matches").get_by_role("link"))
    desk.sees("Verified")
    desk.sees(f"went to {MARKUP}")
    expect(desk.part("Ledger").get_by_role("listitem")).to_have_count(5)
    desk.press("Next clash")
    now = desk.part("Events").locator("[aria-current=true]")
    expect(now.last).to_contain_text("Clash 2:")
    hand = desk.page.get_by_role("list", name="Your hand").text_content()
    desk.choose("1:")
    expect(desk.page.get_by_role("list", name="Their hand")).to_have_text(hand)
    desk.touch(desk.part("Events").get_by_role("button").last)
    desk.sees("Clash 3 of 3")
    desk.inspect("staff-match")

    assert desk.act("Refund", "RefundMatch", "paid back 100 coins")["match_id"] == lost.id
    desk.sees("by support: <b>Ticket</b>")
    desk.sees("Verified")
    desk.is_offered()
    assert balance_of(lost.ana) == before + 100


def test_a_match_of_four_is_shown_from_any_seat_on_a_phone(agent, stack):
    player = Player(stack.web, "Cyd")
    teams = {"game": "GAME_CLASH_CARDZ", "mode": "MODE_TWO_VS_TWO"}
    with player.watch() as watch:
        player.call("Matchmaking.StartPractice", format=teams, deckId="last-hymn")
        match_id = watch.next("match")["id"]
        player.call("Play.Ready", matchId=match_id)
        flipped = 0
        while "ending" not in (state := watch.next("matchState")):
            if state.get("turn", 0) > flipped:
                flipped = state["turn"]
                player.call("Play.Flip", matchId=match_id, turn=flipped)
    desk = agent(phone=True).log_in("auditor", at=f"/matches/{match_id}")
    desk.sees("Verified")
    desk.press("Next turn")
    desk.sees("What happened in turn 2")
    card = desk.page.get_by_role("region", name="Teammate").locator(".card-name").inner_text()
    desk.choose("2:")
    expect(desk.part("You").locator(".card-name")).to_have_text(card)
    desk.inspect("staff-teams")

    desk.find(player.id)
    desk.is_offered()


def test_support_renames_resets_and_holds_an_account(agent, stack):
    dee = registered(stack, "dee")
    desk = agent().log_in("support", at=f"/players/{dee.id}")
    desk.act("Rename", "RenamePlayer", "The name is now Deedee", **{"New name": "Deedee"})
    expect(desk.page.locator(".headline bdi")).to_have_text("Deedee")

    desk.act("Hold", "SetHold", "is on hold")
    desk.sees("On hold since")
    with dee.watch():
        assert refusal(dee, "Matchmaking.CreateLobby", format=REVEALED) == "ON_HOLD"
    assert desk.act("Lift the hold", "SetHold", "is lifted")["held"] is False

    reason = desk.begin("Issue a reset code")
    desk.confirm()
    code = desk.dialog.locator(".secret").inner_text()
    desk.finish("shown only here")
    assert desk.recorded("IssueResetCode", reason)["player_id"] == dee.id
    dee.call("Account.ResetPassword", username="dee", code=code, newPassword=PASSWORD[::-1])
    assert dee.call("Account.LogIn", username="dee", password=PASSWORD[::-1])


def test_a_suspension_warns_of_a_lock_out_and_waits_for_the_match(agent, admin, stack):
    guest, other = Player(stack.web), Player(stack.web)
    desk = agent(phone=True).log_in("support", at=f"/players/{guest.id}")
    with other.watch() as watch, guest.watch():
        match = start_match(other, guest, watch)
        reason = desk.begin("Suspend")
        desk.sees("locks them out of this account")
        desk.confirm()
        expect(desk.dialog.get_by_label("Lock this guest out")).to_be_focused()
        desk.dialog.get_by_label("Lock this guest out").check()
        desk.choose("To a date")
        desk.dialog.get_by_label("Ends at").fill("2999-01-01")
        desk.confirm()
        expect(desk.dialog.get_by_role("alert")).to_be_visible()
        desk.inspect("staff-suspend")
        desk.choose("7 days")
        desk.confirm()
        desk.finish("from the end of its live match, until")
        assert desk.recorded("SetSuspended", reason)["after_match"]
        desk.sees("Suspended once its live match ends")
        play_out(match, [other, guest], watch)
    until(lambda: "suspendedAtMs" in admin.call("Admin.GetPlayer", playerId=guest.id)["account"])
    desk.page.reload()
    desk.sees(f"support: {reason}")
    desk.act("Lift the suspension", "SetSuspended", "is lifted")
    desk.is_offered("Rename", "Hold", "Suspend")


def test_an_operator_voids_adjusts_once_whatever_is_repeated_and_erases(agent, stack):
    eve, other = Player(stack.web), Player(stack.web)
    before = balance_of(eve)
    with eve.watch() as watch, other.watch():
        start_match(eve, other, watch)
        desk = agent().log_in("operator", at=f"/players/{eve.id}")
        desk.touch(desk.part("Account").get_by_role("link"))
        desk.sees("Its log stays secret")
        desk.act("Void", "VoidMatch", "The match is void")
        watch.next("settlement")
    desk.page.go_back()

    desk.press("Adjust coins")
    desk.confirm()
    desk.sees("Give a reason")
    desk.press("Cancel")
    desk.begin("Adjust coins", Coins="1.000")
    desk.confirm()
    desk.sees("could be 1 or 1,000")
    desk.dialog.get_by_label("Coins").fill("1,000")
    held = []
    desk.page.route("**/AdjustBalance", lambda route: held.append(route))
    desk.dialog.locator("[type=submit]").dblclick()
    desk.dialog.get_by_label("Reason").press("Enter")
    until(lambda: desk.page.evaluate("true") and held)
    desk._visitor.network_may_fail = True
    held[0].fetch()
    held[0].abort()
    desk.sees("it may have been made")
    assert len(held) == 1
    desk.page.unroute("**/AdjustBalance")
    desk.confirm()
    desk.finish(f"The balance is now {before + 1000:,}")

    reason = desk.begin("Erase")
    desk.dialog.get_by_label("Erase it for good").check()
    desk.confirm()
    desk.finish("is erased")
    assert desk.recorded("ErasePlayer", reason)["player_id"] == eve.id
    desk.sees("Erased player")
    desk.follow("Calls")
    expect(desk.page.locator(".rows li").first).to_contain_text(f"ErasePlayerOK{reason}")
    expect(desk.page.locator(".rows li").nth(1)).to_contain_text("AdjustBalanceOK<b>Ticket")
    desk.sees("UTC · operator, operator")
    desk.inspect("staff-calls")


def test_an_operator_pauses_play_and_clears_stuck_work_until_the_role_goes(agent, stack, admin):
    player, event = registered(stack, "fay"), MatchEnded().SerializeToString()
    admin.call("Admin.SetRole", playerId=player.id, role="ROLE_OPERATOR")
    desk = agent().log_in("fay", at="/pauses")
    assert desk.act("Pause play", "SetPaused", "are paused", Fee="100")["scope"] == {"fee": 100}
    desk.sees("Every game, at a fee of 100")
    with player.watch():
        assert refusal(player, "Matchmaking.CreateLobby", format=REVEALED) == "MATCHMAKING_PAUSED"
    desk.act("Resume", "SetPaused", "is lifted")
    desk.sees("Nothing is paused")

    aside = "INSERT INTO wallet.set_aside VALUES (%s, %s, %s, 'it failed')"
    stack.admin_sql(aside, subjects.MATCH_ENDED, event, event)
    desk.follow("Stuck")
    desk.sees("it failed")
    desk.inspect("staff-stuck")
    desk.act("Try the events again", "Redrive", "Handled 1 event")
    desk.sees("Nothing is stuck")

    desk.follow("Matches")
    desk.page.get_by_label("Fee").fill("7")
    desk.press("Filter")
    desk.sees("No finished matches")
    desk.page.get_by_label("Match id").fill(new_id())
    desk.press("Open")
    desk.sees("No match has this id")

    admin.call("Admin.SetRole", playerId=player.id, role="ROLE_SUPPORT")
    desk.go("/calls")
    desk.is_on("Not for your role")
    admin.call("Admin.SetSuspended", playerId=player.id, suspended=True, reason="a test")
    desk.follow("Pauses")
    desk.sees("Your log-in has ended")


def test_a_player_reports_from_a_result_and_support_closes_it(agent, visit, stack):
    cy, bo = visit(stack.web + PREFIX), Player(stack.web, MARKUP)
    cy.arrive("Cy", at=f"{PREFIX}/")
    with bo.watch() as watch:
        match = start_match(bo, cy.api(), watch)
        cy.may_play(1)
        bo.call("Play.Leave", matchId=match["id"])
    cy.press("Report a player")
    cy.press("Send report")
    cy.sees("Choose what went wrong.")
    cy.choose("Offensive name")
    cy.page.get_by_label("Note").fill("<img src=y> rude")
    cy.inspect("report")
    cy.press("Send report")
    cy.sees("Staff have your report.")

    auditor = agent().log_in("auditor", "/reports")
    auditor.sees("<img src=y> rude")
    auditor.is_offered()
    desk = agent().log_in("support", "/reports")
    desk.sees(MARKUP)
    desk.inspect("staff-reports")
    desk.act("Uphold", "CloseReport", "The report is upheld.")
    desk.sees("No open reports.")
    desk.choose("Closed")
    desk.sees("upheld by")


def test_a_tournaments_entry_reads_alike_to_the_player_and_to_support(visit, agent, stack):
    visitor = visit(stack.web + PREFIX).arrive("Entrant", at=f"{PREFIX}/")
    player, terms = visitor.api(), {"name": "Cup", "size": 4, "format": REVEALED | {"fee": 100}}
    cup_id = player.call("Tournament.HostTournament", terms=terms)["tournament"]["id"]
    for method in ("EnterTournament", "WithdrawFromTournament"):
        player.call(f"Tournament.{method}", tournamentId=cup_id)
    visitor.follow("coins")
    visitor.sees("Entry returned")
    player.call("Tournament.EnterTournament", tournamentId=cup_id)
    visitor.sees("You have paid 100 into tournaments")
    entries = visitor.page.get_by_role("link", name="Tournament entry")
    expect(entries).to_have_count(2)
    expect(entries.first).to_have_attribute("href", f"{PREFIX}/tournaments/{cup_id}")
    visitor.inspect("statement-tournament")

    desk = agent().log_in("support")
    desk.find(player.id)
    lines = desk.part("Statement").get_by_role("listitem").filter(has_text=cup_id)
    expect(lines).to_contain_text(["tournament entry", "entry returned", "tournament entry"])
