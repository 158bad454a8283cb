"""A short `make chaos`, with every kind of fault once."""

import json
import random
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from sqlalchemy import text

from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id
from tests.chaos.faults import one_of_each
from tests.chaos.rig import running_proxy
from tests.ops.tools import ROOT

SEED = 1


@pytest.mark.timeout(900)
def test_every_invariant_holds_through_every_kind_of_fault():
    options = (
        f"--once --seed={SEED} --no-resume --concurrency=16 --gap-s=0.8 --tournament=0".split()
    )
    command = [sys.executable, "-m", "tests.chaos", *options]
    report = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE).stdout)
    assert report["violations"] == []
    assert report["faults"] == len(one_of_each(random.Random(SEED), nats_nodes=3))
    assert report["endings"]["won"] and report["acknowledged_picks"] and report["ledger_reads"]
    assert report["feed_events"] and report["feed_readers_killed"]
    assert 0 < report["rematches"] < report["matches_by_kind"]["card-clash 1v1 friends"]


async def lose_reply(servers, service, commit, write):
    url = servers.database_url(service)
    with running_proxy(port := urlsplit(url).port) as (relay, own_port):
        db = Database(url.replace(f":{port}/", f":{own_port}/"), service, connections=1)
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
