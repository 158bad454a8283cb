"""What reconciling finds, and the words for a row that is not as it was sealed."""

from typing import NamedTuple

from cardclash_log.review.times import iso
from cardclash_seal.leaves import Content, Ending, Record, Transfer

_MAX_DIFFERENCES = 6


class Problem(NamedTuple):
    code: str
    match_id: str
    account: str
    detail: str


def name_of(content: Content) -> str:
    if isinstance(content, Ending):
        return f"match {content.match_id}"
    if isinstance(content, Transfer):
        return f"transfer {content.transfer_id}"
    return f"a {type(content).__name__.lower()}"


def about(fault: str, record: Record, detail: str) -> Problem:
    """A grant or an adjustment is named with its account, and any other with its match."""
    detail = f"{name_of(record)} {detail}"
    if isinstance(record, Ending):
        return Problem(f"{fault}_match", record.match_id, "", detail)
    accounts = [] if record.match_id else [e.account for e in record.entries if e.account != "mint"]
    return Problem(f"{fault}_transfer", record.match_id or "", next(iter(accounts), ""), detail)


def difference(sealed: Record, now: Record | None) -> str:
    if now is None:
        return "has been changed, and no longer fits in a leaf"
    if isinstance(now, Transfer) and now.kind == "mixed":
        return "has been changed: its entries disagree on their time, kind or match"
    old, new = _facts(sealed), _facts(now)
    changes = [
        f"{name} was sealed as {old.get(name, 'nothing')}, and is now {new.get(name, 'nothing')}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    return "has been changed: " + "; ".join(changes[:_MAX_DIFFERENCES])


def _facts(record: Record) -> dict[str, str]:
    facts = {"its time": iso(record.at_ms)}
    if isinstance(record, Ending):
        return facts | {
            "its list of winners": ", ".join(record.winners) or "empty",
            "its ending": record.ending,
            "its fee": f"{record.fee:,}",
            "its game": record.game,
            "its log's head": record.head.hex(),
        }
    facts |= {"its kind": record.kind, "its match": record.match_id or "none"}
    facts["its tournament's head"] = record.head.hex() if record.head else "none"
    facts["its order"] = record.order_id or "none"
    for account, amount, balance in record.entries:
        name = f"the entry of {account}"
        told = f"{amount:,}" + ("" if balance is None else f" leaving {balance:,}")
        facts[name] = f"{facts[name]} and {told}" if name in facts else told
    return facts
