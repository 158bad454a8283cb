"""Whole matches, played in the page."""

import re
from contextlib import suppress
from itertools import count

from playwright.sync_api import expect

from tests.web.wire import REVEALED, Player, Refused

MARKUP = "<img src=x onerror=alert(1)>"
PASSED = ["passed"] * 4


def test_two_browsers_play_a_paid_match_from_a_link_by_keyboard_and_by_touch(visit, stack):
    host, guest = visit(), visit(phone=True)
    keys = host.page.keyboard
    host.page.goto("/")
    host.is_on("Card Clash")
    host.inspect("welcome")
    keys.press("Tab")
    keys.type("Marigold")
    keys.press("Enter")
    host.has_coins(10_000)
    host.tab_to(host.page.get_by_role("radio", name="100 coins"))
    keys.press("ArrowRight")
    host.inspect("home")
    host.tab_to(host.button("Host for 500"))
    keys.press("Enter")
    link = host.page.get_by_label("Invitation link").input_value()
    assert link.startswith(f"{stack.web}/join/")
    host.inspect("lobby")

    guest.arrive(MARKUP, at=link)
    guest.sees("You pay 500 coins")
    guest.inspect("join")
    guest.press("Join for 500")

    assert host.may_play(1) and guest.may_play(1)
    host.sees(MARKUP)
    assert host.page.locator("img").count() == 0
    for clash in count(1):
        if not host.may_play(clash):
            break
        keys.press(str(clash % 4 + 1))
        keys.press("Enter")
        if clash == 5:
            guest.sees("Opponent locked in")
            guest.sees("FINAL ×2")
            cards = guest.hand.locator(".unseen").all_text_contents()
            guest.page.reload()
            guest.sees("Opponent locked in")
            assert guest.hand.locator(".unseen").all_text_contents() == cards
            guest.inspect("clash-choosing")
            host.inspect("clash-locked")
        assert guest.may_play(clash)
        card = guest.hand.nth(clash % 4)
        card.tap()
        card.tap() if clash % 2 else guest.press("LOCK IN CARD")

    [result] = stack.sql("SELECT * FROM match.results WHERE fee = 500")
    for visitor in (host, guest):
        won = f"player:{visitor.api().id}" in result.winners
        outcome, balance = ("Victory", 10_500) if won else ("Defeat", 9500)
        if not result.winners:
            outcome, balance = "Draw", 10_000
        visitor.is_on(outcome)
        expect(visitor.page.locator(".balance dd")).to_have_text(f"{balance:,} coins")
        visitor.inspect(f"result-{outcome.lower()}")
        assert visitor.check_match() == PASSED
        assert visitor.api().call("Wallet.GetBalance")["balance"] == str(balance)
    guest.inspect("check")

    guest.press("Close")
    guest.follow("Continue")
    guest.has_coins(balance)
    guest.follow("coins")
    guest.sees("\N{MINUS SIGN}500")
    guest.inspect("statement")
    guest.follow("Leaders")
    guest.sees("Marigold")
    guest.inspect("leaderboard")
    guest.follow("History")
    guest.sees("Card Clash · Revealed")
    guest.inspect("history")
    guest.follow("Marigold")
    guest.sees(f"Clash 1 of {clash - 1}")
    for _ in range(4):
        guest.press("Next clash")
    replayed = guest.page.get_by_role("list", name="Your hand").locator(".unseen")
    expect(replayed).to_have_text([card[3:] for card in cards])
    guest.inspect("clash-replay")


def test_the_keys_move_the_highlight_and_spend_a_boost_but_not_on_an_ace_or_a_joker(visit):
    player = visit(motion="no-preference").arrive()
    keys, boost = player.page.keyboard, player.button("BOOST")
    player.press("Start practice")
    assert player.may_play(1)
    expect(player.button("LOCK IN CARD")).to_be_disabled()
    for key, slot in [("ArrowLeft", 3), ("ArrowRight", 0), ("3", 2), ("ArrowLeft", 1)]:
        keys.press(key)
        expect(player.hand.nth(slot)).to_have_attribute("aria-pressed", "true")

    # A hand with both kinds of card comes about one deal in three.
    while True:
        names = player.hand.locator(".unseen").all_text_contents()
        high = [name[0] for name in names if re.search("Ace|Joker", name)]
        low = [name[0] for name in names if name[0] not in high]
        if high and low:
            break
        player.press("Leave")
        player.press("Leave")
        player.follow("Continue")
        player.press("Start practice")
        assert player.may_play(1)
    keys.press(high[0])
    keys.press("b")
    expect(boost).to_be_disabled()
    expect(boost).to_have_attribute("aria-pressed", "false")
    keys.press(low[0])
    for pressed in ("true", "false", "true"):
        keys.press("b")
        expect(boost).to_have_attribute("aria-pressed", pressed)
    keys.press("Enter")
    played = names[int(low[0]) - 1][3:]
    expect(player.page.locator(".track")).to_contain_text(f"You: {played} with a Boost")
    expect(player.page.locator(".own .boosts")).to_have_accessible_name("1 Boost left")


def test_in_blind_the_hand_lies_face_down(visit):
    player = visit(phone=True).arrive("Juniper")
    player.choose("Blind")
    player.press("Start practice")
    assert player.may_play(1)
    expect(player.hand).to_have_text([re.compile(r"^\d\d: Face-down card$")] * 4)
    player.inspect("blind")


def test_a_deck_built_in_the_page_plays_a_match_of_clash_cardz(visit):
    player = visit().arrive("Juniper")
    player.follow("Decks")
    player.sees("All 60 cards")
    player.inspect("decks")
    player.follow("New deck")
    adders = player.page.locator("[aria-label^='Add ']")
    for search in ("Infatuation", "Roulette", "Haunt", "Revive", ""):
        player.page.get_by_label("Search").fill(search)
        adders.first.focus()
        adders.evaluate_all("""async buttons => {
            for (const button of buttons)
                for (let copy = 0; copy < 4; copy++) await new Promise(next => {
                    button.click();
                    setTimeout(next);
                });
        }""")
    player.sees("30 of 30 cards")
    player.page.reload()
    player.sees("30 of 30 cards")
    player.page.get_by_label("Deck name").fill("Coin tricks")
    player.inspect("deck-builder")
    player.press("Save")
    player.is_on("Decks")
    player.follow("Play")
    player.choose("Clash Cardz")
    expect(player.page.get_by_label("Deck").locator(":checked")).to_have_text("Coin tricks")
    player.inspect("home-cardz")
    player.press("Start practice")

    for turn in count(1):
        if not player.may_play(turn):
            break
        if turn == 5:
            expect(player.page.locator(".account [role=status]")).to_contain_text("in turn 4")
            player.inspect("cardz-table")
        player.page.keyboard.press("Enter")

    api = player.api()
    [summary] = api.call("History.ListMatches")["matches"]
    view = api.call("History.GetMatch", matchId=summary["id"])["match"]["state"]["clashCardz"]
    [deck] = [d for d in api.call("Matchmaking.ListDecks")["decks"] if not d.get("starter")]
    assert view["deck"] == sorted(e["cardId"] for e in deck["cards"] for _ in range(e["copies"]))
    seat = summary.get("seat", 0)
    hp = [f"{view['hp'][side]:,}".replace("-", "\N{MINUS SIGN}") for side in (seat, 1 - seat)]
    expect(player.page.locator(".score")).to_have_text(hp)
    player.sees("ran out of hp." if min(view["hp"]) <= 0 else "The cards ran out.")
    expect(player.button("Play again · Free")).to_be_visible()
    assert player.check_match() == PASSED
    player.press("Close")
    player.follow("Replay")
    player.page.get_by_role("slider").press("End")
    expect(player.page.locator(".score")).to_have_text([f"{each} hp" for each in hp])
    left = [view["piles"][side].get("cardsToDraw", 0) for side in (seat, 1 - seat)]
    expect(player.page.locator(".piles")).to_have_text(
        [f"{cards} card{'s' * (cards != 1)} left" for cards in left]
    )
    player.inspect("cardz-replay")


def test_a_host_chooses_its_teammate_for_two_against_two(visit, stack):
    host = visit(phone=True).arrive("Juniper")
    host.choose("Clash Cardz")
    host.choose("2v2")
    host.press("Host for free")
    link = host.page.get_by_label("Invitation link").input_value()
    others = [Player(stack.web, name) for name in ("Quill", "Tansy", "Ember")]
    deck = others[0].call("Matchmaking.ListDecks")["decks"][0]["id"]
    with others[0].watch() as watch, others[1].watch(), others[2].watch():
        for other in others:
            other.call("Matchmaking.JoinLobby", code=link, fee=0, deckId=deck)
        host.sees("Choose your teammate, and it can start")
        host.inspect("lobby-2v2")
        host.press("Team up with Tansy")
        match = watch.next("match")["id"]
        for other in others:
            other.call("Play.Ready", matchId=match)
        for turn in (1, 2, 3):
            assert host.may_play(turn)
            for other in others:
                other.call("Play.Flip", matchId=match, turn=turn)
            host.press("FLIP")
        assert host.may_play(4)
        own_side = host.page.get_by_role("region", name=re.compile("^(You|Teammate)$"))
        expect(own_side.locator("bdi")).to_have_text(["Juniper", "Tansy"])
        expect(host.page.locator(".seat .card")).to_have_count(4)
        host.inspect("cardz-2v2")
        host.press("Leave")
        host.sees("The match goes on for your teammate")
        host.press("Leave")
        host.sees("You have left a match that is still going on")
        host.follow("History")
        host.is_on("History")
        turn = 4
        with suppress(Refused):  # when the match is over
            while True:
                for other in others:
                    other.call("Play.Flip", matchId=match, turn=turn)
                turn += 1
        host.sees("The match that you left has ended")
        host.is_on("History")


def test_a_quick_match_moves_the_rating_on_the_result_in_history_and_on_the_graph(visit, stack):
    player, other = visit(phone=True).arrive("Juniper"), Player(stack.web, "Quill")
    player.page.set_viewport_size({"width": 360, "height": 740})
    with other.watch() as watch:
        other.call("Matchmaking.JoinQueue", format=REVEALED)
        player.press("Quick match")
        match = watch.next("match")["id"]
        other.call("Play.Ready", matchId=match)
        assert player.may_play(1)
        other.call("Play.LockIn", matchId=match, clash=1, slot=0)
        player.touch(player.hand.first)
        player.press("LOCK IN CARD")
        assert player.may_play(2)
        other.call("Play.Leave", matchId=match)
    player.is_on("Victory")
    moved = re.compile(r"^Rating 1560\?.*\+60$")
    expect(player.page.locator(".rating-result")).to_have_text(moved)
    player.follow("Continue")
    player.follow("History")
    expect(player.page.locator(".rating-moved")).to_have_text(moved)

    player.page.goto("/account")
    expect(player.page.get_by_role("radio", name="Revealed 1560 (provisional)")).to_be_checked()
    graph = player.page.locator(".rating-graph").get_by_role("img")
    expect(graph).to_have_accessible_name(
        "From 1500 to 1560 in 1 match. Lowest 1500, highest 1560."
    )
    start, end = (dot.bounding_box() for dot in graph.locator("circle").all())
    assert start["x"] < end["x"] and start["y"] > end["y"]
    player.inspect("rating-graph")
    section = player.page.get_by_role("region", name="Ratings")
    height = section.bounding_box()["height"]
    player.choose("2v2 1500")
    expect(graph).to_have_count(0)
    assert section.bounding_box()["height"] == height
