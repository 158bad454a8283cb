"""Receives the game's webhooks, and keeps a copy of its ledger and its results.

An event can come twice, so storing it again changes nothing. It is answered only once it is stored.
"""

import sqlite3
from typing import Any

from flask import Blueprint, abort, request
from standardwebhooks import Webhook, WebhookVerificationError

from harbour.database import Database


class Warehouse:
    def __init__(self, secret: str, db: Database) -> None:
        self._webhook = Webhook(secret)
        self._db = db
        self.routes = Blueprint("warehouse", __name__)
        self.routes.post("/webhook")(self.receive)

    def receive(self) -> tuple[str, int]:
        try:
            # Over the bytes as they came. It also refuses a message older than five minutes.
            message = self._webhook.verify(request.get_data(), dict(request.headers))
        except WebhookVerificationError as error:
            abort(401, str(error))
        with self._db.transaction() as sql:
            match message["type"]:
                case "transfer.made":
                    _store_transfer(sql, message["data"])
                case "match.finished":
                    _store_match(sql, message["data"])
                case "log.restored":
                    _forget_undone(sql, message["data"])
        return "", 204


def _store_transfer(sql: sqlite3.Connection, transfer: dict[str, Any]) -> None:
    sql.executemany(
        "INSERT INTO entries VALUES (:transfer_id, :account, :amount, :kind, :match_id, :order_id,"
        " :index) ON CONFLICT DO NOTHING",
        [{"match_id": None, "order_id": None} | transfer | entry for entry in transfer["entries"]],
    )
    # The ledger has the last word, as when a call that timed out is filled after all.
    sql.execute(
        "UPDATE orders SET state = 'done', refusal = NULL WHERE id = ?", (transfer.get("order_id"),)
    )


def _store_match(sql: sqlite3.Connection, match: dict[str, Any]) -> None:
    sql.executemany(
        "INSERT INTO results VALUES (:match_id, :seat, :player_id, :game, :fee, :outcome, :score,"
        " :coins, :index) ON CONFLICT DO NOTHING",
        [{"seat": n, "score": None} | match | seat for n, seat in enumerate(match["seats"])],
    )


def _forget_undone(sql: sqlite3.Connection, restore: dict[str, Any]) -> None:
    """The game has gone back to a backup. The orders that it has lost are sent again."""
    if "/ledger/" not in restore["origin"]:
        sql.execute("DELETE FROM results WHERE position >= :index", restore)
        return
    sql.execute("DELETE FROM entries WHERE position >= :index", restore)
    # Not only those just dropped: an order may have been undone before its event was sent.
    sql.execute(
        "UPDATE orders SET state = 'pending' WHERE state = 'done'"
        " AND id NOT IN (SELECT order_id FROM entries WHERE order_id NOT NULL)"
    )
