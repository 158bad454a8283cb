"""What staff may read of the ledger, in pages that each take a moment however long it grows."""

import asyncio
from datetime import datetime

from cardclash_proto.bus.v1.admin_pb2 import GetPots, Pots
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1.wallet_pb2 import TransferKind
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError, invalid
from cardclash_runtime.ids import now_ms
from cardclash_runtime.periods import bounds_ms, floor_ms, moment

_ENTRIES_PER_PAGE = 10_000
_ACCOUNTS_PER_PAGE = 2000
_MAX_FLAWS = 2000  # more would not fit in a message
_LAST_TRANSFER = 2**63 - 1
_WRITERS_WAIT_S = 3.0

_POTS = """
    SELECT id, (SELECT true FROM wallet.open_pots WHERE match_id = id),
        (SELECT head FROM wallet.settlements WHERE match_id = id),
        ARRAY(
            SELECT (transfer_id, kind, account, amount, at) FROM wallet.entries
            WHERE match_id = id ORDER BY transfer_id, amount, account
        )
    FROM unnest($1::uuid[]) id"""

# Whoever moves coins holds this lock from before its entries get their time until it commits.
_WRITERS = """
    SELECT ARRAY(
        SELECT virtualtransaction FROM pg_locks
        WHERE relation = 'wallet.accounts'::regclass AND mode = 'RowShareLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    )"""

_PAGE = "SELECT * FROM wallet.entries WHERE transfer_id > $1 AND transfer_id <= $2 AND at < $4"

_SUMS = f"""
    SELECT split_part(account, ':', 1), kind, at >= $3, sum(amount)::bigint FROM ({_PAGE}) page
    GROUP BY 1, 2, 3"""

_MATCHES = f"""
    SELECT id FROM (
        SELECT match_id AS id, max(at) AS last FROM ({_PAGE}) page
        WHERE match_id IS NOT NULL GROUP BY 1
    ) named
    WHERE last >= $3 OR 0 <> (
        SELECT sum(amount) FROM wallet.entries
        WHERE match_id = id AND account = 'pot:' || id AND at < $3
    )"""

_BALANCE_AFTER = """coalesce((
    SELECT balance FROM wallet.entries
    WHERE account = own.account AND balance IS NOT NULL AND transfer_id < {}
    ORDER BY transfer_id DESC LIMIT 1
), 0)"""

_FLAWS = f"""
    WITH own AS ({_PAGE} AND at >= $3)
    SELECT 'unbalanced_transfer', '', min(match_id::text),
        format('the entries of transfer %s sum to %s, not to zero', transfer_id, sum(amount))
    FROM own GROUP BY transfer_id HAVING sum(amount) <> 0
    UNION ALL
    SELECT 'broken_balance', account, match_id::text, format(
        'transfer %s adds %s to %s and leaves %s: an entry was added, changed or removed',
        transfer_id, amount, before, coalesce(balance::text, 'no balance')
    )
    FROM (
        SELECT *, {_BALANCE_AFTER.format("own.transfer_id")} AS before FROM own
        WHERE account <> 'mint' AND account NOT LIKE 'pot:%'
    ) held WHERE balance IS DISTINCT FROM before + amount
    UNION ALL
    SELECT 'unexplained_transfer', account, NULL, format(
        'transfer %s is a %s of %s that no match, grant or adjustment on record explains',
        transfer_id, kind, amount
    )
    FROM own WHERE match_id IS NULL AND account <> 'mint' AND (
        SELECT c.account = own.account AND c.amount = own.amount FROM wallet.credits c
        WHERE c.transfer_id = own.transfer_id AND own.kind IN ('grant', 'adjustment')
    ) IS NOT TRUE
    LIMIT {_MAX_FLAWS}"""

_BALANCES = f"""
    SELECT account, balance, {_BALANCE_AFTER.format(_LAST_TRANSFER)}
    FROM wallet.accounts own WHERE account > $1 ORDER BY account LIMIT {_ACCOUNTS_PER_PAGE}"""


def _kind(name: str) -> "TransferKind.ValueType":
    return TransferKind.Value(f"TRANSFER_KIND_{name.upper()}")


class Audit:
    def __init__(self, db: Database) -> None:
        self._db = db

    def answer_on(self, calls: Calls) -> None:
        calls.answer(GetPots, self.pots)
        calls.answer(api.ScanLedgerRequest, self.scan)
        calls.answer(api.CheckBalancesRequest, self.check_balances)

    async def pots(self, request: GetPots, caller: Caller) -> Pots:
        answer = Pots()
        for match_id, is_open, head, entries in await self._db.fetch(
            _POTS, list(request.match_ids)
        ):
            if is_open or head is not None or entries:
                pot = answer.pots[match_id]
                pot.CopyFrom(api.Pot(open=is_open, head=head))
                for transfer_id, kind, account, amount, at in entries:
                    pot.entries.add(
                        transfer_id=transfer_id,
                        kind=_kind(kind),
                        account=account,
                        amount=amount,
                        at_ms=floor_ms(at),
                    )
        return answer

    async def scan(self, request: api.ScanLedgerRequest, caller: Caller) -> api.ScanLedgerResponse:
        """`other_match_ids` still has the matches that ended in the period."""
        from_ms, to_ms = bounds_ms(request.period)
        after = _read_token(request.page_token)
        if not request.page_token:
            to_ms = min(to_ms, floor_ms(await self._settled_moment()))
            from_ms = min(from_ms, to_ms)
        answer = api.ScanLedgerResponse(period=api.Period(from_ms=from_ms, to_ms=to_ms), done=1)
        answer.server_time_ms = now_ms()
        ends = await self._db.fetch_one(
            "SELECT transfer_id, (SELECT max(transfer_id) FROM wallet.entries) FROM wallet.entries "
            f"WHERE transfer_id > $1 ORDER BY transfer_id OFFSET {_ENTRIES_PER_PAGE} LIMIT 1",
            after,
        )
        if ends:
            answer.next_page_token, answer.done = str(ends[0]), ends[0] / max(1, ends[1])
        page = after, ends[0] if ends else _LAST_TRANSFER, moment(from_ms), moment(to_ms)
        for holder, kind, in_period, amount in await self._db.fetch(_SUMS, *page):
            answer.sums.add(holder=holder, kind=_kind(kind), in_period=in_period, amount=amount)
        answer.other_match_ids.extend(row[0] for row in await self._db.fetch(_MATCHES, *page))
        for code, account, match_id, detail in await self._db.fetch(_FLAWS, *page):
            answer.flaws.add(code=code, account=account, match_id=match_id, detail=detail)
        return answer

    async def _settled_moment(self) -> datetime:
        """The present, once every entry from before it has been committed or rolled back."""
        now: datetime = await self._db.value("SELECT statement_timestamp()")
        writers = set(await self._db.value(_WRITERS))
        give_up_s = asyncio.get_running_loop().time() + _WRITERS_WAIT_S
        while writers:
            if asyncio.get_running_loop().time() > give_up_s:
                raise UnavailableError("a transfer is taking long to commit")
            await asyncio.sleep(0.02)
            writers &= set(await self._db.value(_WRITERS))
        return now

    async def check_balances(
        self, request: api.CheckBalancesRequest, caller: Caller
    ) -> api.CheckBalancesResponse:
        rows = await self._db.fetch(_BALANCES, request.page_token)
        answer = api.CheckBalancesResponse()
        if len(rows) == _ACCOUNTS_PER_PAGE:
            answer.next_page_token = rows[-1][0]
        for account, balance, entered in rows:
            if balance != entered:
                detail = f"the balance is {balance}, but its last entry leaves {entered}"
                answer.flaws.add(code="wrong_balance", account=account, detail=detail)
        return answer


def _read_token(token: str) -> int:
    """The last transfer of the page before."""
    try:
        after = int(token) if token else -_LAST_TRANSFER
    except ValueError:
        after = _LAST_TRANSFER
    if abs(after) >= _LAST_TRANSFER and token:
        raise invalid("page_token is not one that this server gave")
    return after
