"""Taps do only what the player meant, and the table shows only what the server holds."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.web.wire import REVEALED, Player

SETTINGS = {"heartbeat_s": 1}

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
    visitor.page.keyboard.press("Tab")
    visitor.page.keyboard.press("Enter")
    assert visitor.may_play(2)
