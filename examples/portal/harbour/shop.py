"""Coins in and out. An order is stored first, and then sent until the game has answered it."""

import logging
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from flask import Blueprint, abort, request

from harbour import game
from harbour.database import Database
from harbour.settings import Settings
from harbour.users import require_user


class Item(NamedTuple):
    label: str
    coins: int


# The page names an item, and never a sum.
ITEMS = {
    "small": Item("Buy 500 coins", 500),
    "large": Item("Buy 5,000 coins", 5000),
    "voucher": Item("Swap 300 coins for a voucher", -300),
}
# Only these end an order. After a time-out, for one, the coins may or may not have moved.
REFUSALS = {
    "INSUFFICIENT_FUNDS": "Not enough coins",
    "ACCOUNT_ERASED": "Your game account has been erased",
    "NO_SUCH_PLAYER": "Your game account is gone",
}
LONGEST_WAIT_S = 300

log = logging.getLogger(__name__)


class Shop:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._settings = settings
        self._db = db
        self._has_news = threading.Event()
        self._is_closing = False
        self.routes = Blueprint("shop", __name__)
        self.routes.post("/orders")(self.place)

    def place(self) -> tuple[str, int]:
        user, item, click = require_user(self._db), request.form["item"], request.form["click"]
        if item not in ITEMS or not 0 < len(click) <= 64:
            abort(400, "No such item, or no id for the click.")
        if not user["player_id"]:
            abort(409, "Wait for the game to open.")
        # A real shop stores a purchase only once its payment provider has confirmed it.
        order = f"order-{uuid.uuid4()}", user["id"], user["player_id"], click, item
        with self._db.transaction() as sql:
            sql.execute(
                "INSERT INTO orders (id, user_id, player_id, click, item, coins)"
                " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (user_id, click) DO NOTHING",
                (*order, ITEMS[item].coins),
            )
        self._has_news.set()
        return "", 202

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Sends orders during the block, beginning with any that an earlier run has left."""
        sender = threading.Thread(target=self._keep_sending)
        sender.start()
        try:
            yield
        finally:
            self._is_closing = True
            self._has_news.set()
            sender.join()

    def _keep_sending(self) -> None:
        while not self._is_closing:
            self._has_news.clear()
            try:
                with self._db.transaction() as sql:
                    due = sql.execute(
                        "SELECT * FROM orders WHERE state = 'pending' AND due_at <= ?"
                        " ORDER BY due_at, rowid LIMIT 1",
                        (time.time(),),
                    ).fetchone()
                if due:
                    self._send(due)
                    continue
            except sqlite3.OperationalError:
                log.exception("The orders could not be read or saved")
            self._has_news.wait(1)

    def _send(self, order: sqlite3.Row) -> None:
        state, refusal = "done", None
        try:
            game.call(
                self._settings,
                "Credit" if order["coins"] > 0 else "Debit",
                orderId=order["id"],  # the game fills each id once, however often it is sent
                playerId=order["player_id"],
                coins=abs(order["coins"]),
            )
        except game.GameError as error:
            log.warning("%s: %s", order["id"], error.reason)
            refusal = REFUSALS.get(error.reason)
            state = "refused" if refusal else "pending"
        due_at = time.time() + min(2 ** order["tries"], LONGEST_WAIT_S)
        with self._db.transaction() as sql:
            sql.execute(
                "UPDATE orders SET state = ?, refusal = ?, tries = tries + 1, due_at = ?"
                " WHERE id = ? AND state = 'pending'",
                (state, refusal, due_at, order["id"]),
            )
