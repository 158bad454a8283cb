"""What only a gateway knows of a seat reaches `audit replay`."""

import asyncio

import pytest

from cardclash_audit.replay import replay
from cardclash_engine.card_clash.model import Pick
from cardclash_engine.table.commands import Disconnect, Move
from cardclash_log.export_parts import Note
from cardclash_proto.v1.play_pb2 import AttachRequest
from tests.audit.running import Commands
from tests.log.forgery import exported
from tests.support.matches import NEW_YEAR_MS, Play
from tests.support.players import Crowd, eventually, play_turn, refused
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def stack():
    patient = {"turn_s": 600, "ready_s": 600, "grace_s": 600, "stall_s": 20, "lease_s": 60}
    with Stack({"reveal_pause_s": 0, **patient}) as stack:
        yield stack


async def told(stack, match_id, *options, notes):
    """Once so many notes have been saved."""
    count = "SELECT count(*) FROM gateway.seat_notes WHERE match_id = %s"

    async def are_saved():
        return stack.admin_sql(count, match_id)[0][0] >= notes

    await eventually(are_saved)
    cardclash = Commands(data_dir=stack.data_dir)
    return await asyncio.to_thread(cardclash.text, "audit", "replay", match_id, *options)


async def test_refused_picks_are_told_and_a_player_gets_only_its_own(stack):
    async with Crowd(stack) as crowd:
        ana, bob = await crowd.quick_match(100)
        match_id, seat = ana.match_id, ana.feed.match.seat
        await ana.LockIn(match_id=match_id, clash=1, slot=0)
        for _ in range(3):
            with refused("ALREADY_LOCKED"):
                await ana.LockIn(match_id=match_id, clash=1, slot=1)
        await bob.LockIn(match_id=match_id, clash=1, slot=0)
        await bob.Leave(match_id=match_id)
        await ana.feed.ending()
        for clash in (1, 2, 99):
            with refused("MATCH_OVER"):
                await ana.LockIn(match_id=match_id, clash=clash, slot=0)

        text = await told(stack, match_id, notes=3)
        assert "slot 1, which did not count: they had made another pick already." in text
        assert "slot 0, which did not count: the match had ended." in text
        assert text.count("did not count") == 2
        assert "did not count" not in await told(stack, match_id, "--as-seat", 1 - seat, notes=3)
        logs = [await player.GetMatchLog(match_id=match_id) for player in (ana, bob)]
        assert [len(log.notes) for log in logs] == [3, 0]


async def test_a_suspension_is_not_told_as_the_players_own_disconnect(stack, tmp_path):
    cardclash = Commands(data_dir=stack.data_dir)
    async with Crowd(stack) as crowd:
        ana, bob = await crowd.quick_match(100)
        match_id, seat = ana.match_id, ana.feed.match.seat
        await play_turn(ana, bob)
        await asyncio.to_thread(cardclash.run, "admin", "suspend", ana.id, "--reason", "a test")
        await bob.feed.until(lambda: bob.feed.state.seats[seat].disconnected)
        await bob.Leave(match_id=match_id)

        text = await told(stack, match_id, notes=2)
    assert "could not come back: our staff suspended the account." in text
    assert f"Seat {seat} disconnects" not in text
    await asyncio.to_thread(cardclash.run, "audit", "export", match_id, "-o", tmp_path / "one")
    assert "suspended the account" in cardclash.text("audit", "replay", tmp_path / "one")
    assert "suspended" not in cardclash.text(
        "audit", "replay", tmp_path / "one", "--as-seat", 1 - seat
    )
    verdict = cardclash.json("audit", "verify", tmp_path / "one")
    assert "notes" in [one["code"] for one in verdict["unchecked"]]


def lock_in(clash):
    return AttachRequest(lock_in={"clash": clash, "slot": 2}).SerializeToString().hex()


def explained(play, *notes):
    match, player_id = exported(play.log), play.start.occupants[0].player_id
    match.notes = [Note(player_id, NEW_YEAR_MS + at_ms, *rest) for at_ms, *rest in notes]
    return "\n".join(replay(match).lines())


def test_a_late_pick_in_the_last_clash_is_told_like_any_other():
    play = Play().deal().finish(idle=[0])
    last = len(play.table.past_moves)
    text = explained(play, (play.now_ms + 230, "MATCH_OVER", lock_in(last)))
    assert f"in slot 2 for clash {last}, 0.230 s after its deadline" in text
    assert f"In clash {last}, Seat 0 picked" in text and "reached us 0.230 s too late" in text


def test_a_late_pick_that_the_log_has_is_told_once():
    play = Play().deal().turn(idle=[0]).do(Move(0, 1, Pick(2)), 230)
    note = play.now_ms, "CLASH_CLOSED", lock_in(1)
    assert explained(play.finish(), note).count("Refused") == 1


@pytest.mark.parametrize(
    ("reason", "why"), [("SLOW_READER", "stopped reading"), ("TOKEN_INVALID", "logging out")]
)
def test_a_stream_that_the_server_closed_is_told_with_its_reason(reason, why):
    play = Play().deal().turn().do(Disconnect(0))
    note = play.now_ms - 5, reason, ""
    text = explained(play.finish(idle=[0]), note)
    assert text.count(why) == 2 and "Seat 0 disconnects" not in text
