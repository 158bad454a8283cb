"""A short `make chaos`, with every kind of fault once."""

import asyncio
import random
import tempfile
from pathlib import Path

import pytest
from sqlalchemy import text

from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id
from tests.chaos.faults import one_of_each
from tests.chaos.rig import running_proxy, running_rig
from tests.chaos.run import Goal, Run

SEED = 1
GAP_S = 1.2
# Long enough for players on a busy machine, and still shorter than each long freeze.
TURN_S = 10


@pytest.mark.timeout(600)
def test_every_invariant_holds_through_every_kind_of_fault():
    faults = one_of_each(random.Random(SEED), nats_nodes=3)
    with (
        tempfile.TemporaryDirectory(prefix="cardclash-chaos-") as folder,
        running_rig(Path(folder), nats_nodes=3, turn_s=TURN_S) as rig,
    ):
        run = Run(rig, Goal(matches=0, faults=len(faults), concurrency=16), print)
        verdict = asyncio.run(run.play((GAP_S, fault) for fault in faults))
    assert verdict.violations == []
    assert run.faults.total() == len(faults)
    assert verdict.endings["won"] and verdict.acknowledged_picks and run.ledger_reads


async def lose_reply(servers, service, commit, write):
    with running_proxy(servers.database_url(service)) as (relay, url):
        db = Database(url, service, connections=1)
        print(commit, file=relay.stdin, flush=True)
        assert relay.stdout.readline() == "armed\n"
        with pytest.raises(UnavailableError):
            await write(db)
        assert relay.stdout.readline() == f"{commit}\n"
        await db.close()


async def test_a_transaction_whose_reply_the_proxy_loses_is_committed(servers):
    async def write(db):
        async with db.transaction() as sql:
            insert = text("INSERT INTO wallet.outbox VALUES (:id, 'subject', '')")
            await sql.execute(insert, id=new_id())

    await lose_reply(servers, "wallet", "wallet", write)
    assert servers.admin_sql("SELECT subject FROM wallet.outbox") == [("subject",)]


async def test_a_lone_statement_whose_reply_the_proxy_loses_is_committed(servers):
    async def write(db):
        await db.execute(text("INSERT INTO match.workers VALUES (:id)"), id=new_id())
        await db.execute(text("UPDATE match.workers SET batch = :batch"), batch=7)

    await lose_reply(servers, "match", "match-picks", write)
    assert servers.admin_sql("SELECT batch FROM match.workers") == [(7,)]
