"""Answers the matchmaker's calls about pools. bus/v1/pools.proto states the protocol."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import structlog
from psycopg.errors import UniqueViolation

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_proto.bus.v1.calls_pb2 import Caller, CheckFunds, Nothing
from cardclash_proto.bus.v1.pools_pb2 import (
    ClosePool,
    EnterPool,
    OpenPool,
    PoolAnswer,
    WithdrawEntry,
)
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import ApiError, UnavailableError, invalid
from cardclash_runtime.ids import is_id
from cardclash_wallet import metrics
from cardclash_wallet.accounts.handlers import opened, tell_to_look_again
from cardclash_wallet.accounts.model import Refusal
from cardclash_wallet.ledger import store as ledger
from cardclash_wallet.ledger.model import Books, TransferKind, player_account, player_id_of
from cardclash_wallet.pools import model, store
from cardclash_wallet.pools.model import Close, Entry, Pool, PoolError

log = structlog.get_logger()


class Pools:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def answer_on(self, calls: Calls) -> None:
        calls.answer(OpenPool, self.open, carrier=CheckFunds)
        calls.answer(EnterPool, self.enter, carrier=CheckFunds)
        calls.answer(WithdrawEntry, self.withdraw, carrier=CheckFunds)
        calls.answer(ClosePool, self.close, carrier=CheckFunds)

    async def open(self, request: OpenPool, caller: Caller) -> PoolAnswer:
        asked = Pool(request.pool_id, request.fee, request.house_coins)
        async with self._locked(asked.id) as (tx, earlier):
            if earlier:
                model.check_same_terms(earlier, asked)
                return _answer(earlier.refusal)
            books = await ledger.lock(tx.sql, [HOUSE_ACCOUNT] if asked.house_coins else [])
            books, pool = model.open_pool(books, asked)
            await store.add_pool(tx.sql, pool)
            await store.save_books(tx.sql, books, pool.id)
        _count(books)
        log.info("pool refused" if pool.refusal else "pool opened", pool_id=pool.id, fee=pool.fee)
        return _answer(pool.refusal)

    async def enter(self, request: EnterPool, caller: Caller) -> PoolAnswer:
        asked = _entry(request)
        async with self._locked(asked.pool_id) as (tx, found):
            pool = _made(found)
            if earlier := await store.find_entry(tx.sql, asked.id):
                model.check_same_entry(earlier, asked)
                return _answer(earlier.refusal)
            has_another = await store.holds_entry_of(tx.sql, pool.id, asked.account)
            books = await ledger.lock(tx.sql, [asked.account])
            opened(books.accounts, asked.account)
            books, entry = model.enter(books, pool, asked, has_another=has_another)
            await store.add_entry(tx.sql, entry)
            await _save(tx, books, pool)
        _count(books)
        return _answer(entry.refusal)

    async def withdraw(self, request: WithdrawEntry, caller: Caller) -> Nothing:
        asked = _entry(request)
        async with self._locked(asked.pool_id) as (tx, found):
            pool = _made(found)
            entry = await store.find_entry(tx.sql, asked.id)
            if entry is None:
                await store.add_entry(tx.sql, replace(asked, refusal=model.TOO_LATE))
                return Nothing()
            model.check_same_entry(entry, asked)
            if not entry.is_held:
                return Nothing()
            books = model.hand_back(await ledger.lock(tx.sql, [entry.account]), pool, entry)
            await store.release(tx.sql, entry)
            await _save(tx, books, pool)
        _count(books)
        return Nothing()

    async def close(self, request: ClosePool, caller: Caller) -> Nothing:
        prizes = {player_account(player): coins for player, coins in request.entrants.items()}
        asked = Close(prizes, request.head)
        async with self._locked(request.pool_id) as (tx, pool):
            if pool is None:
                if prizes:
                    raise PoolError("INVALID_REQUEST", "there is no such pool")
                await store.add_pool(tx.sql, Pool(request.pool_id, 0, 0, model.CALLED_OFF))
                return Nothing()
            if not pool.is_open:
                model.check_same_close(pool, asked)
                return Nothing()
            held = await store.held_in(tx.sql, pool.id)
            house = [HOUSE_ACCOUNT] if pool.house_coins and not prizes else []
            books = await ledger.lock(tx.sql, [*house, *(entry.account for entry in held)])
            books = model.close(books, pool, held, asked)
            await store.add_close(tx.sql, pool.id, asked)
            await _save(tx, books, pool, asked.head)
        _count(books)
        log.info("pool paid out" if prizes else "pool refunded", pool_id=pool.id, entries=len(held))
        return Nothing()

    @asynccontextmanager
    async def _locked(self, pool_id: str) -> AsyncIterator[tuple[Transaction, Pool | None]]:
        """A transaction in which nothing else happens to the pool."""
        _require_ids(pool_id)
        try:
            async with self._outbox.transaction() as tx:
                yield tx, await store.lock(tx.sql, pool_id)
        except UniqueViolation as error:
            raise UnavailableError("another pool has just taken that entry's id") from error
        except PoolError as error:
            metrics.CONFLICTS.inc()
            log.error("a call contradicts a pool", pool_id=pool_id, cause=str(error))
            raise ApiError(error.reason, str(error)) from error

    async def measure(self) -> None:
        totals = await store.totals(self._outbox.db)
        metrics.OPEN_POOLS.set(totals.open_pools)
        metrics.COINS_IN_POOLS.set(totals.coins)


def _require_ids(*ids: str) -> None:
    if not all(map(is_id, ids)):
        raise invalid("the ids of a pool, an entry and a player must be UUIDs")


def _entry(request: EnterPool | WithdrawEntry) -> Entry:
    _require_ids(request.entry_id, request.player_id)
    return Entry(request.entry_id, request.pool_id, player_account(request.player_id))


def _made(pool: Pool | None) -> Pool:
    if pool is None:
        raise UnavailableError("the tournament's pool is still being opened")
    return pool


def _answer(refusal: Refusal | None) -> PoolAnswer:
    return PoolAnswer(refusal=ApiError(refusal.reason, refusal.message).proto if refusal else None)


async def _save(tx: Transaction, books: Books, pool: Pool, head: bytes = b"") -> None:
    if books.transfers:
        await store.save_books(tx.sql, books, pool.id, head)
        # Those who won nothing too, since their entries are no longer in a pool.
        tell_to_look_again(tx, (player_id_of(n) for n in books.accounts if n != HOUSE_ACCOUNT))


def _count(books: Books) -> None:
    """Once they are committed."""
    for transfer in books.transfers:
        own, _ = transfer.entries
        way: metrics.PoolWay = "house" if own.account == HOUSE_ACCOUNT else "entry"
        if own.amount > 0:
            way = "prize" if transfer.kind is TransferKind.PRIZE else "returned"
        metrics.POOLED.labels(way).inc(abs(own.amount))
