"""Tournaments and spectating, on phones."""

import json
import re
import time
from contextlib import contextmanager
from itertools import count

import pytest
from playwright.sync_api import expect

from cardclash_engine.tournament.prizes import standings
from cardclash_runtime.ids import new_id
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from tests.support.stack import Stack
from tests.web.browser import ROOT
from tests.web.conftest import PATIENT
from tests.web.framing import Framed, portal_site
from tests.web.network import Network
from tests.web.test_playing import MARKUP
from tests.web.test_rooms import befriend, lacks, snapshot_of
from tests.web.wire import REVEALED, Player, Refused, fetch, path_of, play_out, start_match, until

SETTINGS = {
    "tournament_countdown_s": 0.2,
    "ready_s": 900,
    "turn_s": 900,
    "grace_s": 900,
    "sign_ups_per_hour": 10_000,
    "welcome_grants_per_address": 10_000,
}
SHIPPED_CARDS = ROOT / "libs/cards/cardclash_cards/cards.toml"
NARROW = {"width": 360, "height": 720}
NAMES = [MARKUP, "שלום", "Aster", "Birch", "Clover", "Dahlia", "Elm", "Fern"]
# Eight tables that redraw their clocks ten times a second would take most of a core.
SLOW_CLOCKS = """
    const every = setInterval;
    window.setInterval = (act, ms) => every(act, Math.max(ms, 3000));
"""
HIDE_TAB = """value => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def portal():
    with portal_site() as portal:
        yield portal


@pytest.fixture(scope="module")
def stack(portal, tmp_path_factory):
    # One hit wins a match of Clash Cardz.
    cards = re.sub(r"(?m)^(effect|heal) = .*\n", "", SHIPPED_CARDS.read_text())
    file = tmp_path_factory.mktemp("cards") / "cards.toml"
    file.write_text(re.sub(r"(?m)^damage = .*", "damage = 2000\nheal = 0", cards))
    own = {"frame_ancestors": portal.by_name, "card_set_file": file}
    with Stack(PATIENT | SETTINGS | own) as stack:
        yield stack
        stack.assert_books_balance()
        assert "Traceback" not in stack.log("gateway")


@pytest.fixture
def phone(visit):
    def phone(url=None):
        visitor = visit(url, phone=True)
        visitor.page.set_viewport_size(NARROW)
        visitor.context.add_init_script(SLOW_CLOCKS)
        return visitor

    return phone


def admin(stack, method, **fields):
    key = DataDirectory(stack.data_dir).secret(ADMIN_KEY)
    headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}
    answer = fetch(stack.web, "POST", path_of(f"Admin.{method}"), json.dumps(fields), headers)
    assert answer.status == 200, answer.body
    return json.loads(answer.body)


@contextmanager
def no_match_starts(stack):
    """So that what comes between two matches stays on the screen, however slow the machine is."""
    admin(stack, "SetPaused", paused=True, reason="a test")
    try:
        yield
    finally:
        admin(stack, "SetPaused", paused=False, reason="a test")


def schedule(stack, name, size, fee=100, **terms):
    terms |= {"name": name, "size": size, "format": REVEALED | {"fee": fee}}
    starts_at_ms = round(1000 * (time.time() + 3600))
    made = admin(
        stack, "ScheduleTournament", requestId=new_id(), terms=terms, startsAtMs=starts_at_ms
    )
    return made["tournament"]["id"]


def enter(player, tournament_id):
    player.call("Tournament.EnterTournament", tournamentId=tournament_id)
    return player


def ties_of(player, tournament_id):
    return player.call("Tournament.GetTournament", tournamentId=tournament_id).get("ties", [])


def figures(cells):
    return [int(re.sub(r"\D", "", text)) for text in cells.all_text_contents()]


def flip_to_the_end(pair):
    for visitor in pair:
        expect(visitor.page.locator(".table")).to_be_visible()
    for turn in count(1):
        for visitor in pair:
            table = f".table:has(.table-bar h2:text-is('Turn {turn}'))"
            flip = visitor.page.locator(f"{table} .flip-row button[aria-disabled=false]")
            result = visitor.page.locator(".result")
            expect(flip.or_(result)).to_be_visible()
            if result.count():
                return
            flip.tap()


@pytest.mark.timeout(900)
def test_eight_people_enter_by_a_link_and_play_to_the_prizes(phone, stack):
    host = phone().arrive(NAMES[0])
    host.follow("Find or host a tournament")
    host.follow("Host one")
    host.page.get_by_label("Its name").fill(MARKUP)
    host.page.get_by_label("Game").select_option(label="Clash Cardz · 1v1")
    host.choose("100 coins")
    host.page.get_by_label("Prizes").select_option(index=2)
    host.press("Create it")
    link = host.page.get_by_label("Invitation link").input_value()
    tournament_id = link.removeprefix(f"{stack.web}/tournaments/")

    people = [host, *(phone().arrive(name, at=link) for name in NAMES[1:])]
    last = people[-1]
    last.sees("You pay 100 coins now")
    assert figures(last.page.locator(".prizes td")) == [200, 400, 120, 240, 40, 80]
    for visitor in people[:-1]:
        visitor.press("Enter for 100")
        visitor.has_coins(9900)
    last.sees("7 of 8 entered")
    last.inspect("tournament-open")
    # The match finds them wherever they are.
    people[1].follow("Decks")
    people[2].page.evaluate(HIDE_TAB, True)
    last.press("Enter for 100")

    by_id = {visitor.api().id: visitor for visitor in people}
    api, out = host.api(), []

    def tie_with(number, field):
        return until(lambda: field in (tie := ties_of(api, tournament_id)[number]) and tie)

    def play(number):
        """Returns the winner and the loser."""
        pair = {each: by_id[each] for each in tie_with(number, "liveMatchId")["playerIds"]}
        flip_to_the_end(list(pair.values()))
        winner = pair.pop(tie_with(number, "winnerId")["winnerId"])
        out.extend(pair.values())
        return winner, out[-1]

    until(lambda: ties_of(api, tournament_id))
    tie_with(3, "liveMatchId")
    expect(people[2].page.locator(".table")).to_be_visible()
    people[2].page.evaluate(HIDE_TAB, False)
    with no_match_starts(stack):
        winner, loser = play(0)
        winner.sees("You are in the semi-final, and waiting for your opponent")
        loser.sees("You went out in the quarter-final, in joint 5th place")
        lacks(loser, re.compile("Rematch|Play again|Pot"))
        winner.page.reload()
        winner.sees("You are in the semi-final, and waiting for your opponent")
        loser.follow("See the bracket")
        expect(loser.page.get_by_role("link", name="Watch")).to_have_count(3)
        loser.inspect("tournament-bracket")
        for number in (1, 2, 3):
            play(number)
        winner.sees("Your match in the semi-final starts")
        winner.sees("You play ")
    tie_with(5, "liveMatchId")
    with no_match_starts(stack):
        for number in (4, 5):
            play(number)
        expect(loser.page.get_by_role("link", name="Watch")).to_have_count(0)

    loser.follow("Watch")

    loser.sees("Turn 1 is next")
    lacks(loser, re.compile(r"FLIP|\b[Yy]our?\b|\b[Ff]oe\b"))
    loser.inspect("watch-cardz")
    champion, second = play(6)
    champion.sees("You won the tournament! Your prize of 400 coins has been paid")
    second.sees("You went out in the final, in 2nd place. Your prize of 240 coins")
    loser.follow("Back to the bracket")
    expect(loser.page.locator(".awarded caption")).to_contain_text("800 coins")
    assert figures(loser.page.locator(".awarded td .coins")) == [400, 240, 80, 80]
    assert loser.page.locator("img").count() == 0
    loser.inspect("tournament-finished")
    balances = [int(each.api().call("Wallet.GetBalance")["balance"]) for each in [*out, champion]]
    assert balances == [9900 + prize for prize in (0, 0, 0, 0, 80, 80, 240, 400)]
    champion.follow("See the bracket")
    champion.has_coins(10_300)
    champion.follow("coins")
    champion.follow("Tournament prize")
    champion.sees("You won the tournament!")


def test_an_entry_comes_back_on_withdrawing_and_when_it_is_called_off(phone, stack):
    dear, cheap = schedule(stack, "Dear", 4, fee=20_000), schedule(stack, "Cheap", 16)
    visitor = phone().arrive(at=f"/tournaments/{new_id()}")
    visitor.sees("There is no such tournament")
    visitor.page.goto("/tournaments")
    visitor.follow("Dear")
    visitor.press("Enter for 20,000")
    visitor.sees("You don’t have enough coins")
    visitor.follow("All tournaments")

    visitor.follow("Cheap")
    visitor.press("Enter for 100")
    visitor.has_coins(9900)
    visitor.press("Withdraw for a refund")
    visitor.has_coins(10_000)
    visitor.press("Enter for 100")
    visitor.has_coins(9900)
    visitor.follow("All tournaments")
    expect(visitor.page.get_by_role("region", name="Yours")).to_contain_text("Cheap")
    expect(visitor.page.get_by_role("region", name="Upcoming")).to_contain_text("Dear")

    visitor.page.goto("about:blank")
    for each in (dear, cheap):
        admin(stack, "CallOffTournament", tournamentId=each, reason="a test")
    visitor.page.goto("/")
    visitor.sees("Staff called it off. Your 100 coins have been returned.")
    visitor.has_coins(10_000)
    visitor.press("OK")
    lacks(visitor, "Staff called it off")


def test_a_big_bracket_shows_ones_path_and_a_void_match_is_played_again(phone, stack):
    size, split = 11, [40, 25, 20, 11, 4]
    tournament_id = schedule(stack, "Open", size, split=split, houseCoins=333)
    others = [enter(Player(stack.web, f"Entrant {n}"), tournament_id) for n in range(size - 1)]
    visitor = phone().arrive("Juniper", at=f"/tournaments/{tournament_id}")
    visitor.sees("With 11 players")
    groups = [["player"] * players for players in (1, 1, 2, 4, 3)]
    prizes = {each.place: each.prize for each in standings(size * 100 + 333, split, groups)}
    assert figures(visitor.page.locator(".prizes td:last-child")) == list(prizes.values())
    visitor.press("Enter for 100")
    own = visitor.api()

    def own_match():
        """With a bye, the next opponent has first to get through."""
        for tie in ties_of(own, tournament_id):
            if "liveMatchId" in tie and own.id in tie["playerIds"]:
                return tie["liveMatchId"]
            if "liveMatchId" in tie and tie["round"] == 1 and tie["liveMatchId"] not in left:
                [leaver] = (other for other in others if other.id == tie["playerIds"][0])
                try:
                    leaver.call("Play.Leave", matchId=tie["liveMatchId"])
                    left.add(tie["liveMatchId"])
                except Refused as error:
                    # The bracket names a match before a worker has it.
                    assert error.reason == "NO_SUCH_MATCH"
        return None

    left = set()
    match_id = until(own_match)
    expect(visitor.page.locator(".table .pot")).to_have_text("Tournament")
    with no_match_starts(stack):
        admin(stack, "VoidMatch", matchId=match_id, reason="a test")
        visitor.sees("you two play again")
        visitor.sees(re.compile("Your match in .* starts"))
        visitor.follow("See the bracket")
        path = visitor.page.get_by_role("list", name="Your matches")
        expect(path).to_contain_text("Starting again")
        visitor.tab_to(visitor.page.get_by_label("Round", exact=True))
        for key in ("End", "Home"):
            visitor.page.keyboard.press(key)
        visitor.sees("5 players had a bye")
        visitor.inspect("tournament-big")
        visitor.page.get_by_label("Find a player").fill("entrant 7")
        expect(visitor.page.get_by_role("list", name="Matches of Entrant 7")).to_be_visible()
        visitor.follow("History")
        visitor.page.reload()
        visitor.sees(re.compile("Your match in .* starts"))
    visitor.press("Leave")
    visitor.sees("You will be out of the tournament")
    visitor.touch(visitor.page.get_by_role("dialog").get_by_role("button", name="Leave"))
    visitor.sees("You went out")
    admin(stack, "CallOffTournament", tournamentId=tournament_id, reason="a test")
    visitor.sees("Your 100 coins have been returned")


def test_a_portals_link_leads_to_the_tournament_inside_its_frame(browser, stack, portal):
    host = Player(stack.web)
    terms = {"name": "Framed", "size": 4, "format": REVEALED | {"fee": 0}}
    made = host.call("Tournament.HostTournament", requestId=new_id(), terms=terms)["tournament"]
    portal.user = host.session
    visitor = Framed(browser, stack.web, phone=True).open(portal.by_name, at=f"/join/{made['id']}")
    expect(visitor.page.get_by_label("Invitation code")).to_have_value(made["id"])
    visitor.send("session", session=host.session, inviteUrl="https://portal.example/?join={code}")
    link = f"https://portal.example/?join={made['id']}"
    expect(visitor.page.get_by_label("Invitation link")).to_have_value(link)
    visitor.follow("Play")
    visitor.page.get_by_label("Code or link").fill(link)
    visitor.press("Join")
    visitor.press("Enter for free")
    visitor.sees("You have a place")
    visitor.press("Call it off")
    visitor.touch(visitor.page.get_by_role("dialog").get_by_role("button", name="Call it off"))
    visitor.sees("Its host called it off")
    visitor.context.close()
    assert visitor.errors == []


def test_a_friend_watches_through_a_cut_to_the_end_unless_a_player_forbids_it(phone, stack):
    friend, rival = Player(stack.web, "Birch"), Player(stack.web, MARKUP)
    with Network(stack.web) as network, friend.watch() as watch, rival.watch():
        visitor = phone(network.url).arrive()
        visitor.network_may_fail = True
        befriend(visitor.api(), friend)
        match = start_match(friend, rival, watch)
        visitor.follow("Friends")
        expect(visitor.page.get_by_role("link", name="Watch Birch")).to_be_visible()
        visitor.follow("Watch Birch")
        visitor.sees("Clash 1 of 15")
        friend.call("Play.LockIn", matchId=match["id"], clash=1, slot=0)
        visitor.sees("Player locked in")
        assert visitor.page.locator("main button").count() == 0

        network.is_up = False
        network.close_connections()
        visitor.sees("Connection lost")
        rival.call("Play.LockIn", matchId=match["id"], clash=1, slot=0)
        watch.next("matchState", lambda state: state.get("turn") == 2)
        network.is_up = True
        visitor.sees("Clash 2 of 15")
        expect(visitor.page.locator(".track [aria-hidden=false]")).to_have_count(1)
        lacks(visitor, "Connection lost")
        visitor.inspect("watch-clash")

        rival.call("Spectator.SetSpectating", allowed=False)
        visitor.sees("You can’t watch this match")
        rival.call("Spectator.SetSpectating", allowed=True)
        visitor.page.reload()
        visitor.sees("Clash 2 of 15")

        own = visitor.api()
        own.call("Matchmaking.StartPractice", format=REVEALED | {"fee": 0})
        assert visitor.may_play(1)
        expect(visitor.hand).to_have_count(4)
        own.call("Play.Leave", matchId=snapshot_of(own)["match"]["id"])
        visitor.is_on("Defeat")
        visitor.follow("Continue")
        visitor.follow("Friends")
        visitor.follow("Watch Birch")
        visitor.sees("Clash 2 of 15")

        ending = play_out(match, [friend, rival], watch, clash=2)
        outcomes = [seat["outcome"] for seat in ending["seats"]]
        winners = [p["name"] for p, o in zip(match["players"], outcomes, strict=True) if "WIN" in o]
        visitor.is_on(f"\u2068{winners[0]}\u2069 wins" if winners else "Draw")
        visitor.follow("Back to your friends")
        visitor.follow("Your account")
        allowed = visitor.page.get_by_label("Let friends watch my matches")
        expect(allowed).to_be_checked()
        visitor.touch(allowed)
        until(lambda: not own.call("Spectator.GetSpectating"))
        visitor.page.reload()
        expect(allowed).not_to_be_checked()
        visitor.context.close()
