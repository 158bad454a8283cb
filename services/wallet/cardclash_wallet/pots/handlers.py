"""Opens and settles pots, each exactly once."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

import structlog
from psycopg.errors import UniqueViolation

from cardclash_engine.table.events import HOUSE_ACCOUNT, Occupant
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Notices, Pairing, PotRefused
from cardclash_proto.v1.common_pb2 import Player
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.connections import Row, columns
from cardclash_runtime.errors import UnavailableError, reason_number
from cardclash_wallet import metrics
from cardclash_wallet.ledger.store import Books
from cardclash_wallet.settings import WalletSettings

_READ = """
    SELECT p.match_id, p.fee, p.payers, p.refusal, s.head, s.shares
    FROM wallet.pots p LEFT JOIN LATERAL (
        SELECT head, shares FROM wallet.settlements WHERE match_id = p.match_id LIMIT 1
    ) s ON true
    WHERE p.match_id = ANY($1::uuid[])"""

_OPEN = """
    WITH pot AS (
        SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::text[], $4::bytea[], $5::bytea[])
            AS pot (match_id, fee, payers, refusal, pairing)
    ), answered AS (
        INSERT INTO wallet.pots (match_id, fee, payers, refusal)
        SELECT match_id, fee, string_to_array(payers, ','), refusal FROM pot
    )
    INSERT INTO wallet.open_pots (match_id, coins, pairing)
    SELECT match_id, fee * cardinality(string_to_array(payers, ',')), pairing
    FROM pot WHERE refusal IS NULL"""

_SETTLE = """
    WITH closed AS (DELETE FROM wallet.open_pots WHERE match_id = ANY($1::uuid[]))
    INSERT INTO wallet.settlements (match_id, head, shares)
    SELECT match_id, head, string_to_array(shares, ',')::bigint[]
    FROM unnest($1::uuid[], $2::bytea[], $3::text[]) AS settled (match_id, head, shares)"""

log = structlog.get_logger()


class PotError(Exception):
    """An event contradicts the books. It is set aside for an operator, and nothing moves."""


def _conflict(match_id: str, what: str) -> PotError:
    metrics.CONFLICTS.inc()
    return PotError(f"match {match_id}: {what}")


def _payers(players: Iterable[Player]) -> list[str]:
    return [Occupant(player.id, player.bot).account for player in players]


class Pots:
    def __init__(self, outbox: Outbox, settings: WalletSettings) -> None:
        self._outbox = outbox
        self._house_loss_per_player = settings.house_loss_per_player

    @asynccontextmanager
    async def _locked(
        self, payers: Sequence[list[str]], match_ids: list[str]
    ) -> AsyncIterator[tuple[Transaction, Books, dict[str, Row]]]:
        try:
            async with self._outbox.transaction() as tx:
                # The locks come first: a replica with the same event holds the same accounts.
                books = await Books.lock(tx.sql, (name for names in payers for name in names))
                yield tx, books, {row[0]: row for row in await tx.sql.fetch(_READ, match_ids)}
        except UniqueViolation as error:
            raise UnavailableError("another replica has just answered for this pot") from error

    async def open(self, pairings: list[Pairing]) -> None:
        """All fees or none. The first answer to a match id is given again to every repeat."""
        payers = [_payers(pairing.players) for pairing in pairings]
        answers: dict[str, tuple[str, int, str, bytes | None, bytes]] = {}
        async with self._locked(payers, [p.match_id for p in pairings]) as (tx, books, known):
            for pairing, names in zip(pairings, payers, strict=True):
                match_id, fee = pairing.match_id, pairing.format.fee
                if match_id in known:
                    _answer_again(tx, known[match_id], pairing, names)
                elif match_id not in answers:
                    refusal = self._take_fees(tx, books, pairing, names)
                    body = pairing.SerializeToString()
                    answers[match_id] = match_id, fee, ",".join(names), refusal, body
                elif answers[match_id][1:3] != (fee, ",".join(names)):
                    raise _conflict(match_id, "it was paired twice, differently")
            if answers:
                await books.save()
                await tx.sql.execute(_OPEN, *columns(answers.values(), 5))
        for match_id, fee, _, refusal, _ in answers.values():
            log.info("pot refused" if refusal else "pot opened", match_id=match_id, fee=fee)

    def _take_fees(
        self, tx: Transaction, books: Books, pairing: Pairing, payers: list[str]
    ) -> bytes | None:
        """Returns the refusal, if there is one."""
        fee = pairing.format.fee
        owed = {name: seats * fee for name, seats in Counter(payers).items()}
        if reasons := self._refusals(books, owed, fee):
            numbers = {name: reason_number(reason) for name, reason in reasons.items()}
            refusal = PotRefused(match_id=pairing.match_id, reasons=numbers)
            tx.announce(subjects.POT_REFUSED, refusal)
            metrics.POTS_REFUSED.inc()
            return refusal.SerializeToString()
        books.transfer("fee", {name: -coins for name, coins in owed.items()}, pairing.match_id)
        for name, coins in owed.items():
            books.accounts[name].in_pots += coins
            books.accounts[name].lost += coins
        tx.announce(subjects.POT_OPENED, pairing)
        return None

    def _refusals(self, books: Books, owed: dict[str, int], fee: int) -> dict[str, str]:
        reasons = {}
        for name, coins in owed.items():
            account = books.accounts.get(name)
            if reason := account.cannot_pay(coins) if account else "INSUFFICIENT_FUNDS":
                reasons[name] = "HOUSE_CANNOT_PAY" if name == HOUSE_ACCOUNT else reason
            against_house = account and name != HOUSE_ACCOUNT and HOUSE_ACCOUNT in owed
            if (
                account
                and against_house
                and account.won_from_house + fee > self._house_loss_per_player
            ):
                reasons[HOUSE_ACCOUNT] = "HOUSE_CANNOT_PAY"
        return reasons

    async def settle(self, endings: list[MatchEnded]) -> None:
        endings = [ending for ending in endings if ending.summary.format.fee]
        if not endings:
            return
        payers = [_payers(ending.summary.players) for ending in endings]
        settled: dict[str, tuple[bytes, list[int]]] = {}
        notices = Notices()
        async with self._locked(payers, [e.summary.id for e in endings]) as (tx, books, known):
            for ending, names in zip(endings, payers, strict=True):
                match_id = ending.summary.id
                pot = known.get(match_id)
                outcome = ending.head, _shares(ending, names, pot)
                assert pot
                earlier = (pot["head"], pot["shares"]) if pot["shares"] else settled.get(match_id)
                if earlier is None:
                    settled[match_id] = outcome
                    _pay(books, ending, names, outcome[1], notices)
                elif earlier != outcome:
                    raise _conflict(match_id, "it has been settled with another ending")
            if settled:
                rows = [(m, head, ",".join(map(str, s))) for m, (head, s) in settled.items()]
                await books.save()
                await tx.sql.execute(_SETTLE, *columns(rows, 3))
                tx.announce(subjects.POT_SETTLED, notices)
        for match_id, (_, shares) in settled.items():
            log.info("pot settled", match_id=match_id, shares=shares)


def _answer_again(tx: Transaction, pot: Row, pairing: Pairing, payers: list[str]) -> None:
    if (pot["fee"], pot["payers"]) != (pairing.format.fee, payers):
        raise _conflict(pairing.match_id, "its pot has another fee or other payers")
    if pot["refusal"]:
        tx.announce(subjects.POT_REFUSED, PotRefused.FromString(pot["refusal"]))
    elif pot["shares"] is None:
        tx.announce(subjects.POT_OPENED, pairing)


def _shares(ending: MatchEnded, payers: list[str], pot: Row | None) -> list[int]:
    """What each seat gets, once the ending is seen to divide exactly this pot among its payers."""
    match_id, fee = ending.summary.id, ending.summary.format.fee
    if pot is None or pot["refusal"]:
        raise _conflict(match_id, "it has no pot")
    if (pot["fee"], pot["payers"]) != (fee, payers):
        raise _conflict(match_id, "its pot has another fee or other payers")
    shares = [seat.coins for seat in ending.summary.ending.seats]
    if len(shares) != len(payers) or min(shares) < 0 or sum(shares) != fee * len(payers):
        raise _conflict(match_id, "its shares do not add up to its pot")
    payouts = {payout.account: payout.coins for payout in ending.payouts}
    if _by_account(payers, shares) != (payouts or _by_account(payers, [fee] * len(payers))):
        raise _conflict(match_id, "its payouts are not its seats' shares")
    return shares


def _by_account(payers: list[str], shares: list[int]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for name, coins in zip(payers, shares, strict=True):
        if coins:
            totals[name] = totals.get(name, 0) + coins
    return totals


def _pay(
    books: Books, ending: MatchEnded, payers: list[str], shares: list[int], notices: Notices
) -> None:
    match_id, fee = ending.summary.id, ending.summary.format.fee
    books.transfer("payout" if ending.payouts else "refund", _by_account(payers, shares), match_id)
    for player, name, coins in zip(ending.summary.players, payers, shares, strict=True):
        account = books.accounts[name]
        account.in_pots -= fee
        account.lost -= coins
        if player.bot:
            continue
        if HOUSE_ACCOUNT in payers:
            account.won_from_house += coins - fee
        told = notices.notices.add(player_id=player.id).update.settlement
        told.match_id, told.coins, told.balance = match_id, coins, account.balance
