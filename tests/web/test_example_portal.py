"""`make portal`, used as docs/portals/example.md says."""

import copy
import os
import re
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import psycopg
import pytest
from playwright.sync_api import expect

from cardclash_stack.control import RunningStack
from cardclash_stack.launch import setting_variables
from tests.web.browser import ROOT, Visitor
from tests.web.conftest import PATIENT
from tests.web.wire import PATIENCE_S, until

SETTINGS = PATIENT | {"house_wait_s": 0.1, "overload_lag_s": 60}
pytestmark = pytest.mark.timeout(400)  # the first test also waits for a first start
NAME = "Ada <b>&"


@pytest.fixture(scope="module")
def portal():
    with subprocess.Popen(
        ["make", "--silent", "portal", "ARGS=--port 0"],
        cwd=ROOT,
        env=os.environ | setting_variables(SETTINGS),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as make:
        try:
            told = {}
            while "Data" not in told:
                line = make.stdout.readline()
                assert line, "the portal did not start"
                told.update(re.findall(r"^  (\w+) +(\S+)$", line))
            stack = RunningStack(Path(told["Data"]))
            yield SimpleNamespace(make=make, url=told["Portal"], game=told["Game"], stack=stack)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(make.pid, signal.SIGINT)
            make.stdout.read()


@pytest.fixture
def visitor(browser, portal):
    # With a mouse: Chromium's emulated taps land too high in a frame from another site.
    visitor = Visitor(browser, portal.url)
    visitor.other_hosts = ["http://127.0.0.1:"]  # the game and the provider
    visitor.page.goto("/")
    yield visitor
    visitor.context.close()
    assert visitor.errors == []


def in_the_frame(visitor):
    player = copy.copy(visitor)
    player.page = visitor.page.frame_locator("#game")
    return player


def copied(portal, query):
    with closing(sqlite3.connect(portal.stack.data_dir / "portal.sqlite", PATIENCE_S)) as sql:
        return sorted(sql.execute(query))


def ours(portal, query):
    with psycopg.connect(portal.stack.status().database_url) as sql:
        return sorted(sql.execute(query))


def assert_the_ledgers_agree(portal):
    entries = "SELECT transfer_id, account, amount FROM "
    until(lambda: copied(portal, entries + "entries") == ours(portal, entries + "wallet.ledger"))


def shows_balance(visitor, coins):
    expect(visitor.page.locator("#balance")).to_have_text(f"{coins:,} coins")
    expect(visitor.page.locator("#copy")).to_contain_text(f"ledger {coins:,} coins")


def test_a_user_signs_in_buys_coins_and_plays_and_the_portals_books_equal_ours(portal, visitor):
    game = in_the_frame(visitor)
    visitor.inspect("portal-welcome")
    visitor.press("Sign in")
    visitor.page.get_by_label("Name").fill(NAME)
    visitor.press("Sign in")
    expect(visitor.page.locator("#name")).to_have_text(NAME)
    game.sees("Harbour Cards")
    shows_balance(visitor, 0)
    game.press("Get coins")
    visitor.sees("Choose how many coins to buy.")
    visitor.press("Buy 500")
    shows_balance(visitor, 500)
    visitor.inspect("portal-shop")

    game.press("Quick match")
    turn = 1
    while game.may_play(turn):
        game.touch(game.hand.first)
        game.press("LOCK IN CARD")
        turn += 1

    expect(visitor.page.locator("#copy .result")).to_have_count(1)
    [(match_id, fee, outcome, coins)] = copied(
        portal, "SELECT match_id, fee, outcome, coins FROM results WHERE player_id != ''"
    )
    assert ours(portal, "SELECT match_id::text FROM match.results") == [(match_id,)]
    word = outcome.removeprefix("OUTCOME_").lower()
    assert (fee, coins) == (100, {"win": 200, "draw": 100, "loss": 0}[word])
    visitor.sees(f"Your last match: {word}.")
    shows_balance(visitor, 400 + coins)
    visitor.inspect("portal-result")
    visitor.press("Swap 300")
    expect(visitor.page.locator("#balance")).to_have_text(f"{100 + coins} coins")
    assert_the_ledgers_agree(portal)


def test_a_visitors_order_is_filled_once_through_repeats_and_an_outage(portal, visitor):
    visitor.press("Play as a visitor")
    shows_balance(visitor, 0)
    visitor.press("Swap 300")
    visitor.sees("Not enough coins")

    token = visitor.page.locator("meta[name=csrf-token]").get_attribute("content")
    order = {"item": "large", "click": "one click", "csrf_token": token}
    with portal.stack.held_down("wallet"):
        for _ in range(2):
            assert visitor.page.request.post("/orders", form=order).status == 202
        until(lambda: copied(portal, "SELECT id FROM orders WHERE coins = 5000 AND tries > 0"))
    shows_balance(visitor, 5000)
    until(lambda: copied(portal, "SELECT state FROM orders WHERE coins = 5000") == [("done",)])
    assert_the_ledgers_agree(portal)

    [cookie] = visitor.context.cookies(portal.url)
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    for wrong in ({"csrf_token": ""}, {"item": "1000000"}):
        assert visitor.page.request.post("/orders", form=order | wrong).status == 400
    visitor.page.goto("about:blank")
    visitor.page.request.post("/sign-out", form={"csrf_token": token})
    visitor.context.add_cookies([cookie])
    assert visitor.page.request.post("/game-session", form={"csrf_token": token}).status == 401


def test_ctrl_c_stops_all_that_it_started(portal):
    started = psutil.Process(portal.make.pid).children(recursive=True)
    os.killpg(portal.make.pid, signal.SIGINT)
    assert portal.make.stdout.read() == "Stopped.\n"
    portal.make.wait()
    assert len(started) > 7 and psutil.wait_procs(started, PATIENCE_S)[1] == []
    assert not portal.stack.data_dir.exists()
