"""Holds a pool's ledger entries against its tournament's record."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cardclash_engine.table.events import HOUSE_ACCOUNT, Occupant
from cardclash_engine.tournament.events import Finished
from cardclash_log.payments import Entry, Ledger, Mismatch
from cardclash_log.tournament.verify import Record


def pool_account(tournament_id: str) -> str:
    return f"pool:{tournament_id}"


def has_coins(record: Record) -> bool:
    return bool(record.tournament.terms.fee or record.tournament.terms.house_coins)


def mismatches(record: Record, ledger: Ledger) -> Iterator[Mismatch]:
    """For a pool that should be closed."""
    own = pool_account(record.id)
    found = [*_odd_transfers(own, ledger.entries)]
    moved: dict[tuple[str, str], list[int]] = defaultdict(list)
    for entry in ledger.entries:
        if entry.account != own:
            moved[entry.kind, entry.account].append(entry.amount)
    found += [*_entries(record, moved), *_prizes(record, moved)]
    yield from found
    if left := sum(entry.amount for entry in ledger.entries if entry.account == own):
        yield Mismatch("pool_not_empty", f"the tournament is over, but its pool holds {left:,}")
    is_finished = isinstance(record.tournament.ending, Finished)
    if ledger.head is None:
        if not found and ledger.entries:
            yield Mismatch("missing_settlement", "the pool is not on record as closed")
    # The wallet may call a pool off by itself, and then has no head to keep.
    elif ledger.head != record.head and (ledger.head or is_finished):
        detail = f"the record's head is {record.head.hex()}, but its pool kept {ledger.head.hex()}"
        yield Mismatch("rewritten_record", detail)


def _odd_transfers(own: str, entries: Sequence[Entry]) -> Iterator[Mismatch]:
    transfers = defaultdict(list)
    for entry in entries:
        transfers[entry.transfer_id].append(entry)
    for transfer_id, sides in transfers.items():
        is_whole = sorted(side.account == own for side in sides) == [False, True]
        is_known = {side.kind for side in sides} in ({"entry"}, {"prize"})
        if not is_whole or not is_known or sides[0].amount != -sides[1].amount:
            detail = f"transfer {transfer_id} is not an entry or a prize of this pool"
            yield Mismatch("unexplained_transfer", detail)


def _entries(record: Record, moved: dict[tuple[str, str], list[int]]) -> Iterator[Mismatch]:
    """A fee that came too late for a place is in no record, and must have gone back."""
    tournament, terms = record.tournament, record.tournament.terms
    held = [Occupant(player_id).account for player_id in tournament.entries]
    due = Counter([*held, *(Occupant(gone.player_id).account for gone in tournament.withdrawn)])
    # A house that could not pay its sum is a reason to call the tournament off.
    kept = {*held, HOUSE_ACCOUNT} if isinstance(tournament.ending, Finished) else set()
    due[HOUSE_ACCOUNT] = int(HOUSE_ACCOUNT in kept)
    for account in sorted({*due, *(name for kind, name in moved if kind == "entry")}):
        coins = terms.house_coins if account == HOUSE_ACCOUNT else terms.fee
        amounts = moved.get(("entry", account), [])
        paid, back = amounts.count(-coins), amounts.count(coins)
        too_many = paid - back - (account in kept)
        told = f"{account} has {_tell(amounts)}"
        if len(amounts) != paid + back:
            yield Mismatch("wrong_entry", f"{told}, but each should be of {coins:,}")
        elif coins and paid < due[account]:
            yield Mismatch(
                "missing_entry", f"{told}, but should have paid {due[account] * coins:,}"
            )
        elif coins and too_many > 0:
            yield Mismatch("missing_refund", f"{told}, and is owed {too_many * coins:,}")
        elif coins and too_many < 0:
            code = "double_refund" if back > paid else "unexpected_refund"
            yield Mismatch(code, f"{told}, which hands back {-too_many * coins:,} too much")


def _prizes(record: Record, moved: dict[tuple[str, str], list[int]]) -> Iterator[Mismatch]:
    ending = record.tournament.ending
    standings = ending.standings if isinstance(ending, Finished) else ()
    won = {Occupant(one.player_id).account: [one.prize] for one in standings if one.prize}
    for account in sorted({*won, *(name for kind, name in moved if kind == "prize")}):
        found, right = moved.get(("prize", account), []), won.get(account, [])
        if found != right:
            how = "double" if found == right * 2 else "wrong"
            how = "missing" if not found else "unexpected" if not right else how
            detail = f"{account} won {sum(right):,}, but has {_tell(found, 'prizes')}"
            yield Mismatch(f"{how}_prize", detail)


def _tell(amounts: Sequence[int], what: str = "entries") -> str:
    shown = ", ".join(f"{coins:+,}" for coins in amounts[:12])
    return f"{what} of {shown}" if amounts else f"no {what}"
