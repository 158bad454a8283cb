"""Tournaments as players and operators reach them, with two matchmakers."""

import asyncio
import json

import psycopg
import pytest

from cardclash_engine.randomness import fingerprint
from cardclash_engine.tournament import draw
from cardclash_engine.tournament.events import Entry, Finished
from cardclash_log import chain
from cardclash_log.tournament.codec import decode
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.common_pb2 import MATCH_KIND_TOURNAMENT
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_CANCELLED
from cardclash_runtime.ids import new_id, now_ms
from tests.own_account.tables import tables_with
from tests.support.operator import metric, operator_of
from tests.support.players import Crowd, eventually, form, outcome, refused
from tests.support.stack import Stack
from tests.tournaments.cups import (
    FEE,
    HOUR_MS,
    bracket,
    concede_to_the_end,
    enter,
    has_coins,
    host,
    live_match,
    reported,
    schedule,
    settled,
    terms,
    told,
)

GRANT = 1000
SETTINGS = {
    **dict.fromkeys(("ready_s", "turn_s", "grace_s", "house_wait_s", "lease_s"), 120),
    "ticket_grace_s": 120,
    "stall_s": 20,
    "reveal_pause_s": 0,
    "sweep_s": 1,
    "tournament_countdown_s": 0,
    "pair_coins_per_day": 2 * FEE,
    "welcome_grant": GRANT,
    "welcome_grants_per_address": 1000,
    "calls_per_second": 1000,
}


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS, replicas={"matchmaker": 2}) as stack:
        yield stack
        stack.assert_books_balance()
        for replica in (1, 2):
            assert "Traceback" not in stack.log("matchmaker", replica)


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


async def call_off(crowd, cup):
    return await operator_of(crowd).CallOffTournament(tournament_id=cup.id, reason="a test")


async def starting_soon(crowd, players, **asked):
    """If they cannot all enter in time, it tries again with a later start."""
    for wait_ms in (1500, 6000, 24_000):
        order = {"terms": terms(**asked), "starts_at_ms": now_ms() + wait_ms}
        try:
            cup = (await operator_of(crowd).ScheduleTournament(**order)).tournament
            await enter(cup, *players)
        except Exception as error:
            if getattr(error, "reason", "") not in ("TOURNAMENT_CLOSED", "INVALID_REQUEST"):
                raise
            for seen in (await players[0].ListTournaments()).tournaments:
                if seen.HasField("entry"):
                    await call_off(crowd, seen)
            for player in players:
                await has_coins(player, GRANT)
        else:
            return cup
    raise AssertionError("nobody could enter in time")


async def test_a_tournament_is_played_to_its_prizes(stack, crowd):
    players = [await crowd.guest(f"Player {n}") for n in range(5)]
    cup = await schedule(crowd, size=5, house_coins=500, split=[50, 30, 20])
    for n, player in enumerate(players):
        await enter(cup, player, player, entropy=bytes([n]))
        assert await player.balance() == GRANT - FEE
    with refused("TOURNAMENT_LIVE"):
        await players[0].GetTournamentLog(tournament_id=cup.id)
    seen = await bracket(await crowd.guest(watch=False), cup)
    assert [e.player.name for e in seen.entrants] == [f"Player {n}" for n in range(5)]
    assert fingerprint(seen.tournament.draw_seed) == cup.fingerprint
    slots = draw.first_round(
        seen.tournament.draw_seed, [Entry(e.player.id, "", e.entropy) for e in seen.entrants]
    )
    assert [id for tie in seen.ties[:4] for id in tie.player_ids] == list(slots)
    for player in players:
        with refused("ALREADY_ACTIVE"):
            await player.StartPractice(format=form())
    with refused("TOURNAMENT_CLOSED"):
        await players[0].WithdrawFromTournament(tournament_id=cup.id)

    winner, loser = await live_match(players, cup)
    match = loser.feed.match
    assert (match.kind, match.tournament_id, match.format.fee) == (MATCH_KIND_TOURNAMENT, cup.id, 0)
    [entered] = (await crowd.device(winner.session).watch()).snapshot.tournaments
    assert (entered.id, entered.entry.match_id) == (cup.id, match.id)
    await loser.Leave(match_id=match.id)
    await told(loser, cup, api.ENTRY_STATE_OUT)
    await loser.CreateLobby(format=form(0))

    end = await concede_to_the_end(players, cup)
    prizes = {e.player.id: e.prize for e in end.entrants}
    assert sorted((e.place, e.prize) for e in end.entrants) == [
        *((1, 500), (2, 300), (3, 100), (3, 100), (5, 0))
    ]
    for player in players:
        assert await player.balance() == GRANT - FEE + prizes[player.id]
        await player.feed.next("tournament", lambda t: t.settled)
    assert end.tournament.winner.name
    log = (await loser.GetTournamentLog(tournament_id=cup.id)).log
    assert chain.head_of(log.events) == log.head
    assert isinstance(decode(log.events[-1])[1], Finished)
    assert (await operator_of(crowd).GetTournamentRecord(tournament_id=cup.id)).log == log
    assert (await loser.ListTournaments(ended=True)).tournaments[0].entry.place
    same = await loser.GetTournament(tournament_id=cup.id, known_revision=end.tournament.revision)
    assert not same.ties


def test_the_service_cannot_change_a_record(stack):
    with psycopg.connect(stack.database_url("matchmaker"), autocommit=True) as connection:
        for change in ("UPDATE {} SET event = ''", "DELETE FROM {}", "TRUNCATE {}"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(change.format("matchmaker.tournament_events"))


async def test_more_players_than_places_at_once_pay_only_for_the_places(crowd):
    players, cup = await crowd.guests(7), await schedule(crowd)
    outcomes = await asyncio.gather(*(outcome(enter(cup, player)) for player in players))
    assert sorted(outcomes) == ["OK"] * 4 + ["TOURNAMENT_CLOSED"] * 3
    for player, result in zip(players, outcomes, strict=True):
        await has_coins(player, GRANT - FEE * (result == "OK"))

    first, second = await live_match(players, cup)
    assert (await call_off(crowd, cup)).tournament.call_off_reason == api.CALL_OFF_REASON_OPERATOR
    await call_off(crowd, cup)
    for player in players:
        await has_coins(player, GRANT)
    await second.Leave(match_id=second.match_id)
    await first.feed.ending()
    await first.StartPractice(format=form())


async def test_a_table_shows_the_name_that_a_player_has_taken_since_entering(crowd):
    ana, *others = await crowd.guests(4)
    cup = await schedule(crowd, fee=0)
    await enter(cup, ana)
    await ana.Rename(name="Ana Anew")
    ana.session = (await ana.Refresh(refresh_token=ana.session.refresh_token)).session
    await ana.watch()
    await enter(cup, *others)
    await ana.new_match()
    assert ana.feed.match.players[ana.feed.match.seat].name == "Ana Anew"
    await call_off(crowd, cup)


async def test_a_withdrawal_is_refunded_and_too_few_are_called_off(crowd):
    ana, bo = await crowd.guests(2)
    cup = await schedule(crowd)
    await enter(cup, ana)
    for _ in range(2):
        assert not (await ana.WithdrawFromTournament(tournament_id=cup.id)).tournament.entrants
    await has_coins(ana, GRANT)
    await ana.feed.next("tournament", lambda t: not t.HasField("entry"))

    cup = await starting_soon(crowd, [ana, bo], house_coins=50)
    assert (await settled(ana, cup)).tournament.call_off_reason == api.CALL_OFF_REASON_TOO_FEW
    await told(bo, cup, api.ENTRY_STATE_REFUNDED)
    assert [await ana.balance(), await bo.balance()] == [GRANT, GRANT]


async def test_at_its_time_it_starts_with_those_who_are_not_in_another(crowd):
    busy, *others = await crowd.guests(8)
    first = await schedule(crowd, fee=0)
    await enter(first, busy, *others[:3])
    second = await starting_soon(crowd, [*others[3:], busy], size=8)
    seen = await bracket(busy, second, lambda seen: seen.ties)
    assert {e.player.id for e in seen.entrants} == {player.id for player in others[3:]}
    await has_coins(busy, GRANT)
    for cup in (first, second):
        await call_off(crowd, cup)


async def test_a_refused_entry_for_the_last_place_costs_nobody_else_theirs(crowd):
    players = await crowd.guests(6)
    running, waiting = await schedule(crowd, fee=0), await schedule(crowd, fee=0)
    await enter(waiting, *players[3:])
    await enter(running, *players[:4])
    with refused("ALREADY_ACTIVE"):
        await enter(waiting, players[0])
    assert len((await bracket(players[0], waiting)).entrants) == 3
    await call_off(crowd, running)


async def test_the_start_takes_a_ticket_and_waits_a_bounded_time_for_a_match(stack, crowd):
    queued, late, absent, last = players = await crowd.guests(4)
    cup = await schedule(crowd, fee=0, mode="1v1")
    deck_id = (await last.ListDecks()).decks[0].id
    with refused("NO_SUCH_DECK"):
        await enter(cup, last)
    await enter(cup, queued, late, absent, deck_id=deck_id)
    await queued.JoinQueue(format=form(FEE, "blind"))
    for player in (late, absent):
        await player.StartPractice(format=form())
        await player.new_match()
    await enter(cup, last, deck_id=deck_id)
    await queued.feed.next("ticket", lambda ticket: ticket.state == TICKET_STATE_CANCELLED)

    async def has_been_waited_for():
        query = "SELECT waited_ms FROM matchmaker.tournament_entries WHERE player_id = %s"
        return stack.admin_sql(query, absent.id)[0].waited_ms

    await eventually(has_been_waited_for)
    await late.Leave(match_id=late.match_id)
    wait = "UPDATE matchmaker.tournament_entries SET waited_ms = 600000 WHERE player_id = %s"
    stack.admin_sql(wait, absent.id)
    await told(absent, cup, api.ENTRY_STATE_OUT)
    end = await concede_to_the_end(players, cup)
    [missed] = [tie for tie in end.ties if absent.id in tie.player_ids]
    assert (missed.decision, missed.match_ids) == (api.TIE_DECISION_FORFEIT, [])
    assert any(tie.match_ids for tie in end.ties if late.id in tie.player_ids)


async def test_our_faults_knock_nobody_out_and_the_prizes_wait_for_the_wallet(stack, crowd):
    players, operator = await crowd.guests(4), operator_of(crowd)
    cup = await schedule(crowd)
    await enter(cup, *players)
    first, second = await live_match(players, cup)
    await operator.VoidMatch(match_id=(voided := first.match_id), reason="a test")
    await reported(first, cup, voided)
    for player in (first, second):
        await player.feed.until(lambda p=player: p.match_id != voided)
    # As release 0.1.0 would close it, with the ending's event lost to the new code.
    close = "DELETE FROM matchmaker.{} WHERE match_id = %s"
    stack.admin_sql(close.format("activities"), second.match_id)
    stack.admin_sql(close.format("pairings"), second.match_id)

    async def is_listed():
        return any(cup.id in s.detail for s in (await operator.ListStuck()).stuck)

    async def is_measured():
        return metric(stack, "cardclash_tournament_overdue_seconds", "matchmaker") > 0

    with psycopg.connect(stack.admin_database_url) as wallets_trouble:
        wallets_trouble.execute("SELECT FROM wallet.pools WHERE pool_id = %s FOR UPDATE", [cup.id])
        for _ in range(3):
            _, loser = await live_match(players, cup)
            await loser.Leave(match_id=(match_id := loser.match_id))
            seen = await reported(loser, cup, match_id)
        assert seen.tournament.state == api.TOURNAMENT_STATE_FINISHED
        await eventually(is_listed)
        await eventually(is_measured)
        assert not (await bracket(first, cup)).tournament.settled
    await settled(first, cup)
    assert sorted([await p.balance() - GRANT + FEE for p in players]) == [0, 0, 120, 280]
    assert not await is_listed()


async def test_a_pause_holds_the_next_match_and_a_long_one_calls_it_off(stack, crowd):
    players, operator = await crowd.guests(4), operator_of(crowd)
    cup, other = await schedule(crowd, fee=77), await schedule(crowd, fee=77)
    await enter(cup, *players)
    await bracket(players[0], cup, lambda seen: all(t.live_match_id for t in seen.ties[:2]))
    await operator.SetPaused(scope={"fee": 77}, paused=True)

    async def both_know():
        return all(metric(stack, "cardclash_pauses", "matchmaker", n) for n in (1, 2))

    await eventually(both_know)
    with refused("MATCHMAKING_PAUSED"):
        await enter(other, players[0])
    for _ in range(2):
        winner, loser = await live_match(players, cup)
        await loser.Leave(match_id=(match_id := loser.match_id))
        await reported(loser, cup, match_id)
    await told(winner, cup, api.ENTRY_STATE_CALLED)
    with refused("ALREADY_ACTIVE"):
        await winner.StartPractice(format=form())
    stack.admin_sql("UPDATE matchmaker.tournaments SET tended_at_ms = 0 WHERE id = %s", cup.id)
    end = await settled(winner, cup)
    assert end.tournament.call_off_reason == api.CALL_OFF_REASON_SERVER
    assert not (await winner.GetTournament(tournament_id=cup.id)).ties[-1].match_ids
    assert {await player.balance() for player in players} == {GRANT}
    await operator.SetPaused(scope={"fee": 77}, paused=False)


async def test_a_repeat_makes_one_after_downtime_until_it_is_stopped(stack, crowd):
    operator = operator_of(crowd)
    order = {"request_id": "r", "terms": terms(), "starts_at_ms": now_ms() + HOUR_MS}
    first, again = await asyncio.gather(
        *(operator.ScheduleTournament(**order, every_s=86_400) for _ in range(2))
    )
    assert first.tournament.id == again.tournament.id
    with refused("REQUEST_ID_REUSED"):
        await operator.ScheduleTournament(**order)
    [repeat] = (await operator.ListTournamentRepeats()).repeats
    stack.admin_sql(
        "UPDATE matchmaker.tournament_repeats SET last_start_ms = last_start_ms - 9 * every_ms"
    )

    async def made():
        listed = (await operator.FindTournaments(page_size=100)).tournaments
        found = [t.starts_at_ms for t in listed if t.repeat_id == repeat.id]
        return len(found) > 1 and found

    assert await eventually(made) == [order["starts_at_ms"]] * 2
    for _ in range(2):
        await operator.StopTournamentRepeat(repeat_id=repeat.id)
    assert not (await operator.ListTournamentRepeats()).repeats
    assert len(await made()) == 2


async def test_bad_terms_are_refused_with_their_cause(crowd):
    ana = await crowd.guest(watch=False)
    for reason, asked in (
        ("INVALID_NAME", {"name": " "}),
        ("INVALID_FORMAT", {"mode": "2v2"}),
        ("INVALID_FEE", {"fee": 77}),
        ("INVALID_FEE", {"fee": None}),
        ("INVALID_REQUEST", {"size": 3}),
        ("INVALID_REQUEST", {"size": 257}),
        ("INVALID_REQUEST", {"split": [60, 30]}),
        ("INVALID_REQUEST", {"house_coins": 1}),
        ("PAIR_CAP_REACHED", {"fee": 500}),
    ):
        with refused(reason):
            await host(ana, **asked)
    with refused("INVALID_REQUEST"):
        await ana.HostTournament(terms=terms(), starts_at_ms=1)
    with refused("INVALID_REQUEST"):
        await schedule(crowd, every_s=59)
    with refused("NO_SUCH_TOURNAMENT"):
        await ana.EnterTournament(tournament_id=new_id())
    unpaid = await schedule(crowd, house_coins=10**9)
    assert (await settled(ana, unpaid)).tournament.call_off_reason == api.CALL_OFF_REASON_SERVER


async def test_a_hosted_one_is_unlisted_bounded_and_its_hosts_to_call_off(crowd):
    ana, bo = await crowd.guests(2)
    cups = [await host(ana) for _ in range(3)]
    with refused("LIMIT_REACHED"):
        await host(ana)
    await enter(cups[0], bo)

    async def listed_for(player):
        pages, token = [], ""
        while token or not pages:
            pages.append(await player.ListTournaments(page_size=2, page_token=token))
            token = pages[-1].next_page_token
        return [t.id for page in pages for t in page.tournaments if t.host.id]

    assert await listed_for(ana) == [cup.id for cup in cups]
    assert await listed_for(bo) == [cups[0].id]
    with refused("NOT_HOST"):
        await bo.CancelTournament(tournament_id=cups[0].id)
    await ana.CancelTournament(tournament_id=cups[0].id)
    await has_coins(bo, GRANT)
    await host(ana)


async def test_a_block_keeps_two_out_of_one_hosted_tournament(crowd):
    ana, bo, cy = await crowd.guests(3)
    cup = await host(ana)
    await enter(cup, bo, cy)
    await bo.Block(player_id=cy.id)
    await has_coins(bo, GRANT)
    with refused("BLOCKED"):
        await enter(cup, bo)
    await ana.Block(player_id=cy.id)
    await has_coins(cy, GRANT)
    with refused("BLOCKED"):
        await enter(cup, cy)


async def test_hosting_does_not_get_round_the_cap_between_two(stack, crowd):
    ana, bo, *_ = players = await crowd.guests(4)
    cups = [await host(ana) for _ in range(3)]
    for cup in cups[:2]:
        await enter(cup, ana, bo)
    await enter(cups[2], ana)
    with refused("PAIR_CAP_REACHED"):
        await enter(cups[2], bo)
    lobby = (await ana.CreateLobby(format=form(FEE))).lobby
    with refused("PAIR_CAP_REACHED"):
        await bo.JoinLobby(code=lobby.code, fee=FEE)

    await enter(cups[0], *players[2:])
    await concede_to_the_end(players, cups[0])
    passed = "SELECT sum(abs(net)) FROM matchmaker.pair_coins WHERE low_id = ANY(%s::uuid[])"
    assert stack.admin_sql(passed, [player.id for player in players]) == [(2 * FEE,)]


async def test_who_may_not_play_is_refused_or_withdrawn(stack, crowd):
    limited, cooling, excluded, leaving, suspended = await crowd.guests(5)
    cup = await schedule(crowd, size=8)
    await limited.SetLossLimit(coins=FEE - 1)
    with refused("LOSS_LIMIT_REACHED"):
        await enter(cup, limited)
    cool = "INSERT INTO matchmaker.early_exits VALUES (%s, now(), now() + interval '1 hour')"
    stack.admin_sql(cool, cooling.id)
    with refused("COOLDOWN"):
        await enter(cup, cooling)
    await enter(cup, excluded, leaving, suspended)
    hosted = await host(suspended)
    await excluded.ExcludeSelf(days=1)
    await leaving.LogOut()
    await operator_of(crowd).SetSuspended(player_id=suspended.id, suspended=True, reason="a test")
    await bracket(limited, cup, lambda seen: not seen.entrants)
    assert (await settled(limited, hosted)).tournament.call_off_reason == api.CALL_OFF_REASON_HOST
    await has_coins(excluded, GRANT)
    with refused("SELF_EXCLUDED"):
        await enter(cup, excluded)


async def test_self_exclusion_ends_an_entry_that_is_free_only_if_it_can_win_coins(crowd):
    ana = await crowd.guest()
    for_coins, for_fun = await schedule(crowd, fee=0, house_coins=50), await schedule(crowd, fee=0)
    for cup in (for_coins, for_fun):
        await enter(cup, ana)
    await ana.ExcludeSelf(days=1)
    await bracket(ana, for_coins, lambda seen: not seen.entrants)
    assert (await bracket(ana, for_fun)).entrants
    with refused("SELF_EXCLUDED"):
        await enter(for_coins, ana)


async def test_an_erased_player_forfeits_and_its_words_go(stack, crowd):
    erased, *others = [await crowd.guest("Zebedee"), *await crowd.guests(3)]
    cup = await host(erased, name="Quagga Cup")
    await enter(cup, erased, *others[:2])
    await others[0].StartPractice(format=form())
    await erased.StartPractice(format=form())
    for player in (erased, others[0]):
        await player.new_match()
    lines = (await erased.ExportMyData()).lines
    token = (await erased.ExportMyData()).next_page_token
    while token:
        page = await erased.ExportMyData(page_token=token)
        lines, token = lines + page.lines, page.next_page_token
    assert "Quagga Cup" in lines
    assert any("tournament_entry" in json.loads(line).values() for line in lines.splitlines())

    await enter(cup, others[2])
    operator = operator_of(crowd)
    await operator.SetSuspended(player_id=erased.id, suspended=True, reason="a test")
    await bracket(others[0], cup, lambda seen: seen.entrants[0].place)
    for match_id in (erased.match_id, others[0].match_id):
        await operator.VoidMatch(match_id=match_id, reason="a test")

    async def is_erased():
        return await outcome(operator.ErasePlayer(player_id=erased.id, reason="a test")) == "OK"

    await eventually(is_erased)
    end = await concede_to_the_end(others, cup)
    assert sum(entrant.prize for entrant in end.entrants) == 4 * FEE

    async def is_forgotten():
        return not tables_with(stack, "Zebedee", "Quagga")

    await eventually(is_forgotten)
    assert {t for t in tables_with(stack, erased.id) if t.startswith("matchmaker.tourn")} == {
        *("matchmaker.tournaments", "matchmaker.tournament_events")
    }
