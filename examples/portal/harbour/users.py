"""Who is signed in at the portal, and a session in the game for that user."""

import secrets
import sqlite3
import time
import uuid
from typing import Any

import requests
from authlib.integrations.base_client import OAuthError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, abort, flash, redirect, session
from joserfc.errors import JoseError
from werkzeug import Response

from harbour import game
from harbour.database import Database
from harbour.settings import Settings

LOGIN_S = 12 * 3600


def current_user(db: Database) -> sqlite3.Row | None:
    with db.transaction() as sql:
        user: sqlite3.Row | None = sql.execute(
            "SELECT users.* FROM logins JOIN users ON users.id = user_id"
            " WHERE logins.id = ? AND expires_at > ?",
            (session.get("login"), time.time()),
        ).fetchone()
    return user


def require_user(db: Database) -> sqlite3.Row:
    return current_user(db) or abort(401, "Sign in first.")


class Users:
    def __init__(self, app: Flask, settings: Settings, db: Database) -> None:
        self._settings = settings
        self._db = db
        # Authlib sends and checks state, nonce and PKCE, and verifies the ID token.
        self._provider = OAuth(app).register(
            "provider",
            client_id=settings.client_id,
            server_metadata_url=f"{settings.issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid profile",
                "code_challenge_method": "S256",
                "token_endpoint_auth_method": "none",
                "default_timeout": 10,
            },
        )
        self.routes = Blueprint("users", __name__)
        self.routes.post("/sign-in")(self.sign_in)
        self.routes.get("/signed-in")(self.signed_in)
        self.routes.post("/visit")(self.visit)
        self.routes.post("/sign-out")(self.sign_out)
        self.routes.post("/game-session")(self.game_session)

    def sign_in(self) -> Response:
        back = f"{self._settings.url}/signed-in"
        try:
            # The provider asks who it is every time, so that one browser can try several users.
            return self._provider.authorize_redirect(back, prompt="login")
        except requests.RequestException:
            flash("The provider is not answering. Try again.")
            return redirect("/")

    def signed_in(self) -> Response:
        try:
            claims = self._provider.authorize_access_token()["userinfo"]
        except (OAuthError, JoseError, requests.RequestException):
            flash("You were not signed in. Try again.")
            return redirect("/")
        return self._log_in(claims["sub"], claims.get("name", ""))

    def visit(self) -> Response:
        """Stands for a portal's own log-in: a user whom no provider knows."""
        return self._log_in(None, f"Visitor {secrets.randbelow(9000) + 1000}")

    def _log_in(self, subject: str | None, name: str) -> Response:
        login = secrets.token_urlsafe()
        with self._db.transaction() as sql:
            [user_id] = sql.execute(
                "INSERT INTO users (id, subject, name) VALUES (?, ?, ?)"
                " ON CONFLICT (subject) DO UPDATE SET name = excluded.name RETURNING id",
                (f"user-{uuid.uuid4()}", subject, name[:100]),
            ).fetchone()
            sql.execute(
                "INSERT INTO logins VALUES (?, ?, ?)", (login, user_id, time.time() + LOGIN_S)
            )
        response = self.sign_out()
        session["login"] = login
        return response

    def sign_out(self) -> Response:
        with self._db.transaction() as sql:
            sql.execute(
                "DELETE FROM logins WHERE id = ? OR expires_at < ?",
                (session.get("login"), time.time()),
            )
        session.clear()
        return redirect("/")

    def game_session(self) -> dict[str, Any]:
        user = require_user(self._db)
        # By subject it is the account that the user gets by signing in at the game's own page.
        who = {"subject": user["subject"]} if user["subject"] else {"userId": user["id"]}
        try:
            answer = game.call(self._settings, "CreateSession", name=user["name"], **who)
        except game.GameError as error:
            abort(502, f"The game gave no session: {error.reason}")
        # Coins go to this id, so it must come from the game's server, and never from the frame.
        player_id = answer["session"]["profile"]["player"]["id"]
        with self._db.transaction() as sql:
            sql.execute("UPDATE users SET player_id = ? WHERE id = ?", (player_id, user["id"]))
        return {"session": answer["session"]}
