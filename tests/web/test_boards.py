"""The leaderboards, and a replay that is shared by link."""

import re

import pytest
from playwright.sync_api import expect

from cardclash_runtime.ids import now_ms
from tests.support.bulk import Loader
from tests.support.matches import played
from tests.web.wire import until

NARROW = {"width": 360, "height": 740}
CROWD = """
    WITH made AS (
        INSERT INTO gateway.accounts (id, name)
        SELECT gen_random_uuid(), CASE n WHEN 1 THEN repeat('W', 24) ELSE 'Rival ' || n END
        FROM generate_series(1, 14) n RETURNING id
    ), numbered AS (SELECT id, row_number() OVER () / 2 AS pair FROM made),
    rated AS (
        INSERT INTO match.ratings SELECT id, 1, false, 1900 - 20 * pair, 0, 30 FROM numbered
    ) INSERT INTO match.standings
    SELECT id, 1234560 / (1 + pair * pair * pair), 0, 0, 0 FROM numbered"""


def phone(visit):
    visitor = visit(phone=True)
    visitor.page.set_viewport_size(NARROW)
    return visitor


def finished_match(stack, player, mode):
    """Against Marigold."""
    with Loader(stack.admin_database_url) as loader:
        people = [player.api().id, *loader.add_players(1, now_ms(), "Marigold")]
        return loader.store(played(mode=mode, seed=3, fee=0), people, now_ms() - 600_000)


def test_a_player_finds_its_own_rank_on_a_narrow_phone(stack, visit):
    ann = phone(visit).arrive("Ann")
    stack.admin_sql(CROWD)
    stack.admin_sql("INSERT INTO match.standings VALUES (%s, 30, 1, 0, 0)", ann.api().id)
    until(lambda: not stack.admin_sql("SELECT FROM match.unranked"))

    def ranks(name):
        return ann.page.get_by_role("list", name=name).locator(".place")

    ann.follow("Leaders")
    ann.sees("You are #15 of 15 players")
    expect(ranks("Leaders")).to_have_text([str(n) for n in (1, 2, 2, 4, 4, 6, 6, 8, 8, 10)])
    expect(ranks("Around you")).to_have_text(["12", "14", "15"])
    ann.inspect("boards")
    ann.press("Show more")
    expect(ranks("Leaders")).to_have_count(15)
    expect(ranks("Around you")).to_have_count(0)

    ann.choose("Friends")
    ann.sees("You are #1 of 1 player")
    ann.choose("Everyone")
    ann.choose("Revealed")
    ann.sees("You aren’t on this board yet")
    ann.sees("1900")
    ann.choose("Week")
    ann.sees("Nobody is on this board yet")
    ann.page.reload()
    ann.sees("It starts afresh on")


@pytest.mark.parametrize(("mode", "noun"), [("revealed", "Clash"), ("1v1", "Turn")])
def test_a_shared_replay_opens_with_no_account_until_it_is_ended(stack, visit, mode, noun):
    ann = phone(visit).arrive("Ann")
    ann.page.goto(f"/matches/{finished_match(stack, ann, mode)}")
    ann.sees(f"{noun} 1 of")
    ann.press("Share")
    ann.press("Make a link")
    link = ann.page.get_by_label("Link to the replay").input_value()
    ann.context.grant_permissions(["clipboard-read", "clipboard-write"])
    ann.press("Copy link")
    ann.sees("Link copied.")
    assert ann.page.evaluate("navigator.clipboard.readText()") == link
    ann.inspect(f"share-{mode}")

    accounts = stack.admin_sql("SELECT count(*) FROM gateway.accounts")
    stranger = phone(visit)
    stranger.page.goto(link)
    stranger.sees(re.compile(r"(Ann|Marigold).? won\."))
    stranger.press(f"Next {noun.lower()}")
    stranger.sees(f"{noun} 2 of")
    # A card's own text may say "you".
    expect(stranger.page.locator("main")).not_to_contain_text(re.compile("You|They|Their|Foe"))
    stranger.inspect(f"shared-replay-{mode}")
    assert stack.admin_sql("SELECT count(*) FROM gateway.accounts") == accounts

    ann.press("Close")
    ann.press("Share")
    ann.press("Stop sharing")
    ann.sees("That link no longer works.")
    stranger.page.reload()
    stranger.sees("This replay isn’t shared any more")
    stranger.follow("Play yourself")
    expect(stranger.page.get_by_label("Your name")).to_be_visible()
