"""Players' reports and the cap between two players, as players and staff reach them."""

import asyncio
import random
from collections import Counter

import pytest

from cardclash import Client, NotFoundError
from cardclash_matchmaker.pair_cap import model as cap
from cardclash_matchmaker.social.model import opponents
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_PAIR_CAP_REACHED
from cardclash_proto.v1.reports_pb2 import REPORT_OUTCOME_UPHELD
from cardclash_runtime.ids import new_id
from tests.audit.running import Commands
from tests.care.desk import FEE, PASSWORD, concede, host, lost_match, member, start
from tests.support.operator import metric, operator_of
from tests.support.players import Crowd, deal, eventually, form, outcome, refused
from tests.support.stack import Stack

SETTINGS = {
    **dict.fromkeys(("ready_s", "turn_s", "grace_s", "house_wait_s", "lease_s"), 120),
    "stall_s": 20,
    "reveal_pause_s": 0,
    "pair_coins_per_day": 2 * FEE,
    "reports_per_day": 2,
    "welcome_grants_per_address": 100,
}
CHEATING, UPHELD = "REPORT_CAUSE_CHEATING", "REPORT_OUTCOME_UPHELD"


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS) as stack:
        yield stack
        for service in ("gateway", "matchmaker"):
            assert "Traceback" not in stack.log(service)


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


def set_passed(stack, a, b, net):
    """For tomorrow too, so that midnight changes nothing."""
    stack.admin_sql(
        "INSERT INTO matchmaker.pair_coins SELECT (now() AT TIME ZONE 'UTC')::date + n, %s, %s, %s"
        " FROM generate_series(0, 1) n"
        " ON CONFLICT (day, low_id, high_id) DO UPDATE SET net = excluded.net",
        *sorted((a.id, b.id)),
        net,
    )


async def passed_in_all(stack, player, coins):
    query = "SELECT abs(sum(net)) FROM matchmaker.pair_coins WHERE %s IN (low_id, high_id)"

    async def is_counted():
        return stack.admin_sql(query, player.id) == [(coins,)]

    await eventually(is_counted)


def test_no_run_of_matches_takes_a_pair_past_the_cap():
    rng, players, reached = random.Random(1), list("abcde"), 0
    for _ in range(50):
        limit, nets, lost = rng.choice([0, 150, 1000]), Counter(), Counter()
        for _ in range(60):
            seats, fee = rng.sample(players, rng.choice([2, 4])), rng.choice([0, 75, 100, 500])
            teams, side = (seats[0::2], seats[1::2]), rng.choice([0, 1, None])
            today = [nets[pair] for pair in opponents(*teams)]
            if cap.refusal(limit, cap.stake(fee, len(teams[0])), today):
                assert fee
                continue
            coins = {id: fee if side is None else 2 * fee * (id in teams[side]) for id in seats}
            nets.update(cap.passed(fee, coins))
            for loser in () if side is None else teams[1 - side]:
                lost.update({(loser, winner): fee / len(teams[0]) for winner in teams[side]})
            most = max((lost[a, b] - lost[b, a] for a, b in lost), default=0)
            assert most <= limit
            reached += most == limit > 0
    assert reached


@pytest.mark.usefixtures("one_day")
async def test_the_cap_counts_net_coins_and_shuts_every_way_into_a_lobby(crowd, stack):
    ana, bo, cy = await crowd.guests(3)
    for loser, winner, net in ((ana, bo, FEE), (bo, ana, 0), (ana, bo, FEE), (ana, bo, 2 * FEE)):
        match_id = await lost_match(loser, winner)
        await passed_in_all(stack, ana, net)
    set_passed(stack, ana, bo, 2 * FEE)
    with refused("PAIR_CAP_REACHED") as caught:
        await ana.Rematch(match_id=match_id, fee=FEE)
    assert "at most 200 coins a day" in caught.value.message

    await ana.AddFriend(player_id=bo.id)
    await bo.AddFriend(player_id=ana.id)
    lobby = await host(bo)
    assert await outcome(bo.Invite(lobby_id=lobby.id, player_id=ana.id)) == "PAIR_CAP_REACHED"
    assert await outcome(ana.JoinLobby(code=lobby.code, fee=FEE)) == "PAIR_CAP_REACHED"
    assert metric(stack, "cardclash_pair_cap_refusals_total", "matchmaker") >= 3
    await cy.JoinLobby(code=lobby.code, fee=FEE)
    await deal(bo, cy)
    await concede(cy, bo)
    await bo.JoinLobby(code=(await host(ana, 0)).code, fee=0)
    await deal(ana, bo)


@pytest.mark.usefixtures("one_day")
async def test_a_pair_cannot_start_a_match_beside_one_that_is_not_yet_counted(crowd):
    ana, bo = await crowd.guests(2)
    await start(ana, bo)
    assert await outcome(host(ana)) == await outcome(host(bo)) == "ALREADY_ACTIVE"
    await concede(ana, bo)
    lobby = await host(ana, 500)
    with refused("PAIR_CAP_REACHED") as caught:
        await bo.JoinLobby(code=lobby.code, fee=500)
    assert "midnight" not in caught.value.message


@pytest.mark.usefixtures("one_day")
async def test_in_a_match_of_four_the_cap_is_between_opponents(crowd, stack):
    ana, bo, cy, di = players = await crowd.guests(4)
    deck = {"deck_id": (await ana.ListDecks()).decks[0].id}
    set_passed(stack, ana, bo, -2 * FEE)
    set_passed(stack, ana, cy, FEE + FEE // 2)
    lobby = (await ana.CreateLobby(format=form(FEE, "2v2"), **deck)).lobby
    for guest in players[1:]:
        await guest.JoinLobby(code=lobby.code, fee=FEE, **deck)
    assert await outcome(ana.SetTeams(lobby_id=lobby.id, teammate_id=di.id)) == "PAIR_CAP_REACHED"
    assert (await ana.SetTeams(lobby_id=lobby.id, teammate_id=bo.id)).lobby.match_id


@pytest.mark.usefixtures("one_day")
async def test_a_lobby_that_waited_is_held_to_the_cap_when_it_would_start(crowd, stack):
    ana, bo = await crowd.guest(watch=False), await crowd.guest()
    lobby = await host(ana)
    stack.admin_sql(
        "UPDATE matchmaker.activities SET seen_at = now() - interval '1 min' WHERE player_id = %s",
        ana.id,
    )
    assert not (await bo.JoinLobby(code=lobby.code, fee=FEE)).lobby.match_id
    set_passed(stack, ana, bo, 2 * FEE)
    await ana.watch()
    await bo.feed.next("lobby", lambda lobby: lobby.reason == ERROR_REASON_PAIR_CAP_REACHED)


@pytest.mark.usefixtures("one_day")
async def test_only_a_finished_matchs_players_report_each_other_and_not_too_often(crowd):
    ana, bo, cy = await crowd.guests(3)

    def report(by, about, match_id, **more):
        return by.ReportPlayer(match_id=match_id, player_id=about.id, **{"cause": CHEATING} | more)

    await start(ana, bo)
    assert await outcome(report(ana, bo, ana.match_id)) == "NO_SUCH_MATCH"
    first = await concede(ana, bo)
    for reason, call in (
        ("NO_SUCH_MATCH", report(cy, bo, first)),
        ("NO_SUCH_MATCH", report(ana, bo, new_id())),
        ("NO_SUCH_PLAYER", report(ana, cy, first)),
        ("INVALID_REQUEST", report(ana, ana, first)),
        ("INVALID_REQUEST", report(ana, bo, first, cause=0)),
        ("INVALID_REQUEST", report(ana, bo, first, cause=99)),
        ("INVALID_REQUEST", report(ana, bo, first, cause="REPORT_CAUSE_OTHER", note=" ")),
        ("INVALID_REQUEST", report(ana, bo, first, note="x" * 301)),
    ):
        assert await outcome(call) == reason

    twins = await asyncio.gather(*(report(ana, bo, first, note="é" * 300) for _ in range(4)))
    assert len({one.report_id for one in twins}) == 1
    assert [one.is_repeat for one in twins].count(False) == 1
    later = [await lost_match(bo, ana), await lost_match(ana, bo)]
    outcomes = await asyncio.gather(*(outcome(report(ana, bo, id)) for id in later))
    assert outcomes.count("LIMIT_REACHED") == 1
    assert (await report(ana, bo, first)).is_repeat

    staff = operator_of(crowd)
    page = await staff.ListReports(player_id=bo.id, page_size=1)
    rest = await staff.ListReports(player_id=bo.id, page_token=page.next_page_token)
    assert [one.note for one in (*page.reports, *rest.reports)] == ["é" * 300, ""]


async def test_staff_close_a_report_once_and_erasure_takes_its_note(crowd, stack):
    ana, bo, sam = await member(crowd), await member(crowd), await member(crowd, "SUPPORT")
    match_id, note = await lost_match(ana, bo), "\x1b[2J<b>Bo Smith</b>"
    async with Client(stack.grpc) as client:
        await client.account.log_in(ana.username, PASSWORD)
        made = await client.history.report(match_id, bo.id, "losing_on_purpose", note)
        with pytest.raises(NotFoundError):
            await client.history.report(match_id, sam.id, "name")
    await bo.ReportPlayer(match_id=match_id, player_id=ana.id, cause=CHEATING, note="Ana Jones")

    async def cardclash(how, *words):
        run = getattr(Commands(data_dir=stack.data_dir), how)
        return await asyncio.to_thread(run, "admin", "reports", *words)

    shown = await cardclash("text", "list", "--about", bo.username)
    assert "Bo Smith" in shown
    assert "\x1b" not in shown
    await operator_of(crowd).SetRole(player_id=bo.id, role="ROLE_SUPPORT")
    closing = {"report_id": made.report_id, "outcome": UPHELD, "reason": "seen"}
    assert await outcome(bo.CloseReport(**closing)) == "FORBIDDEN"
    assert await outcome(sam.CloseReport(**closing | {"report_id": new_id()})) == "NO_SUCH_REPORT"
    assert await outcome(sam.CloseReport(**closing | {"outcome": 0})) == "INVALID_REQUEST"
    assert (await sam.CloseReport(**closing)).report.outcome == REPORT_OUTCOME_UPHELD
    again = await cardclash("json", "close", made.report_id, "--outcome=dismissed", "--reason=no")
    assert (again["repeat"], again["outcome"], again["closed_by"]) == (True, "upheld", sam.id)
    assert not (await sam.ListReports(player_id=bo.id)).reports
    assert metric(stack, "cardclash_player_reports_closed_total", "gateway", outcome="upheld") == 1

    exported = str(await ana.ExportMyData())
    assert "Bo Smith" in exported
    assert "Ana Jones" not in exported
    await operator_of(crowd).ErasePlayer(player_id=ana.id, reason="asked")
    [by_her] = (await sam.ListReports(player_id=bo.id, closed=True)).reports
    [about_her] = (await sam.ListReports(player_id=ana.id)).reports
    assert by_her.note == about_her.note == ""
    assert not stack.admin_sql(
        "SELECT 1 FROM matchmaker.pair_coins WHERE %s IN (low_id, high_id)", ana.id
    )
