"""`cardclash demo --tournament`, `cardclash admin tournament` and the SDK, as users run them."""

import asyncio
import json
import os
import re
import shlex
import sys

import pytest

from cardclash import Client, EntryState, Placing, RefusedError, UnfairDrawError
from tests.support import warm
from tests.support.players import WAIT_S
from tests.support.stack import Stack

SETTINGS = {"reveal_pause_s": 0, "commit_linger_s": 0, "turn_s": 60, "tournament_countdown_s": 0}


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS) as stack:
        yield stack
        stack.assert_books_balance()


def run(stack, command, code=0):
    arguments = [sys.executable, "-m", "cardclash_cli", *shlex.split(command)]
    done = warm.run(arguments, env=os.environ | stack.environment)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stderr if code else done.stdout


def admin(stack, command):
    return json.loads(run(stack, f"admin tournament {command} --json"))


def test_the_demo_plays_thirteen_to_the_end_and_an_operator_reads_the_bracket(stack):
    told = run(stack, "demo --tournament 13")
    assert (told.count(" has a bye."), told.count(" beats ")) == (3, 12)
    assert "The prizes sum to the pool: 650 + 390 + 130 + 130 = 1,300 coins." in told
    [cup_id] = re.findall(r"hosts tournament ([0-9a-f-]+):", told)
    by_kind = "SELECT kind, sum(amount) FROM wallet.ledger WHERE account = %s GROUP BY 1 ORDER BY 1"
    assert stack.sql(by_kind, f"pool:{cup_id}") == [("entry", 1300), ("prize", -1300)]

    [final] = re.findall(r"^Final\n(.*)\.$", told, re.M)
    assert f"Final\n{final}  (" in run(stack, f"admin tournament show {cup_id.upper()}")
    shown = admin(stack, f"show {cup_id}")
    assert [player["prize"] for player in shown["players"]] == [650, 390, 130, 130, *[0] * 9]
    assert (shown["state"], shown["ties"][-1]["winner_id"]) == ("finished", shown["winner_id"])


async def test_an_operators_repeat_takes_entries_until_it_is_stopped_and_called_off(stack):
    create = "create 'Late cup' --at 'in 2 hours' --size 8 --fee 0 --house 1,000 --every day"
    wrong = run(stack, f"admin tournament {create} --split 70/20", code=2)
    assert "must add up to 100 percent, not 90" in wrong
    cup = admin(stack, f"{create} --split '60% 40%'")
    assert (cup["split"], cup["house_coins"], cup["state"]) == ([60, 40], 1000, "open")
    assert re.search(
        rf"^{cup['id']}  Late cup .* 1,000$", run(stack, "admin tournament list"), re.M
    )
    [repeat] = admin(stack, "repeats")["repeats"]
    assert (repeat["id"], repeat["every"]) == (cup["repeat_id"], "1d")
    admin(stack, f"stop-repeat {repeat['id']}")
    assert admin(stack, "repeats") == {"repeats": []}

    async with Client(stack.grpc) as client, asyncio.timeout(3 * WAIT_S):
        await client.account.sign_in_as_guest()
        assert [one.id async for one in client.tournaments.list()] == [cup["id"]]
        entry = await client.tournaments.enter(cup["id"])
        await entry.withdraw()
        assert [match async for match in entry.matches()] == []
        with pytest.raises(RefusedError, match="has no entry"):
            await entry.result()
        entry = await client.tournaments.enter(cup["id"])
        assert entry.state is EntryState.ENTERED

        await client.disconnect()
        await asyncio.to_thread(admin, stack, f"call-off {cup['id']} --reason 'A drill'")
        entry = await client.tournaments.entry(cup["id"])
        assert await entry.play(move=None) == Placing(called_off=True, place=0, prize=0)

        entry._followed.fingerprint = bytes(32)
        with pytest.raises(UnfairDrawError, match="does not have the fingerprint"):
            await entry.result()
    pools = "SELECT state FROM wallet.tournament_pools WHERE tournament_id = %s"
    assert stack.sql(pools, cup["id"]) == [("refunded",)]
