"""What exceeds NATS's 1 MiB is split, or is refused at once. Against a real nats-server."""

import asyncio
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_proto.bus.v1.calls_pb2 import Fates, GetFates, Presence, RollCall
from cardclash_proto.bus.v1.events_pb2 import Notice, Notices
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.outbox import Outbox, Relay
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_stack.settings import Settings
from tests.support.players import eventually
from tests.support.services import bus_of

IDS = [f"{n:036}" for n in range(40_000)]


async def test_a_call_or_an_answer_that_is_too_large_says_so(servers):
    async def answer(request, caller):
        return Fates(live=IDS if request.with_workers else [])

    async with bus_of(servers, "gateway") as gateway, bus_of(servers, "match") as match:
        calls = Calls(match, 10)
        calls.answer(GetFates, answer)
        await calls.start()
        with pytest.raises(ApiError, match=r"the request GetFates has 1,5.* only 1,048,576"):
            await gateway.call("match", GetFates(match_ids=IDS), Fates)
        with pytest.raises(ApiError, match=r"the answer has 1,5.* only 1,048,576"):
            await gateway.call("match", GetFates(with_workers=True), Fates, timeout_s=60)
        await gateway.send(subjects.PRESENCE, bytes(2**20 + 1))
        assert await gateway.call("match", GetFates(), Fates, timeout_s=60) == Fates()


async def test_a_gateways_presence_report_arrives_in_parts(servers):
    async with bus_of(servers, "gateway") as gateway, bus_of(servers, "matchmaker") as matchmaker:
        heard = []
        await matchmaker.subscribe(subjects.PRESENCE, Presence, lambda p: heard.extend(p.present))
        await matchmaker.client.flush(60)
        links = SimpleNamespace(is_seated=None, end=SimpleNamespace(followers=dict.fromkeys(IDS)))
        streams = OpenStreams(gateway, links, Settings())
        streams.answer_roll_call(RollCall(player_ids=IDS))
        reporting = asyncio.create_task(streams.report_presence())

        async def all_heard():
            return sorted(heard) == IDS or (reporting.done() and reporting.result())

        await eventually(all_heard)
        reporting.cancel()


async def test_notices_are_split_and_an_event_that_cannot_be_does_not_stay_for_ever(servers):
    db = Database(servers.database_url("matchmaker"), "matchmaker", 1)
    outbox, notices = Outbox(db, "matchmaker"), [Notice(player_id=one) for one in IDS]
    async with bus_of(servers, "matchmaker") as bus:
        async with outbox.transaction() as tx:
            # Splitting so many can take a crowded machine longer than a transaction may be idle.
            await tx.sql.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            tx.announce(subjects.MATCHMAKER_NOTICES, Notices(notices=notices))
            tx.announce(subjects.PAIRED, Fates(live=IDS))
        *parts, whole = tx.announcements
        assert max(len(part.body) for part in parts) <= bus.client.max_payload
        assert [n for part in parts for n in Notices.FromString(part.body).notices] == notices
        relay = Relay(outbox, bus)
        await relay._publish(whole)
        await relay.sweep()
    assert not servers.admin_sql("SELECT FROM matchmaker.outbox WHERE id = %s", whole.id)
    await db.close()
