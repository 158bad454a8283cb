"""The sealer on a real database, a round at a time."""

import asyncio
import random
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cardclash_match.sealing.store import ENDINGS
from cardclash_proto.v1 import admin_pb2, seal_pb2
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import now_ms
from cardclash_runtime.sealing.handlers import Proofs
from cardclash_runtime.sealing.model import MARK_EVERY_MS, Round, State
from cardclash_runtime.sealing.sealer import BATCH, Sealer
from cardclash_runtime.sealing.wire import CARRIER
from cardclash_seal.checkpoints import Log, open_checkpoint
from cardclash_seal.errors import ProofError
from cardclash_seal.leaves import Ending, Leaf, Mark
from cardclash_seal.notes import Note, Signer
from cardclash_seal.receipts import Receipt
from cardclash_seal.tree import Frontier, verify_range
from cardclash_wallet.sealing.store import TRANSFERS
from tests.seal import forging
from tests.support.admin_sql import admin_sql
from tests.support.bulk import Loader, usual_pool
from tests.support.invariants import broken_seals

OLD, NEW = (Signer.from_secret(Log.LEDGER.key_name, secret) for secret in ("old", "new"))
GRANT = """
    INSERT INTO wallet.entries (transfer_id, amount, kind, account)
    SELECT id, amount, 'grant', account FROM nextval('wallet.transfer_ids') id,
        (VALUES (5, 'house'), (-5, 'mint')) entries (amount, account) RETURNING transfer_id::text"""


@pytest.fixture
async def sql(servers):
    async with admin_sql(servers.admin_database_url) as sql:
        yield sql


@asynccontextmanager
async def database(servers, service):
    db = Database(servers.database_url(service), service, 4)
    try:
        yield db
    finally:
        await db.close()


@pytest.fixture
async def db(servers):
    async with database(servers, "wallet") as db:
        yield db


@pytest.fixture
def proofs(db):
    return Proofs(db, TRANSFERS, [OLD.key])


async def catch_up(db, signers=(OLD,), source=TRANSFERS):
    while await Sealer(db, source, signers).seal():
        pass


async def test_old_rows_are_sealed_in_batches_and_filed_under_their_own_times(
    servers, sql, db, proofs
):
    with Loader(servers.admin_database_url) as loader:
        loader.store_many(2 * BATCH + 10, usual_pool(2), players=10, every_ms=120_000)
    # As after an upgrade: the older rows came before the trigger.
    for schema in ("match", "wallet"):
        await sql.execute(f"DELETE FROM {schema}.seal_queue WHERE id % 7 <> 0")
    async with database(servers, "match") as matches:
        assert await Sealer(matches, ENDINGS, ()).seal()
        assert await sql.value("SELECT count(key) FROM match.seal_leaves") == BATCH
        await catch_up(matches, (), ENDINGS)
    await catch_up(db)
    assert await broken_seals(sql) == []
    for (data,) in await sql.fetch("SELECT leaf FROM match.seal_leaves WHERE key NOTNULL"):
        assert Leaf.parse(data).filed_ms == Leaf.parse(data).content.at_ms

    async def page(**fields):
        found = await proofs.leaves(admin_pb2.ListLeavesRequest(limit=9, **fields), None)
        head = open_checkpoint(found.checkpoint, Log.LEDGER, [OLD.key])
        verify_range(found.start, found.before, found.leaves, found.after, head.size, head.root)
        return list(map(Leaf.parse, found.leaves))

    at_ms = now_ms() - 5 * MARK_EVERY_MS
    first, second, *_ = await page(from_ms=at_ms)
    assert first.filed_ms < at_ms <= second.filed_ms
    mark, *_ = await page(mark_ms=at_ms)
    assert isinstance(mark.content, Mark) and mark.filed_ms == at_ms - at_ms % MARK_EVERY_MS


async def test_a_row_that_commits_out_of_order_is_not_skipped(servers, sql, db, proofs):
    async with admin_sql(servers.database_url("wallet")) as slow:
        await slow.execute("BEGIN")
        [(early,), _], [(late,), _] = await slow.fetch(GRANT), await sql.fetch(GRANT)
        await catch_up(db)
        assert await proofs.receipt(late) and await proofs.receipt(early) is None
        await slow.execute("COMMIT")
    await catch_up(db)
    assert Receipt.parse(await proofs.receipt(early)).verify(Log.LEDGER, [OLD.key])


async def test_replicas_that_are_cut_off_at_random_make_one_tree(sql, db):
    async def replica(rng):
        for _ in range(25):
            await sql.execute(GRANT)
            with suppress(TimeoutError):
                await asyncio.wait_for(catch_up(db), rng.uniform(0, 0.03))

    await asyncio.gather(*(replica(random.Random(seed)) for seed in range(3)))
    # Waits for the server to end the transaction of any that was cut off.
    await sql.execute("SELECT FROM wallet.seal_state FOR UPDATE")
    await catch_up(db)
    assert await broken_seals(sql) == []


async def test_keys_rotate_and_a_log_with_none_keeps_its_order(sql, db):
    async def signed_by():
        note = (await TRANSFERS.store.head(db)).note
        return Note.parse(note).verify([OLD.key, NEW.key]) if note else []

    await sql.execute(GRANT)
    await catch_up(db, ())
    assert (await broken_seals(sql), await signed_by()) == ([], [])
    for signers in ([OLD], [NEW], [OLD]):
        await catch_up(db, signers)
    assert await signed_by() == [OLD.key, NEW.key]
    await sql.execute(GRANT)
    await catch_up(db, [NEW])
    assert await signed_by() == [NEW.key]


async def test_a_restore_begins_an_origin_that_names_the_old_one(sql, db, proofs):
    async def checkpoint(origin=""):
        answer = await proofs.checkpoint(seal_pb2.GetCheckpointRequest(origin=origin), None)
        beginning = Receipt.parse(answer.beginning)
        return beginning.verify(Log.LEDGER, [OLD.key]), Leaf.parse(beginning.leaf).content

    await catch_up(db)
    old, _ = await checkpoint()
    await sql.execute("UPDATE wallet.seal_state SET restored = true")
    with pytest.raises(UnavailableError):
        await checkpoint()
    await catch_up(db)
    await catch_up(db)
    new, beginning = await checkpoint()
    assert (beginning.origin, beginning.continues) == (new.origin, old) and new.origin != old.origin
    assert (await checkpoint(old.origin))[0] == old
    assert await broken_seals(sql) == []


async def test_nothing_is_signed_on_top_of_edited_hashes(sql, db):
    await sql.execute(GRANT)
    await catch_up(db)
    flip = "UPDATE wallet.seal_leaves SET nodes = set_bit(nodes, 8 * length(nodes) - 1, "
    flip += "1 - get_bit(nodes, 8 * length(nodes) - 1))"
    await sql.execute(flip)
    with pytest.raises(ProofError):
        await catch_up(db)
    await sql.execute(flip)


async def test_a_history_rewritten_without_the_key_is_not_signed_by_a_running_service(
    servers, sql, db
):
    running = Sealer(db, TRANSFERS, [OLD])
    await sql.execute(GRANT)
    await running.seal()
    keyless = SimpleNamespace(
        admin_database_url=servers.admin_database_url,
        data_dir=servers.data_dir,
        settings={"wallet_seal_keys": ""},
    )
    with forging.forged(keyless, Log.LEDGER), pytest.raises(ProofError, match="does not extend"):
        await running.seal()
    # A replica that has no key yet only adds to the log.
    await sql.execute(GRANT)
    await catch_up(db, ())
    await running.seal()
    assert Note.parse((await TRANSFERS.store.head(db)).note).verify([OLD.key])


async def test_junk_in_the_queue_holds_nothing_up(sql, db):
    await sql.execute(f"INSERT INTO wallet.seal_queue (key) VALUES ('junk'); {GRANT}")
    await catch_up(db)
    assert await broken_seals(sql) == []


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE wallet.entries SET amount = amount * 1000 WHERE transfer_id = 5",
        "DELETE FROM match.endings WHERE ctid = (SELECT min(ctid) FROM match.endings)",
        "DELETE FROM wallet.seal_leaves WHERE position = 3",
        "UPDATE match.seal_heads SET root = sha256(root) WHERE number = 0",
    ],
)
async def test_the_invariant_sees_an_edit(sql, edit):
    assert await broken_seals(sql) == []
    await sql.execute(f"BEGIN; {edit}")
    assert await broken_seals(sql)
    await sql.execute("ROLLBACK")


def test_filing_times_never_go_back_nor_run_ahead_of_the_database():
    this = Round(Log.MATCHES, None, Frontier(), State(None, False, None, now_ms=100), bytes)
    for at_ms in (50, 40, 10**15):
        this.add(replace(Ending("m", 0, b"", "g", 0, "won", ()), at_ms=at_ms))
    assert [leaf.filed_ms for leaf in this.leaves] == [0, 50, 50, 100]


def test_release_0_1_0_takes_no_call_about_seals_for_a_redrive():
    [redrive] = CARRIER.DESCRIPTOR.fields
    methods = seal_pb2.DESCRIPTOR.services_by_name["SealService"].methods
    names = "ListLeavesRequest", "ListStrayRowsRequest", "GetMatchReceiptRequest"
    staff = [admin_pb2.DESCRIPTOR.message_types_by_name[name] for name in names]
    for request in (*staff, *(method.input_type for method in methods)):
        field = request.fields_by_number.get(redrive.number)
        assert field is None or field.type == field.TYPE_STRING
