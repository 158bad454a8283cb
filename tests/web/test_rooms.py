"""The screens around the table say what the server holds: lobbies, friends, coins and history."""

import json

from playwright.sync_api import expect

PASSWORD = "correct horse"


def register(player):
    username = f"u{player.id[-12:]}"
    player.call("Account.Register", username=username, password=PASSWORD)
    return username


def log_in(visitor, username):
    visitor.press("I have an account")
    visitor.page.get_by_label("Username").fill(username)
    visitor.page.get_by_label("Password").fill(PASSWORD)
    visitor.press("Log in")


def stored(visitor):
    return visitor.page.evaluate("({...localStorage})")


def test_nothing_stored_in_the_browser_passes_between_accounts(visit):
    visitor = visit().arrive()
    first = visitor.api()
    username = register(first)
    # As version 0.1.0 left them.
    old = {"format": {"game": 1, "mode": 2, "fee": 500, "level": 1}, "kept.m.0": {"shown": []}}
    for key, value in old.items():
        visitor.page.evaluate(f"v => localStorage['cardclash.{key}'] = v", json.dumps(value))
    visitor.page.evaluate(
        "session => localStorage['cardclash.session'] = session",
        json.dumps(first.session | {"profile": first.session["profile"] | {"username": username}}),
    )
    visitor.page.reload()
    expect(visitor.page.get_by_role("radio", name="Blind")).to_be_checked()
    visitor.choose("2,500")
    visitor.follow("Your account")
    visitor.press("Log out")
    visitor.sees("Play now")
    of_first = stored(visitor)
    assert f"cardclash.of.{first.id}.kept.m.0" in of_first
    assert all(key.startswith(f"cardclash.of.{first.id}.") for key in of_first)

    visitor.press("Play now")
    expect(visitor.page.get_by_role("radio", name="100 coins")).to_be_checked()
    expect(visitor.page.get_by_role("radio", name="Revealed")).to_be_checked()
    visitor.choose("500")
    visitor.follow("Your account")
    visitor.press("Log out")
    visitor.sees("Lose this account?")
    visitor.press("Log out")
    visitor.sees("Play now")
    assert stored(visitor) == of_first

    log_in(visitor, username)
    expect(visitor.page.get_by_role("radio", name="2,500")).to_be_checked()
