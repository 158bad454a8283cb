"""The countdown and the timeout, on the real clocks."""

import re

from playwright.sync_api import expect

SETTINGS = {"turn_s": 5, "reveal_pause_s": 1.5}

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
_AN_HOUR_FAST = "const now = Date.now; Date.now = () => now() + 3_600_000;"


def test_in_blind_practice_the_clock_plays_a_card_whatever_the_devices_time(visit):
    player = visit(phone=True, motion="no-preference")
    player.page.add_init_script(_OBSERVE + _AN_HOUR_FAST)
    player.arrive("Juniper").choose("Blind")
    player.press("Start practice")

    story = player.page.locator(".track li").first
    expect(story).to_contain_text(re.compile(r"You: [\w ]+, played by the clock\. They"))
    seen = player.page.evaluate("seen")
    assert len(seen["seconds"]) >= 2 and set(seen["seconds"]) <= {1, 2, 3, 4, 5}
    assert set(seen["reveals"]) == {2}

    player.press("Leave")
    player.press("Leave")
    player.follow("Replay")
    player.sees("The clock played a random card")
