"""`cardclash admin webhooks`: where the server posts the feed."""

import uuid
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import Remote, with_remote
from cardclash_cli.admin_output import print_fields, print_table
from cardclash_cli.audit_feed import LogName
from cardclash_cli.output import print_json
from cardclash_runtime.numbers import AS_TYPED

if TYPE_CHECKING:
    from cardclash_proto.v1.webhooks_pb2 import Webhook

app = typer.Typer(help="Post finished matches and transfers to a portal.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.command()
@with_remote
def add(
    remote: Remote,
    name: Name,
    url: Annotated[str, typer.Argument(metavar="URL")],
    log: Annotated[list[LogName] | None, typer.Option(help="Only this log.")] = None,
    after: Annotated[
        list[str] | None,
        typer.Option(metavar="CURSOR|now", help="Begin here, and not at the start. One a log."),
    ] = None,
    batch: Annotated[
        int, AS_TYPED, typer.Option(min=1, max=100, help="The most events in one request.")
    ] = 1,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Even with no TLS.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Add a webhook, and print the secret that signs its requests."""
    from cardclash_proto.v1.webhooks_pb2 import AddWebhookRequest

    options.require_text(name=name, url=url)
    for cursor in after or ():
        options.require_text(cursor=cursor)
    request = AddWebhookRequest(
        request_id=str(uuid.uuid4()),
        name=name,
        url=url,
        logs=[one.number for one in log or ()],
        after=after,
        batch=batch,
        allow_http=allow_http,
    )
    added = remote.run(lambda admin: admin.call(lambda s: s.AddWebhook, request))
    print_fields({"name": name, "url": url, "secret": added.secret}, as_json)


@app.command("list")
@with_remote
def list_webhooks(remote: Remote, as_json: options.AsJson = False) -> None:
    """List the webhooks, and how far each has got."""
    from cardclash_proto.v1.webhooks_pb2 import ListWebhooksRequest

    found = remote.run(lambda admin: admin.call(lambda s: s.ListWebhooks, ListWebhooksRequest()))
    _print_webhooks(list(found.webhooks), as_json)


@app.command()
@with_remote
def remove(remote: Remote, name: Name, as_json: options.AsJson = False) -> None:
    """Stop sending, and forget the webhook's secret and cursors."""
    from cardclash_proto.v1.webhooks_pb2 import RemoveWebhookRequest

    options.require_text(name=name)
    request = RemoveWebhookRequest(name=name)
    remote.run(lambda admin: admin.call(lambda s: s.RemoveWebhook, request))
    print_fields({"removed": name}, as_json)


@app.command()
@with_remote
def rotate(
    remote: Remote,
    name: Name,
    overlap_hours: Annotated[
        int, AS_TYPED, typer.Option(min=0, max=720, help="For so long the old secret signs too.")
    ] = 24,
    as_json: options.AsJson = False,
) -> None:
    """Give a webhook a new secret, and print it."""
    from cardclash_proto.v1.webhooks_pb2 import RotateWebhookSecretRequest

    options.require_text(name=name)
    request = RotateWebhookSecretRequest(
        request_id=str(uuid.uuid4()), name=name, overlap_hours=overlap_hours
    )
    rotated = remote.run(lambda admin: admin.call(lambda s: s.RotateWebhookSecret, request))
    print_fields({"name": name, "secret": rotated.secret}, as_json)


@app.command()
@with_remote
def move(
    remote: Remote,
    name: Name,
    log: Annotated[LogName, typer.Option(help="Which log.")],
    after: Annotated[str, typer.Option(metavar="CURSOR|now|start", help="Go on from here.")],
    as_json: options.AsJson = False,
) -> None:
    """Move a webhook's cursor: back to send events again, or on to skip them."""
    from cardclash_proto.v1.webhooks_pb2 import MoveWebhookRequest

    options.require_text(name=name, cursor=after)
    request = MoveWebhookRequest(name=name, log=log.number, after="" if after == "start" else after)
    moved = remote.run(lambda admin: admin.call(lambda s: s.MoveWebhook, request))
    _print_webhooks([moved.webhook], as_json)


def _print_webhooks(webhooks: "list[Webhook]", as_json: bool) -> None:
    from cardclash_log.review.times import iso

    def when(at_ms: int) -> str | None:
        return iso(at_ms) if at_ms else None

    names = {log.number: log.value for log in LogName}
    rows: list[dict[str, Any]] = [
        {
            "name": webhook.name,
            "url": webhook.url,
            "batch": webhook.batch,
            "created": when(webhook.created_at_ms),
            "old_secret_until": when(webhook.old_secret_until_ms),
            "logs": [
                {
                    "log": names[at.log],
                    "behind": at.behind,
                    "waiting_since": when(at.waiting_since_ms),
                    "delivered": when(at.delivered_at_ms),
                    "cursor": at.cursor,
                    "failures": at.failures,
                    "error": at.error,
                }
                for at in webhook.logs
            ],
        }
        for webhook in webhooks
    ]
    if as_json:
        print_json({"webhooks": rows})
    else:
        lines = [{"name": r["name"], "url": r["url"], **at} for r in rows for at in r["logs"]]
        print_table(lines, "No webhooks.")
