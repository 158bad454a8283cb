"""The countdown, the timeout, the pause and the lease, on the real clocks."""

import re

from playwright.sync_api import expect

from tests.web.wire import REVEALED, Player

SETTINGS = {"turn_s": 5, "reveal_pause_s": 4, "stall_s": 4, "lease_s": 5}

# Notes all that the countdown says, and what the arena holds when the cards turn over.
_OBSERVE = """
    window.seen = { seconds: [], reveals: [] };
    new MutationObserver(() => {
        const seconds = parseInt(document.querySelector(".countdown")?.textContent);
        if (seconds && seconds !== seen.seconds.at(-1)) seen.seconds.push(seconds);
        const flipping = document.querySelectorAll(".arena .flipping").length;
        if (flipping) seen.reveals.push(flipping);
    }).observe(document, { subtree: true, childList: true, characterData: true });
"""
# Acts from inside the page, so that no pause is missed however slow the test is. In the first it
# locks card 2 in, and in the second it arms a Boost on card 3.
_USE_THE_PAUSES = """
    const deeds = { "Clash 1 of 15": [1, 1], "Clash 2 of 15": [2, 4] };
    window.shown = new Set();
    new MutationObserver(() => {
        for (const part of document.querySelectorAll(".moves .primary, .hand .badge"))
            shown.add(part.textContent);
        const clash = document.querySelector(".table-bar h2")?.textContent;
        if (!document.querySelector(".arena .flipping")) return;
        const buttons = document.querySelectorAll(".controls button");
        for (const index of deeds[clash]?.splice(0) ?? []) buttons[index].click();
    }).observe(document, { subtree: true, childList: true, characterData: true });
"""
_AN_HOUR_FAST = "const now = Date.now; Date.now = () => now() + 3_600_000;"


def test_the_clock_plays_what_is_shown_and_a_pause_holds_a_lock_in_whatever_the_devices_time(visit):
    player = visit(phone=True, motion="no-preference")
    player.page.add_init_script(_OBSERVE + _USE_THE_PAUSES + _AN_HOUR_FAST)
    player.arrive("Juniper").choose("Blind")
    player.press("Start practice")

    story = player.page.locator(".track li").first
    expect(story).to_contain_text(re.compile(r"You: [\w ]+, played by the clock\. They"))
    seen = player.page.evaluate("seen")
    assert len(seen["seconds"]) >= 2 and set(seen["seconds"]) <= {1, 2, 3, 4, 5}
    assert set(seen["reveals"]) == {2}

    expect(player.page.locator(".track li").nth(2)).to_contain_text("played by the clock")
    assert {"LOCKS IN NEXTEnter", "+3 if locked"} <= set(player.page.evaluate("[...shown]"))
    with player.api().watch() as watch:
        match = watch.snapshot["match"]
    plays = [
        [clash[fact][match.get("seat", 0)] for fact in ("slots", "timedOut", "boosted")]
        for clash in match["state"]["cardClash"]["clashes"]
    ]
    assert plays[1:3] == [[1, False, False], [2, True, False]]

    player.press("Leave")
    player.press("Leave")
    player.follow("Replay")
    player.sees("The clock played a random card")


def test_the_result_of_a_match_whose_worker_was_killed_names_its_players(visit, stack):
    visitor, host = visit(phone=True).arrive("Juniper"), Player(stack.web, "Quill")
    with host.watch() as watch:
        lobby = host.call("Matchmaking.CreateLobby", format=REVEALED)["lobby"]
        visitor.page.goto(f"/join/{lobby['code']}")
        visitor.press("Join for 100")
        watch.next("match")
        visitor.sees("Shuffling")
        stack.kill("match")
        visitor.sees("The server restarted, so the match doesn’t count")
    expect(visitor.page.locator(".scoreboard bdi")).to_have_text(["Juniper", "Quill"])
    visitor.sees("A match with no result earns no XP")
