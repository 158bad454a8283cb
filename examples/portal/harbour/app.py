"""Puts the portal together, and serves its page."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, Response, render_template
from flask_wtf import CSRFProtect

from harbour.database import Database
from harbour.settings import Settings
from harbour.shop import ITEMS, Shop
from harbour.users import Users, current_user, require_user
from harbour.warehouse import Warehouse


@contextmanager
def open_portal(settings: Settings) -> Iterator[Flask]:
    app = Flask(__name__)
    app.config.update(
        SECRET_KEY=settings.cookie_secret,
        SESSION_COOKIE_NAME="harbour",  # Flask signs it, and makes it HttpOnly
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=settings.url.startswith("https:"),
        WTF_CSRF_TIME_LIMIT=None,  # as long as the log-in, since the page is not reloaded
        MAX_CONTENT_LENGTH=2**20,
    )
    db = Database(settings.database)
    shop, warehouse = Shop(settings, db), Warehouse(settings.webhook_secret, db)
    for routes in (Users(app, settings, db).routes, shop.routes, warehouse.routes):
        app.register_blueprint(routes)
    # Every POST needs the page's token, except a webhook, which has a signature and no cookie.
    CSRFProtect(app).exempt(warehouse.routes)

    @app.get("/")
    def page() -> str:
        user = current_user(db)
        return render_template("page.html", user=user, game_url=settings.game_url, items=ITEMS)

    @app.get("/activity")
    def activity() -> str:
        user = require_user(db)
        with db.transaction() as sql:
            orders = sql.execute(
                "SELECT * FROM orders WHERE user_id = ? ORDER BY rowid DESC LIMIT 5", (user["id"],)
            ).fetchall()
            results = sql.execute(
                "SELECT * FROM results WHERE player_id = ? ORDER BY position DESC LIMIT 5",
                (user["player_id"],),
            ).fetchall()
            [coins] = sql.execute(
                "SELECT coalesce(sum(amount), 0) FROM entries WHERE account = ?",
                (f"player:{user['player_id']}",),
            ).fetchone()
        return render_template("activity.html", orders=orders, results=results, coins=coins)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = (
            f"default-src 'self'; frame-src {settings.game_url}; frame-ancestors 'none'; "
            "base-uri 'none'"
        )
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    with shop.sending():
        yield app
