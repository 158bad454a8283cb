"""What the two logs hold, to bytes and back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias
from urllib.parse import quote, unquote

from cardclash_seal.checkpoints import Checkpoint
from cardclash_seal.errors import MalformedError

MAX_LEAF_BYTES = 65_536
SALT_BYTES = 16


@dataclass(frozen=True, slots=True)
class Ending:
    match_id: str
    at_ms: int
    head: bytes
    game: str
    fee: int
    ending: str
    winners: tuple[str, ...]


class Entry(NamedTuple):
    account: str
    amount: int
    balance: int | None  # afterwards; the mint, pots and pools have none


@dataclass(frozen=True, slots=True)
class Transfer:
    transfer_id: int
    at_ms: int
    kind: str
    match_id: str | None
    entries: tuple[Entry, ...]  # `in_order`
    order_id: str | None = None  # a portal's, on an adjustment
    head: bytes | None = None  # of a tournament's record, on the transfers that close its pool

    @property
    def tournament_id(self) -> str | None:
        parts = (entry.account.partition(":") for entry in self.entries)
        return next((name for holder, _, name in parts if holder == "pool"), None)


@dataclass(frozen=True, slots=True)
class Beginning:
    """The first leaf under an origin. After a restore it names the tree of all before it."""

    origin: str
    continues: Checkpoint | None


@dataclass(frozen=True, slots=True)
class Mark:
    """Every leaf before it was filed before its time. `totals` add those up, sorted by name."""

    totals: tuple[tuple[str, int], ...]


Record: TypeAlias = Ending | Transfer
Content: TypeAlias = Record | Beginning | Mark


def in_order(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    return tuple(sorted(entries, key=lambda entry: (entry.account, entry.amount)))


def key_of(record: Record) -> str:
    return record.match_id if isinstance(record, Ending) else str(record.transfer_id)


def have_one_content(leaf: bytes, other: bytes) -> bool:
    """Whatever their filing times and salts. Far cheaper than parsing both."""
    return leaf.split(b"\n", 3)[::3] == other.split(b"\n", 3)[::3]


def adds_to_totals(record: Record) -> list[tuple[str, int]]:
    if isinstance(record, Ending):
        return [("matches", 1)]
    return [("transfers", 1), *((e.account.partition(":")[0], e.amount) for e in record.entries)]


@dataclass(frozen=True, slots=True)
class Leaf:
    filed_ms: int  # never less than that of the leaf before
    salt: bytes  # or a leaf could be guessed from its hash, which anyone can ask for
    content: Content

    def __bytes__(self) -> bytes:
        kind, *fields = _lines(self.content)
        lines = (kind, ("filed", self.filed_ms), ("salt", self.salt.hex()), *fields)
        return "".join(" ".join(map(_word, line)) + "\n" for line in lines).encode()

    @classmethod
    def parse(cls, data: bytes) -> Self:
        if len(data) > MAX_LEAF_BYTES:
            raise MalformedError(f"a leaf may have at most {MAX_LEAF_BYTES:,} bytes")
        with suppress(ValueError, IndexError):
            kind, *lines = data.decode("ascii").split("\n")
            fields = defaultdict(list)
            for name, *words in (line.split(" ") for line in lines):
                fields[name].append([unquote(word) for word in words])
            salt = bytes.fromhex(fields["salt"][0][0])
            leaf = cls(int(fields["filed"][0][0]), salt, _content(kind, fields))
            if bytes(leaf) == data:
                return leaf
        raise MalformedError("the leaf is in no format that this version knows")


def _word(value: object) -> str:
    return quote(str(value), safe=":/")


def _lines(content: Content) -> Iterator[tuple[object, ...]]:
    match content:
        case Ending():
            yield ("cardclash/ending/v1",)
            yield from (("match", content.match_id), ("at", content.at_ms))
            yield from (("head", content.head.hex()), ("game", content.game))
            yield from (("fee", content.fee), ("ending", content.ending))
            yield from (("winner", winner) for winner in content.winners)
        case Transfer():
            yield ("cardclash/transfer/v1",)
            yield from (("transfer", content.transfer_id), ("at", content.at_ms))
            yield "kind", content.kind
            if content.match_id:
                yield "match", content.match_id
            if content.order_id is not None:
                yield "order", content.order_id
            if content.head:
                yield "head", content.head.hex()
            for entry in content.entries:
                yield "entry", *(part for part in entry if part is not None)
        case Beginning():
            yield ("cardclash/beginning/v1",)
            yield "origin", content.origin
            if old := content.continues:
                yield "continues", old.origin, old.size, old.root.hex()
        case Mark():
            yield ("cardclash/mark/v1",)
            yield from (("total", *total) for total in content.totals)


def _content(kind: str, fields: defaultdict[str, list[list[str]]]) -> Content:
    def one(name: str) -> str:
        return fields[name][0][0]

    match kind:
        case "cardclash/ending/v1":
            head, winners = bytes.fromhex(one("head")), tuple(w for [w] in fields["winner"])
            result = one("game"), int(one("fee")), one("ending"), winners
            return Ending(one("match"), int(one("at")), head, *result)
        case "cardclash/transfer/v1":
            entries = tuple(
                Entry(account, int(amount), int(balance[0]) if balance else None)
                for account, amount, *balance in fields["entry"]
            )
            match_id = one("match") if fields["match"] else None
            order_id = one("order") if fields["order"] else None
            what = int(one("transfer")), int(one("at")), one("kind")
            record_head = bytes.fromhex(one("head")) if fields["head"] else None
            return Transfer(*what, match_id, entries, order_id, record_head)
        case "cardclash/beginning/v1":
            old = (Checkpoint(o, int(n), bytes.fromhex(r)) for o, n, r in fields["continues"])
            return Beginning(one("origin"), next(old, None))
        case "cardclash/mark/v1":
            return Mark(tuple((name, int(total)) for name, total in fields["total"]))
    raise ValueError(kind)
