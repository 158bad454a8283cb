"""A slice of `make schedules`, and proof that its checks can fail."""

import dataclasses
from collections import Counter
from contextlib import asynccontextmanager

import nats.errors
import pytest
import pytest_asyncio
from sqlalchemy.dialects.postgresql import insert

from cardclash_match.hosting import journal, store
from cardclash_match.records import store as records
from cardclash_match.tables import workers
from cardclash_matchmaker.lobbies import store as lobbies
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_wallet.pots import store as pot_store
from cardclash_wallet.pots.model import Answer
from tests.schedule.ground import prepared
from tests.schedule.network import Network
from tests.schedule.world import FAULT_RATES, SCENES, ScheduleError, run_seed
from tests.support.stack import Servers

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.timeout(900)]

# A search stops at its first catch, which is nearly always among the first few.
SEEDS_TO_SEARCH = range(1, 101)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def ground():
    with Servers() as servers:
        async with prepared(servers) as ground:
            yield ground


async def assert_caught(ground, invariant, resume=False):
    for seed in SEEDS_TO_SEARCH:
        try:
            await run_seed(ground, seed, resume)
        except ScheduleError as error:
            assert f"seed {seed} " in str(error)
            if any(line.startswith(invariant) for line in error.world.violations):
                print(error)
                return
    pytest.fail(f"no seed broke {invariant!r}")


async def assert_seen(ground, outcomes, at_least, resume=False):
    """It goes on until it has seen them all, since any change to a service moves every seed."""
    seen = Counter()
    for seed in SEEDS_TO_SEARCH:
        seen += (await run_seed(ground, seed, resume)).seen
        missing = [name for name in outcomes if not seen[name]]
        if seed >= at_least and not missing:
            return
    pytest.fail(f"no seed had {missing}")


async def test_every_invariant_holds_under_every_fault(ground):
    outcomes = ["stale worker fenced", "pot refused", "ended: won", "ended: server_restarted"]
    outcomes += ["Invite", "CancelLobby", "lobby started", "lobby expired", "rematch started"]
    outcomes += ["order to void", "voided with a stand-in"]
    await assert_seen(ground, [*FAULT_RATES, *outcomes], at_least=8)


async def test_with_resume_every_invariant_holds_and_matches_outlive_their_workers(ground):
    outcomes = ["worker handed over", "match whose worker died in the calm", "resumed and decided"]
    await assert_seen(ground, outcomes, at_least=4, resume=True)


async def test_a_worker_that_does_not_know_where_a_match_left_off_voids_it(ground, monkeypatch):
    async def know_nothing(self, match_ids, resuming):
        return {}

    monkeypatch.setattr(store.Store, "gaps", know_nothing)
    await assert_caught(ground, "resumed", resume=True)


async def test_a_seed_replays_step_for_step(ground):
    first, second, other = [(await run_seed(ground, seed)).trace for seed in (7, 7, 8)]
    assert first == second != other


async def test_without_the_settlement_key_a_pot_is_paid_twice(ground, monkeypatch):
    find_answers, save_settlements = pot_store.find_answers, pot_store.save_settlements

    async def find_none_settled(sql, match_ids):
        answers = await find_answers(sql, match_ids)
        return {match_id: Answer(a.pot, a.refusals) for match_id, a in answers.items()}

    async def save_past_the_constraints(sql, books, settled):
        for account in books.accounts.values():
            in_pots = max(0, account.in_pots)
            books = books.with_account(dataclasses.replace(account, in_pots=in_pots))
        stored = await find_answers(sql, settled)
        await save_settlements(sql, books, {m: s for m, s in settled.items() if stored[m].is_open})

    monkeypatch.setattr(pot_store, "find_answers", find_none_settled)
    monkeypatch.setattr(pot_store, "save_settlements", save_past_the_constraints)
    await assert_caught(ground, "resolved once")


async def test_without_fencing_a_replaced_worker_goes_on(ground, monkeypatch):
    commit = store.Store.commit

    async def commit_with_a_fresh_lease(self, batch, rows, ended, hosted):
        lease = insert(workers).values(id=self._id, batch=batch - 1).on_conflict_do_nothing()
        await self.db.execute(lease)
        await commit(self, batch, rows, ended)

    monkeypatch.setattr(store.Store, "commit", commit_with_a_fresh_lease)
    monkeypatch.setitem(SCENES, "stranding", 4)
    await assert_caught(ground, "fenced")


async def test_a_follower_that_moves_on_before_it_records_loses_endings(ground, monkeypatch):
    record = records.record

    async def move_on_then_record(sql, match_ids, rows):
        await record(sql, match_ids, [])
        await record(sql, [], rows)

    monkeypatch.setattr(records, "record", move_on_then_record)
    monkeypatch.setitem(FAULT_RATES, "reply to a commit lost", 0.2)
    monkeypatch.setitem(SCENES, "rematch", 4)
    await assert_caught(ground, "counted once")


async def test_without_the_outbox_an_event_sent_after_its_commit_is_lost(ground, monkeypatch):
    @asynccontextmanager
    async def commit_then_publish(outbox):
        async with outbox.db.transaction() as sql:
            transaction = Transaction(sql, [])
            yield transaction
        outbox.hand_over(transaction.announcements)

    store, refused = Network.store, set()

    # Left to chance, few seeds fail the publishing of just a settlement.
    async def refuse_each_settlement_once(self, subject, body, timeout=None):
        if subject == subjects.POT_SETTLED and body not in refused:
            refused.add(body)
            raise nats.errors.TimeoutError
        await store(self, subject, body)

    monkeypatch.setattr(Network, "store", refuse_each_settlement_once)
    await run_seed(ground, 1, resume=False)  # which the outbox makes up for
    monkeypatch.setattr(Outbox, "transaction", commit_then_publish)
    monkeypatch.setitem(SCENES, "rematch", 4)
    await assert_caught(ground, "every commit is announced")


async def test_without_the_outbox_an_event_sent_before_its_commit_is_false(ground, monkeypatch):
    @asynccontextmanager
    async def publish_then_commit(outbox):
        async with outbox.db.transaction() as sql:
            transaction = Transaction(sql, [])
            yield transaction
            outbox.hand_over(transaction.announcements)

    monkeypatch.setattr(Outbox, "transaction", publish_then_commit)
    monkeypatch.setitem(FAULT_RATES, "statement or COMMIT lost", 0.2)
    await assert_caught(ground, "one match each")


async def test_a_pick_acknowledged_before_its_commit_is_missed_in_the_log(ground, monkeypatch):
    flush = journal.Journal.flush

    async def answer_then_flush(self):
        await self._send(self._batch.mail)
        await flush(self)

    monkeypatch.setattr(journal.Journal, "flush", answer_then_flush)
    monkeypatch.setitem(FAULT_RATES, "death before a commit", 0.04)
    await assert_caught(ground, "acknowledged pick is logged")


async def do_nothing(*_):
    return {}


async def test_a_lobby_that_closes_without_freeing_its_members_holds_them(ground, monkeypatch):
    monkeypatch.setattr(lobbies, "free", do_nothing)
    await assert_caught(ground, "one activity each")


async def test_without_the_look_for_old_lobbies_one_stays_open(ground, monkeypatch):
    monkeypatch.setattr(lobbies, "overdue_or_gathered", do_nothing)
    await assert_caught(ground, "no lobby left")


async def test_a_worker_that_looks_for_no_orders_keeps_an_unreadable_match(ground, monkeypatch):
    monkeypatch.setattr(store.Store, "void_orders", do_nothing)
    monkeypatch.setitem(SCENES, "damaged log", 4)
    await assert_caught(ground, "no match left")
