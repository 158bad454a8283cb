import asyncio

import grpc
import psycopg
import pytest

from cardclash_log import chain, views
from cardclash_proto.v1 import errors_pb2, match_pb2
from cardclash_runtime.ids import new_id
from tests.support.players import form, outcome, play_turn, refused


@pytest.mark.parametrize("mode", ["revealed", "blind"])
async def test_the_winner_of_a_quick_match_takes_the_pot(crowd, stack, fee, mode):
    players = await crowd.quick_match(fee, mode)
    assert [await p.balance() for p in players] == [10_000 - fee] * 2
    assert ("?" in players[0].feed.state.card_clash.hand) == (mode == "blind")

    await asyncio.gather(*(p.play_out() for p in players))

    score = list(players[0].feed.state.card_clash.score)
    loser, winner = sorted(players, key=lambda p: score[p.feed.match.seat])
    assert winner.feed.state.ending.reason == match_pb2.END_REASON_WON
    assert (await winner.feed.settlement()).coins == 2 * fee
    assert (await loser.feed.settlement()).coins == 0
    assert [await winner.balance(), await loser.balance()] == [10_000 + fee, 10_000 - fee]
    assert [await winner.record(), await loser.record()] == [(30, 1, 0, 0), (10, 0, 1, 0)]
    [result] = stack.sql("SELECT * FROM match.results WHERE match_id = %s", winner.match_id)
    assert result[1:5] == ("card-clash", fee, "won", [f"player:{winner.id}"])
    statement = (await winner.GetStatement()).entries
    assert [entry.amount for entry in statement] == [2 * fee, -fee, 10_000]
    assert [m.number for m in winner.feed.messages] == [*range(1, len(winner.feed.messages) + 1)]


async def test_leaving_before_the_first_reveal_returns_the_fees(crowd, fee):
    leaver, other = await crowd.quick_match(fee)
    await other.move()
    await leaver.Leave(match_id=leaver.match_id)

    assert (await other.feed.ending()).reason == match_pb2.END_REASON_LEFT_EARLY
    assert [(await p.feed.settlement()).balance for p in (leaver, other)] == [10_000, 10_000]
    assert [await leaver.record(), await other.record()] == [(0, 0, 1, 0), (0, 0, 0, 0)]


async def test_leaving_after_the_first_reveal_gives_the_pot_away(crowd, fee):
    leaver, other = await crowd.quick_match(fee)
    await play_turn(leaver, other)
    await leaver.Leave(match_id=leaver.match_id)

    assert (await other.feed.ending()).reason == match_pb2.END_REASON_LEFT
    assert (await other.feed.settlement()).balance == 10_000 + fee
    assert await leaver.balance() == 10_000 - fee
    assert [await leaver.record(), await other.record()] == [(0, 0, 1, 0), (30, 1, 0, 0)]
    with refused("MATCH_OVER"):
        await other.move()


async def test_a_snapshot_equals_the_view_rebuilt_from_the_log(crowd, fee):
    first, second = await crowd.quick_match(fee)
    for _ in range(3):
        await play_turn(first, second)
    await first.move(slot=2)
    await first.feed.until(lambda: first.feed.state.seats[0].acted)

    snapshot = (await crowd.device(first.session, gateway=2).watch()).snapshot.match

    assert snapshot == first.feed.match
    await second.Leave(match_id=second.match_id)
    log = await first.GetMatchLog(match_id=snapshot.id)
    rebuilt = match_pb2.Match()
    views.write_match(views.read_log(log.events[:-2]), 0, rebuilt)
    assert rebuilt.state == snapshot.state
    await first.feed.ending()
    assert first.feed.state.proof.log_head == log.head == chain.head_of(log.events)
    assert (await first.GetMatch(match_id=snapshot.id)).match == first.feed.match


async def test_an_old_stream_that_closes_late_does_not_disconnect_the_seat(crowd, fee):
    first, second = await crowd.quick_match(fee)
    old = first.feed
    elsewhere = crowd.device(first.session, gateway=2)
    await elsewhere.watch()
    await first.watch()
    await old.close()
    await first.feed.close()

    await play_turn(elsewhere, second)

    assert elsewhere.feed.match.seat == 0
    assert not any(state.seats[0].disconnected for state in second.feed.all("match_state")[-2:])
    await second.Leave(match_id=second.match_id)
    log = await second.GetMatchLog(match_id=second.match_id)
    assert views.read_log(log.events).table.seats[0].away_since_ms is None


async def test_of_two_devices_locking_at_once_one_counts(crowd, fee):
    phone, other = await crowd.quick_match(fee)
    laptop = crowd.device(phone.session, gateway=2)
    await laptop.watch()

    results = await asyncio.gather(outcome(phone.move(slot=1)), outcome(laptop.move(slot=2)))

    assert sorted(results) == ["ALREADY_LOCKED", "OK"]
    await other.move()
    await laptop.feed.turn(2)
    assert laptop.feed.state.card_clash.clashes[0].slots[0] == 1 + results.index("OK")


async def test_a_highlight_reaches_the_players_device_on_another_gateway(crowd, fee):
    phone, _ = await crowd.quick_match(fee)
    laptop = crowd.device(phone.session, gateway=2)
    await laptop.watch()

    await phone.Highlight(match_id=phone.match_id, clash=1, slot=3)

    await laptop.feed.until(lambda: laptop.feed.state.card_clash.highlight == 3)


async def test_a_retried_pick_never_lands_on_the_next_clash(crowd, fee):
    first, second = await crowd.quick_match(fee)
    for _ in range(3):
        await play_turn(first, second)

    await first.LockIn(match_id=first.match_id, clash=3, slot=0)
    with refused("CLASH_CLOSED"):
        await first.LockIn(match_id=first.match_id, clash=3, slot=1)

    await asyncio.gather(first.move(slot=3), second.move())
    await first.feed.turn(5)
    clashes = first.feed.state.card_clash.clashes
    assert [(clash.number, clash.slots[0]) for clash in clashes] == [(1, 0), (2, 0), (3, 0), (4, 3)]


async def test_on_attach_an_answer_travels_with_the_update_it_caused(crowd, fee):
    first, second = await crowd.quick_match(fee)
    await second.move()
    feed = await first.watch(attach=True)

    answer = await feed.send(lock_in={"match_id": first.match_id, "clash": 1, "slot": 0})

    assert not answer.HasField("error")
    [message] = [m for m in feed.messages if m.answers]
    assert message.updates[-1].match_state.card_clash.clashes[0].number == 1
    no_slot = await feed.send(lock_in={"match_id": first.match_id, "clash": 2})
    assert no_slot.error.reason == errors_pb2.ERROR_REASON_INVALID_REQUEST
    await feed.call.done_writing()
    await play_turn(first, second)
    assert feed.state.turn == 3


async def test_a_bad_command_gets_its_typed_error_and_changes_nothing(crowd, fee):
    player, other = await crowd.quick_match(fee)
    stranger = await crowd.guest()
    match_id = player.match_id
    pick = {"match_id": match_id, "clash": 1, "slot": 0}

    for reason, call in [
        ("NO_SUCH_MATCH", stranger.LockIn(**pick)),
        ("NO_SUCH_MATCH", stranger.Leave(match_id=match_id)),
        ("NO_SUCH_MATCH", stranger.GetMatchLog(match_id=match_id)),
        ("NO_SUCH_MATCH", player.LockIn(**pick | {"match_id": new_id()})),
        ("MATCH_LIVE", player.GetMatchLog(match_id=match_id)),
        ("MATCH_LIVE", player.GetMatch(match_id=match_id)),
        ("INVALID_REQUEST", player.LockIn(match_id=match_id, clash=1)),
        ("INVALID_REQUEST", player.LockIn(**pick | {"match_id": "event.>"})),
        ("INVALID_REQUEST", player.Ready(match_id=match_id, entropy=bytes(33))),
        ("NO_SUCH_CARD", player.LockIn(**pick | {"slot": 4})),
        ("NO_SUCH_CARD", player.Highlight(**pick | {"slot": 2**32 - 1})),
        ("CLASH_CLOSED", player.LockIn(**pick | {"clash": 0})),
        ("CLASH_NOT_OPEN", player.LockIn(**pick | {"clash": 2})),
        ("WRONG_GAME", player.Flip(match_id=match_id, turn=1)),
        ("ALREADY_ACTIVE", player.JoinQueue(format=form(fee))),
    ]:
        assert await outcome(call) == reason

    await player.move(slot=1)
    with refused("ALREADY_LOCKED") as second_lock:
        await player.move(slot=2)
    assert second_lock.value.code == grpc.StatusCode.FAILED_PRECONDITION
    await other.move()
    await player.feed.turn(2)
    assert player.feed.state.card_clash.clashes[0].slots[0] == 1


async def test_the_auditors_role_reads_its_views_and_nothing_else(crowd, stack, fee):
    await crowd.quick_match(fee)

    readable = stack.admin_sql(
        "SELECT relnamespace::regnamespace || '.' || relname AS name FROM pg_class "
        "WHERE relnamespace::regnamespace::text IN ('gateway', 'matchmaker', 'match', 'wallet') "
        "AND relkind IN ('r', 'v') AND has_any_column_privilege('cardclash_auditor', oid, 'SELECT')"
    )

    wallets = ("ledger", "match_refunds", "orders", "self_exclusions")
    wallets += ("pool_ledger", "tournament_pools")
    assert {row.name for row in readable} == {"match.results", *(f"wallet.{v}" for v in wallets)}
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        stack.sql("SELECT events FROM match.log")


async def test_opening_streams_is_limited_so_that_a_client_cannot_swell_a_log(crowd, fee):
    flapper, _ = await crowd.quick_match(fee)
    opened = 0
    with refused("RATE_LIMITED"):
        while opened < 1000:
            await (await flapper.watch()).close()
            opened += 1
    assert opened >= 59
