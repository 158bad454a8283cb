"""The `cardclash` command. Exit 0 is success, 1 a failed check, 2 a wrong call or unreadable input.

Each command's module imports its heavy dependencies when it runs, so that the others start quickly.
"""

from functools import cache

import typer

from cardclash_cli import (
    admin,
    admin_accounts,
    admin_archive,
    admin_care,
    admin_keys,
    admin_operations,
    admin_reports,
    admin_tournament,
    admin_webhooks,
    audit,
    audit_books,
    audit_feed,
    audit_saved,
    audit_seals,
    backup,
    bench,
    cards,
    decks,
    demo,
    migrate,
    rules,
    serve,
    simulate,
    simulate_clash_cardz,
    simulate_ratings,
    status,
    up,
)


@cache  # it adds to the modules' own apps
def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Run, play, audit and operate a Card Clash server.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.command()(up.up)
    app.command()(status.status)
    app.command()(serve.serve)
    app.command()(migrate.migrate)
    app.command()(backup.backup)
    app.command()(backup.restore)
    app.command()(demo.demo)
    app.command()(bench.bench)
    app.add_typer(rules.app, name="rules")
    app.add_typer(simulate.app, name="simulate")
    simulate.app.command()(simulate_clash_cardz.clash_cardz)
    simulate.app.command()(simulate_clash_cardz.deck_search)
    simulate.app.command()(simulate_ratings.ratings)
    app.add_typer(cards.app, name="cards")
    app.add_typer(decks.app, name="decks")
    app.add_typer(audit.app, name="audit")
    for command in (audit_books.reconcile, audit_books.report, audit_books.calls):
        audit.app.command()(command)
    for command in audit_seals.COMMANDS:
        audit.app.command()(command)
    audit.app.command()(audit_feed.feed)
    audit.app.command()(audit_saved.verify_receipt)
    app.add_typer(admin.app, name="admin")
    admin.app.add_typer(admin_keys.app, name="keys")
    for command in (*admin_accounts.COMMANDS, *admin_care.COMMANDS, *admin_operations.COMMANDS):
        admin.app.command()(command)
    admin.app.command()(admin_archive.archive)
    admin.app.add_typer(admin_reports.app, name="reports")
    admin.app.add_typer(admin_tournament.app, name="tournament")
    admin.app.add_typer(admin_webhooks.app, name="webhooks")
    return app


def main() -> None:
    build_app()()
