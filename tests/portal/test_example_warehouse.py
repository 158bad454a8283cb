"""The example portal's webhook, with events that a working server does not send on demand."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from flask import Flask
from standardwebhooks import Webhook

from harbour.database import Database
from harbour.warehouse import Warehouse

SECRET = "whsec_" + "QUJD" * 8


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path / "portal.sqlite")


@pytest.fixture
def post(db):
    app = Flask(__name__)
    app.register_blueprint(Warehouse(SECRET, db).routes)

    def post(kind, data, secret=SECRET, age=timedelta()):
        body, at = json.dumps({"type": kind, "data": data}), datetime.now(UTC) - age
        headers = {
            "webhook-id": "any",
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": Webhook(secret).sign("any", at, body),
        }
        return app.test_client().post("/webhook", data=body, headers=headers).status_code

    return post


def purchase(index):
    entries = [{"account": "mint", "amount": -5}, {"account": "player:p", "amount": 5}]
    return {
        "index": index,
        "transfer_id": index,
        "kind": "TRANSFER_KIND_ADJUSTMENT",
        "order_id": f"order-{index}",
        "entries": entries,
    }


def column(db, query):
    with db.transaction() as sql:
        return [value for [value] in sql.execute(query)]


def test_only_a_fresh_and_signed_event_is_stored_and_only_once(db, post):
    assert post("transfer.made", purchase(1), secret="whsec_" + "REVG" * 8) == 401
    assert post("transfer.made", purchase(2), age=timedelta(minutes=6)) == 401
    assert [post("transfer.made", purchase(3)) for _ in range(2)] == [204, 204]
    assert post("something.new", {}) == 204
    assert column(db, "SELECT transfer_id FROM entries") == [3, 3]


def test_a_restore_drops_what_it_undid_and_sends_those_orders_again(db, post):
    for index in (1, 2, 3):
        with db.transaction() as sql:
            sql.execute(
                "INSERT INTO orders (id, user_id, player_id, click, item, coins, state)"
                " VALUES (:id, 'u', 'p', :id, 'small', 5, 'done')",
                {"id": f"order-{index}"},
            )
    for index in (1, 2):  # the third was filled, but its event was still waiting
        post("transfer.made", purchase(index))
    post("log.restored", {"index": 1, "origin": "cardclash/matches/b"})
    assert column(db, "SELECT state FROM orders ORDER BY id") == ["done"] * 3
    post("log.restored", {"index": 2, "origin": "cardclash/ledger/b"})
    assert column(db, "SELECT DISTINCT transfer_id FROM entries") == [1]
    assert column(db, "SELECT state FROM orders ORDER BY id") == ["done", "pending", "pending"]
