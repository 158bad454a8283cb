"""Taps do only what the player meant, and the table shows only what the server holds."""

import re
from contextlib import contextmanager
from itertools import pairwise, product

from playwright.sync_api import expect

from cardclash_engine.card_clash.cards import BY_CODE
from cardclash_engine.card_clash.rules import is_doubled, points
from tests.web.network import Network
from tests.web.wire import REVEALED, Player, until

SETTINGS = {"heartbeat_s": 1, "friend_xp_per_day": 0, "streams_per_minute": 1000}
LAST_CLASH = 15

# Notes each tap that the page lets through to a control.
_NOTE_TAPS = """
    window.taken = [];
    document.addEventListener("click", ({ target }) => {
        const control = target.closest("a, button, label");
        if (control) taken.push(control.textContent);
    }, true);
"""


@contextmanager
def against_a_person(visitor, stack):
    """A paid match, at its first clash. Gives the opponent and the match's id."""
    host = Player(stack.web, "Quill")
    with host.watch() as watch:
        lobby = host.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]
        visitor.page.goto(f"/join/{lobby['code']}")
        visitor.press("Join for 100")
        match = watch.next("match")["id"]
        host.call("Play.Ready", matchId=match)
        assert visitor.may_play(1)
        yield host, match


def marked(page):
    """The cards that are shown as the server's choice, and as on their way to it."""
    return [
        [int(name[0]) for name in page.locator(f".hand [{mark}=true] .unseen").all_text_contents()]
        for mark in ("aria-pressed", "aria-busy")
    ]


def servers_view(player):
    with player.watch() as watch:
        return watch.snapshot["match"]["state"]["cardClash"]


def play_for_a_tie(match, *players):
    """Plays both seats, for a lead that the last clash cancels. Gives the number of clashes."""
    lead = clash = 0
    while clash < LAST_CLASH or not lead:
        clash += 1
        hands = [
            [BY_CODE[code].rank for code in servers_view(player)["hand"]] for player in players
        ]
        aim = 0 if clash == LAST_CLASH else 20
        choices = []
        for (slot, own), (other_slot, other) in product(*map(enumerate, hands)):
            gain = points(own, False, other, False) - points(other, False, own, False)
            after = lead + gain * (2 if is_doubled(clash) else 1)
            is_odd = abs(gain) != 10 and clash != LAST_CLASH
            choices.append((is_odd, abs(abs(after) - aim), after, slot, other_slot))
        _, _, lead, *slots = min(choices)
        for player, slot in zip(players, slots, strict=True):
            player.call("Play.LockIn", matchId=match, clash=clash, slot=slot)
    return clash


def taps_taken(visitor, places):
    visitor.page.evaluate(_NOTE_TAPS)
    for place in places:
        visitor.touch_at(*place)
    return visitor.page.evaluate("taken")


def test_no_control_of_a_new_screen_takes_a_tap_that_was_meant_for_the_last(visit, stack):
    visitor = visit(phone=True).arrive()
    with against_a_person(visitor, stack) as (host, match), visitor.in_haste():
        host.call("Play.Leave", matchId=match)
        visitor.sees("Your opponent left")
        controls = visitor.page.locator(".result .button").all()
        assert len(controls) >= 4
        assert taps_taken(visitor, map(visitor.middle_of, controls)) == []

    with visitor.in_haste():
        visitor.page.get_by_role("link", name="Continue").press("Enter")
        controls = [visitor.page.get_by_role("radio", name="2,500"), visitor.button("Quick match")]
        assert taps_taken(visitor, map(visitor.middle_of, controls)) == []
    visitor.press("Quick match")
    visitor.sees("Revealed · 100 coins")
    visitor.press("Cancel")


def test_a_double_tap_does_not_reach_what_a_dialog_covered_but_does_lock_a_card_in(visit, stack):
    visitor = visit(phone=True).arrive()
    with against_a_person(visitor, stack):
        visitor.press("Leave")
        card = visitor.hand.first
        with visitor.in_haste():
            visitor.button("Keep playing").press("Enter")
            assert taps_taken(visitor, [visitor.middle_of(card)]) == []
        visitor.page.wait_for_timeout(500)
        visitor.double_tap(card, lambda: expect(card).to_have_attribute("aria-pressed", "true"))
        expect(visitor.button("LOCKED IN")).to_be_visible()


def test_by_the_real_clock_a_control_takes_taps_after_half_a_second(visit):
    visitor = visit(phone=True, looks_first=False)
    visitor.page.goto("/")
    expect(visitor.button("I have an account")).to_be_visible()
    visitor.page.wait_for_timeout(600)
    visitor.press("I have an account")
    expect(visitor.page.get_by_label("Password")).to_be_visible()


def test_enter_works_the_control_that_has_the_focus(visit, stack):
    visitor = visit().arrive()
    visitor.choose("Blind")
    visitor.press("Start practice")
    assert visitor.may_play(1)
    visitor.page.keyboard.press("1")
    visitor.tab_to(visitor.button("BOOST"))
    visitor.page.keyboard.press("Enter")
    expect(visitor.button("BOOST")).to_have_attribute("aria-pressed", "true")
    expect(visitor.button("LOCK IN CARD")).to_be_enabled()
    visitor.sees("Lock in to Boost. The clock never boosts.")
    visitor.inspect("clash-boost-armed")
    visitor.page.keyboard.press("Tab")
    visitor.page.keyboard.press("Enter")
    assert visitor.may_play(2)


def test_offline_the_table_marks_what_is_unconfirmed_and_covers_nothing(visit, stack):
    with Network(stack.web) as network:
        visitor = visit(network.url, phone=True).arrive()
        visitor.page.set_viewport_size({"width": 390, "height": 720})
        visitor.network_may_fail = True
        with against_a_person(visitor, stack):
            visitor.touch(visitor.hand.nth(0))
            until(lambda: marked(visitor.page) == [[1], []])
            first = visitor.hand.nth(0).locator(".unseen").text_content()[3:]
            network.is_up = False
            network.swallow()
            visitor.touch(visitor.hand.nth(2))
            visitor.sees(f"Until it arrives, the clock plays your {first}.")
            assert marked(visitor.page) == [[1], [3]]
            visitor.press("LOCK IN CARD")
            visitor.sees(
                re.compile(r"Be back within \d+ s, or you can lose the match and your 100")
            )
            expect(visitor.button("SENDING…")).to_be_in_viewport(ratio=1)
            assert not visitor.page.get_by_text(re.compile("locked in", re.IGNORECASE)).count()
            notice = visitor.page.locator(".outage").bounding_box()
            leave = visitor.button("Leave").bounding_box()
            scores = visitor.page.locator(".scoreboard").bounding_box()
            assert leave["y"] + leave["height"] <= notice["y"] <= scores["y"] - notice["height"]
            visitor.inspect("clash-sending")

            network.close_connections()
            network.is_up = True
            expect(visitor.button("LOCKED IN")).to_be_visible()
            assert marked(visitor.page) == [[3], []]
            assert servers_view(visitor.api())["locked"] == {"slot": 2}
        visitor.context.close()


def test_a_highlight_shows_in_every_tab_of_its_player_and_tells_the_opponent_nothing(visit, stack):
    visitor = visit().arrive()
    with against_a_person(visitor, stack) as (host, match), host.watch() as spy:
        other_tab = visitor.context.new_page()
        other_tab.goto("/")
        expect(other_tab.get_by_role("timer", name="seconds left")).to_be_visible()
        for page, card in [(visitor.page, 1), (other_tab, 4), (visitor.page, 2)]:
            page.keyboard.press(str(card))
            until(lambda n=card: marked(visitor.page) == marked(other_tab) == [[n], []])
        assert servers_view(visitor.api())["highlight"] == 1
        visitor.press("LOCK IN CARD")
        news = spy.next("matchState", lambda state: state.get("turn") == 1)
        assert any(seat.get("acted") for seat in news["seats"])
        host.call("Play.Leave", matchId=match)


def test_the_table_fits_a_small_phone_and_continue_skips_the_link_that_led_to_it(visit, stack):
    visitor = visit(phone=True).arrive()
    visitor.page.set_viewport_size({"width": 320, "height": 568})
    with against_a_person(visitor, stack) as (host, match):
        host.call("Play.LockIn", matchId=match, clash=1, slot=0)
        visitor.sees("Opponent locked in")
        visitor.inspect("clash-small")
        expect(visitor.button("LOCK IN CARD")).to_be_in_viewport(ratio=1)
        rows = {cell.bounding_box()["y"] for cell in visitor.page.locator(".track li").all()}
        assert len(rows) == 1
        visitor.page.go_back()
        host.call("Play.Leave", matchId=match)
        visitor.follow("Continue")
        visitor.sees("Choose your game")


def test_a_result_explains_its_xp_and_gives_way_to_back(visit, stack):
    visitor = visit(phone=True).arrive()
    with against_a_person(visitor, stack) as (host, match):
        host.call("Play.LockIn", matchId=match, clash=1, slot=0)
        visitor.page.keyboard.type("1\n")
        assert visitor.may_play(2)
        host.call("Play.Leave", matchId=match)
        visitor.sees("You two have reached today’s limit on XP")
        visitor.page.go_back()
        visitor.sees("Join a table")


def test_a_result_says_that_sudden_death_decided_it(visit, stack):
    visitor, clash = visit(phone=True).arrive(), 0
    while clash <= LAST_CLASH:  # a deal seldom leaves no way to a tie
        with against_a_person(visitor, stack) as (host, match):
            clash = play_for_a_tie(match, host, visitor.api())
        visitor.sees("You finished")
        if clash == LAST_CLASH:
            visitor.sees("All 15 clashes were played.")
            visitor.follow("Continue")
    visitor.sees(f"It was level after 15 clashes, and clash {clash} decided it in sudden death.")


def test_play_again_repeats_the_match_and_a_refusal_leads_to_the_limit(visit, stack):
    visitor, rival = visit(phone=True).arrive(), Player(stack.web)
    visitor.choose("Strong")
    visitor.press("Start practice")
    for button in ("Play again · Free", None):
        visitor.sees("Pick a card")
        with visitor.api().watch() as watch:
            assert {player.get("bot") for player in watch.snapshot["match"]["players"]} == {
                None,
                "house/1",
            }
        visitor.press("Leave")
        visitor.press("Leave")
        visitor.sees("Free matches earn no XP")
        visitor.press(button) if button else visitor.follow("Continue")

    with rival.watch() as watch:
        rival.call("Matchmaking.JoinQueue", format=REVEALED)
        visitor.press("Quick match")
        rival.call("Play.Ready", matchId=watch.next("match")["id"])
        visitor.press("Leave")
        visitor.press("Leave")
    visitor.sees("Leaving or staying away earns no XP")
    visitor.inspect("result-quick")
    visitor.api().call("Wallet.SetLossLimit", coins=50)
    visitor.press("Play again · 100 coins")
    visitor.follow("See your limit")
    visitor.is_on("Your coins")


def test_a_bad_link_and_a_cut_in_the_queue_are_put_in_a_players_words(visit, stack):
    with Network(stack.web) as network:
        visitor = visit(network.url, phone=True).arrive(at="/matches/abc")
        visitor.network_may_fail = True
        visitor.sees("This isn’t a whole link to a match")
        visitor.page.set_viewport_size({"width": 320, "height": 568})
        visitor.page.locator(".purse .coins").evaluate("coins => coins.append(',000')")
        parts = [part.bounding_box() for part in visitor.page.locator("header > :not(nav)").all()]
        assert all(a["x"] + a["width"] <= b["x"] for a, b in pairwise([*parts, {"x": 320}]))
        assert visitor.page.locator(".purse").evaluate("p => p.scrollWidth <= p.clientWidth")
        visitor.inspect("narrow")

        visitor.follow("Go to the home screen")
        visitor.press("Quick match")
        visitor.is_on("Finding a match")
        player = Player(stack.web, session=visitor.api().session)
        network.is_up = False
        network.close_connections()
        visitor.sees("You lose your place if the connection stays down")
        query = "SELECT 1 FROM matchmaker.activities WHERE player_id = %s"
        until(lambda: not stack.admin_sql(query, player.id))
        network.is_up = True
        visitor.sees("so you left the queue. Nothing was charged.")
        visitor.context.close()
