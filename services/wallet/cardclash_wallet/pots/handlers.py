"""Opens a pot for each pairing and settles it on the match's ending, each exactly once."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

import structlog
from psycopg.errors import UniqueViolation

from cardclash_engine.table.events import Occupant
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Notice, Notices, Pairing
from cardclash_proto.v1.common_pb2 import Player
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import UnavailableError
from cardclash_wallet import metrics
from cardclash_wallet.ledger import store as ledger
from cardclash_wallet.ledger.model import Books, player_account
from cardclash_wallet.pots import model, store
from cardclash_wallet.pots.model import Answer, Ending, Pot, PotError, Settlement
from cardclash_wallet.settings import WalletSettings

T = TypeVar("T")

log = structlog.get_logger()


class Pots:
    def __init__(self, outbox: Outbox, settings: WalletSettings) -> None:
        self._outbox = outbox
        self._house_loss_per_player = settings.house_loss_per_player

    async def open(self, pairings: list[Pairing]) -> None:
        for some in _apart_from_the_house(pairings, lambda pairing: pairing.players):
            await self._open(some)

    async def settle(self, events: list[MatchEnded]) -> None:
        paid = [event for event in events if event.summary.format.fee]
        for some in _apart_from_the_house(paid, lambda event: event.summary.players):
            await self._settle(some)

    async def _open(self, pairings: list[Pairing]) -> None:
        pots = [_pot(p.match_id, p.format.fee, p.players) for p in pairings]
        new: list[tuple[Answer, Pairing]] = []
        async with self._locked(pots) as (tx, books, answers):
            for pot, pairing in zip(pots, pairings, strict=True):
                if answer := answers.get(pot.match_id):
                    model.check_same_pot(answer, pot)
                else:
                    books, answer = model.open_pot(books, pot, self._house_loss_per_player)
                    answers[pot.match_id] = answer
                    new.append((answer, pairing))
                _announce(tx, answer, pairing)
            if new:
                await store.save_answers(tx.sql, books, new)
        for answer, _ in new:
            if answer.refusals:
                metrics.POTS_REFUSED.inc()
            event = "pot refused" if answer.refusals else "pot opened"
            log.info(event, match_id=answer.pot.match_id, fee=answer.pot.fee)

    async def _settle(self, events: list[MatchEnded]) -> None:
        endings = [_ending(event) for event in events]
        new: dict[str, Settlement] = {}
        notices = Notices()
        async with self._locked([ending.pot for ending in endings]) as (tx, books, answers):
            for ending, event in zip(endings, events, strict=True):
                match_id = ending.pot.match_id
                before = answers.get(match_id)
                books, answers[match_id] = model.settle(books, before, ending)
                if answers[match_id] != before:
                    new[match_id] = ending.settlement
                    notices.notices.extend(_notices(books, ending, event.summary.players))
            if new:
                await store.save_settlements(tx.sql, books, new)
                tx.announce(subjects.POT_SETTLED, notices)
        for match_id, settlement in new.items():
            log.info("pot settled", match_id=match_id, shares=list(settlement.shares))

    @asynccontextmanager
    async def _locked(
        self, pots: Sequence[Pot]
    ) -> AsyncIterator[tuple[Transaction, Books, dict[str, Answer]]]:
        """A transaction, with the pots' payers locked and the answers given so far."""
        try:
            async with self._outbox.transaction() as tx:
                # The locks come first: a replica with the same event holds the same accounts.
                books = await ledger.lock(tx.sql, (name for pot in pots for name in pot.payers))
                yield tx, books, await store.find_answers(tx.sql, (pot.match_id for pot in pots))
        except UniqueViolation as error:
            raise UnavailableError("another replica has just answered for this pot") from error
        except PotError:
            metrics.CONFLICTS.inc()
            raise

    async def measure(self) -> None:
        totals = await store.totals(self._outbox.db)
        metrics.OPEN_POTS.set(totals.open_pots)
        metrics.COINS_IN_POTS.set(totals.coins_in_pots)
        metrics.OLDEST_POT.set(totals.oldest_pot_s)
        metrics.HOUSE_BALANCE.set(totals.house_balance)


def _apart_from_the_house(
    events: list[T], players_of: Callable[[T], Iterable[Player]]
) -> Iterator[list[T]]:
    """Every replica needs the house's row, so the matches between people do not wait for it."""
    for with_house in (False, True):
        if some := [e for e in events if any(p.bot for p in players_of(e)) == with_house]:
            yield some


def _pot(match_id: str, fee: int, players: Iterable[Player]) -> Pot:
    return Pot(match_id, fee, tuple(Occupant(player.id, player.bot).account for player in players))


def _ending(event: MatchEnded) -> Ending:
    summary = event.summary
    return Ending(
        _pot(summary.id, summary.format.fee, summary.players),
        Settlement(event.head, tuple(seat.coins for seat in summary.ending.seats)),
        {payout.account: payout.coins for payout in event.payouts},
    )


def _announce(tx: Transaction, answer: Answer, pairing: Pairing) -> None:
    if answer.refusals:
        tx.announce(subjects.POT_REFUSED, store.refusal_of(answer))
    elif answer.is_open:
        tx.announce(subjects.POT_OPENED, pairing)


def _notices(books: Books, ending: Ending, players: Sequence[Player]) -> Iterator[Notice]:
    for player, coins in zip(players, ending.settlement.shares, strict=True):
        if not player.bot:
            notice = Notice(player_id=player.id)
            told = notice.update.settlement
            told.match_id, told.coins = ending.pot.match_id, coins
            told.balance = books.accounts[player_account(player.id)].balance
            yield notice
