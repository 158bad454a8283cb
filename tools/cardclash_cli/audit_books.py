"""`cardclash audit reconcile`, `report` and `calls`: the checks over many matches."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, reporting_bad_input, with_remote
from cardclash_cli.admin_output import one_format, print_csv, print_lines, print_rows, print_table
from cardclash_cli.audit_seals import KeysOption, read_keys
from cardclash_cli.backup import losses_in_words
from cardclash_cli.output import FAILED_CHECK, fail, print_json, printable
from cardclash_runtime.numbers import AS_TYPED

if TYPE_CHECKING:
    from cardclash_audit.connection import Admin
    from cardclash_audit.reconcile import Books

_MOVES = {f"{kind}s": kind for kind in ("grant", "adjustment", "fee", "payout", "refund")}
_POOL_MOVES = {"entries": "entry", "prizes": "prize"}
_HOLDERS = {"player": "players", "pot": "pots", "pool": "pools"}
_CSV_COLUMNS = (
    *("section", "from", "to", "account", "match_id"),
    *("opening", *_MOVES, "closing", "state", "code", "detail"),
    *(*_POOL_MOVES, "tournament_id"),
)
_TITLES = {
    "shuffles": "Shuffles: is each card as likely in every place?",
    "house": "The house's results",
    "voids": "Voids, by who was leading",
    "early_leavers": "Early leavers' opening hands (paid matches of Revealed)",
    "one_way_pairs": "Pairs between whom coins flow one way",
    "passed_coins": "Pairs that seem to pass coins on purpose",
}


@with_remote
def reconcile(
    remote: Remote,
    start: options.From = None,
    end: options.To = None,
    during: options.During = None,
    deep: Annotated[
        bool, typer.Option("--deep", help="Also verify every log, and the seals of all time.")
    ] = False,
    keys: KeysOption = None,
    patience: Annotated[
        int,
        AS_TYPED,
        typer.Option(min=0, max=86_400, metavar="SECONDS", help="How long a pot may lag."),
    ] = 60,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
) -> None:
    """Hold the match logs, the ledger and their seals together. Exit 1 if they disagree."""
    from cardclash_audit import progress
    from cardclash_audit import reconcile as reconciling

    one_format(as_json, as_csv)
    period = options.period_of(start, end, during)
    trusted = read_keys(keys)

    async def work(admin: "Admin") -> "Books":
        with progress.shown() as tell:
            return await reconciling.reconcile(
                admin, period, deep=deep, patience_s=patience, progress=tell, keys=trusted
            )

    books = _as_json(remote.run(work), keys_given=trusted is not None)
    if as_json:
        print_json(books)
    elif as_csv:
        _print_books_as_csv(books)
        for warning in books["warnings"]:
            typer.echo(printable(warning), err=True)
    else:
        _print_books(books)
    if not books["ok"]:
        raise typer.Exit(FAILED_CHECK)


def _as_json(books: "Books", keys_given: bool) -> dict[str, Any]:
    from cardclash_audit.listings import refund_row
    from cardclash_log.review.times import iso

    def balances(account: str, sums: Counter[str]) -> dict[str, Any]:
        columns = _MOVES | _POOL_MOVES if "pool" in books.ledger else _MOVES
        moves = {column: sums[kind] for column, kind in columns.items()}
        return {"account": account, "opening": sums["opening"], **moves, "closing": sums.total()}

    return {
        "ok": books.ok,
        "from": iso(books.from_ms),
        "to": iso(books.to_ms),
        "matches": books.matches,
        "ledger": [balances(_HOLDERS.get(name, name), sums) for name, sums in books.ledger.items()],
        "orders": {"purchases": books.purchases, "withdrawals": books.withdrawals},
        "logs": balances("pots", books.logs),
        "open_pots": [pot._asdict() for pot in books.open_pots],
        "tournaments": [row._asdict() for row in books.tournaments],
        "match_refunds": [refund_row(*one) for one in books.match_refunds.items()],
        "stand_ins": books.stand_ins,
        "problems": [problem._asdict() for problem in books.problems],
        "sealed": all(found.checkpoint for found in books.seals),
        "seals": [
            {
                "log": found.log,
                "origin": found.checkpoint and found.checkpoint.origin,
                "size": found.checkpoint and found.checkpoint.size,
                "compared": found.leaves,
                "waiting": found.waiting,
                "late": found.late,
            }
            for found in books.seals
        ],
        "opened_from": None if books.opened_from_ms is None else iso(books.opened_from_ms),
        "restores": [
            {"at": iso(one.at_ms), "backup_at": iso(one.backup_at_ms), "lost": one.lost}
            for one in books.restores
        ],
        "warnings": list(_warnings(books, keys_given)),
    }


def _warnings(books: "Books", keys_given: bool) -> Iterator[str]:
    """What the verdict does not cover."""
    from cardclash_log.review.times import iso

    for one in books.restores:
        yield (
            f"A restore at {iso(one.at_ms)} went back to {iso(one.backup_at_ms)}. "
            f"Lost: {losses_in_words(one.lost)}."
        )
    for found in books.seals:
        name = f"The log of {found.log}"
        if not found.checkpoint and not found.problems:
            yield f"{name} is unsealed, so an edit that is consistent would not show."
        for leaf in found.restores:
            yield f"{name} was restored from a backup whose last leaf is of {iso(leaf.filed_ms)}."
        if found.waiting:
            yield f"{name} has yet to seal some rows: {found.waiting:,}."
        if found.late:
            yield f"{name} sealed some rows long after their dates: {found.late:,}. For instance:"
            yield from (f"  {example}" for example in found.late_examples)
    if not keys_given and any(found.checkpoint for found in books.seals):
        yield "The keys came from the server itself. Give --keys FILE to use your own."


def _print_books(books: dict[str, Any]) -> None:
    from cardclash_audit.verification import about_stand_in

    typer.echo(f"From {books['from']} until {books['to']}, {books['matches']:,} matches ended.\n")
    print_table([*books["ledger"], books["logs"] | {"account": "pots, by the logs"}])
    if any((orders := books["orders"]).values()):
        typer.echo(
            "\nOf the players' adjustments, a portal's purchases are "
            f"{orders['purchases']:+,} and its withdrawals {orders['withdrawals']:+,}."
        )
    typer.echo("\nPots that were open at the start or the end")
    print_table(books["open_pots"])
    if books["tournaments"]:
        typer.echo("\nTournaments, and the coins in their pools")
        print_table(books["tournaments"])
    if books["match_refunds"]:
        typer.echo("\nMatches that staff refunded, which are among the adjustments")
        print_table(books["match_refunds"])
    for match_id in books["stand_ins"]:
        typer.echo("\n" + about_stand_in(match_id))
    if any(found["compared"] for found in books["seals"]):
        typer.echo("\nSealed logs")
        print_table(books["seals"])
    if books["opened_from"]:
        typer.echo(f"The opening balances start from those sealed at {books['opened_from']}.")
    if books["warnings"]:
        print_lines(["", *books["warnings"]])
    if books["problems"]:
        typer.echo("\nProblems")
        print_table(books["problems"])
    found = f"FAILED: problems found: {len(books['problems']):,}."
    agree = "OK: the logs and the ledger agree." + (
        "" if books["sealed"] else " They are unsealed."
    )
    typer.echo("\n" + (agree if books["ok"] else found))


def _print_books_as_csv(books: dict[str, Any]) -> None:
    refunds = [
        {"match_id": one["match_id"], "adjustments": one["coins"], "detail": one["reason"]}
        for one in books["match_refunds"]
    ]
    sections = books | {"logs": [books["logs"]], "match_refunds": refunds}
    rows = [
        {"section": name, "from": books["from"], "to": books["to"], **row}
        for name in ("ledger", "logs", "open_pots", "tournaments", "match_refunds", "problems")
        for row in sections[name]
    ]
    print_csv(rows, _CSV_COLUMNS)


@with_remote
def report(
    remote: Remote,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="An export, in place of the server.")
    ] = None,
    start: options.From = None,
    end: options.To = None,
    during: options.During = None,
    large_coins: Annotated[
        int, AS_TYPED, typer.Option(min=1, help="List a pair that passed this many one way.")
    ] = 30_000,
    as_json: options.AsJson = False,
) -> None:
    """Look for bias and abuse over many matches."""
    from cardclash_audit import progress, records
    from cardclash_audit.files import read_matches
    from cardclash_audit.report import Report
    from cardclash_log.export import CutShortError

    if file is not None and (start, end, during) != (None, None, None):
        fail("give either a file or a period")
    period, found = options.period_of(start, end, during), Report(large_coins)

    async def work(admin: "Admin") -> None:
        with progress.shown() as tell:
            async for record in records.ended_in(admin, period, tell):
                found.add(record.events)

    if file is None:
        remote.run(work)
    else:
        try:
            with reporting_bad_input(), progress.shown() as tell:
                for match in read_matches(file, tell):
                    found.add([line.stored for line in match.events])
        except CutShortError as error:
            fail(f"{file}: {error}")
    sections = found.sections()
    if as_json:
        print_json({"matches": found.matches, "invalid": found.invalid, **sections})
    else:
        typer.echo(f"{found.matches:,} matches")
        for name, rows in sections.items():
            typer.echo(f"\n{_TITLES[name]}")
            print_table(rows)
    if found.invalid:
        fail(f"{found.invalid:,} logs break the rules and are left out; verify them", FAILED_CHECK)


@with_remote
def calls(
    remote: Remote,
    start: options.From = None,
    end: options.To = None,
    during: options.During = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="Leave out reads and sign-ins.")
    ] = False,
    limit: options.Limit = 50,
    as_json: options.AsJson = False,
    as_csv: options.AsCsv = False,
) -> None:
    """List the calls that staff have made, newest first."""
    from cardclash_audit import listings
    from cardclash_proto.v1.admin_pb2 import ListAdminCallsRequest

    one_format(as_json, as_csv)
    request = ListAdminCallsRequest(
        period=options.period_of(start, end, during), changes_only=changes
    )
    found = remote.run(
        lambda admin: listings.first(
            limit, admin, lambda s: s.ListAdminCalls, request, lambda page: page.calls
        )
    )
    print_rows("calls", [listings.call_row(call) for call in found], as_json, as_csv)
