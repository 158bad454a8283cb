"""Signing in, up and out."""

import hashlib
import secrets

from psycopg.errors import UniqueViolation

from cardclash_gateway.edge.clients import Client, Identity
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.identity import names
from cardclash_gateway.identity.passwords import Passwords
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.tokens import Tokens, token_invalid
from cardclash_gateway.identity.welcome import Welcome
from cardclash_proto.v1 import account_pb2 as api
from cardclash_proto.v1.common_pb2 import Player
from cardclash_runtime.database.connections import Database, Row
from cardclash_runtime.errors import ApiError, UnavailableError, invalid
from cardclash_runtime.ids import new_id, unix_ms

PURGE_S = 60.0

_MIN_SECRET_CHARS = 22
_ACCOUNT = "a.id, a.name, a.username, a.password_hash, a.created_at, a.suspended_at, a.welcome"


def _digest(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode()).digest()


def _profile(account: Row) -> api.Profile:
    return api.Profile(
        player=Player(id=account["id"], name=account["name"]),
        username=account["username"],
        created_at_ms=unix_ms(account["created_at"]),
    )


def _suspended() -> ApiError:
    return ApiError("SUSPENDED", "this account is suspended")


class Accounts:
    def __init__(
        self,
        db: Database,
        tokens: Tokens,
        revocations: Revocations,
        limits: Limits,
        welcome: Welcome,
        session_days: int,
    ) -> None:
        self._db = db
        self._tokens = tokens
        self._revocations = revocations
        self._limits = limits
        self._welcome = welcome
        self._session_days = session_days
        self._passwords = Passwords()

    async def sign_in_as_guest(
        self, request: api.SignInAsGuestRequest, client: Client
    ) -> api.SignInAsGuestResponse:
        if 0 < len(request.request_id) < _MIN_SECRET_CHARS:
            raise invalid(f"request_id must be random, with {_MIN_SECRET_CHARS} characters or more")
        name = names.display_name(request.name) if request.name.strip() else names.guest_name()
        key = _digest(request.request_id, request.name) if request.request_id else None
        account = key and await self._find("sign_in_key", key)
        if account:
            self._limits.log_ins.spend(client.address)
        else:
            try:
                account = await self._create(client, name, sign_in_key=key)
            except UniqueViolation:
                raise UnavailableError("this sign-in is already being handled", 0.1) from None
        return api.SignInAsGuestResponse(session=await self._log_in(account))

    async def register(self, request: api.RegisterRequest, client: Client) -> api.RegisterResponse:
        username = names.username(request.username)
        guest_id = client.identity.player_id
        chosen = request.name.strip() or ("" if guest_id else username)
        name = names.display_name(chosen) if chosen else None
        self._limits.log_ins.spend(client.address)
        key = names.username_key(username)
        taken = ApiError("USERNAME_TAKEN", "another account has that username")
        if account := await self._find("username_key", key):
            is_own = guest_id in ("", account["id"])
            if not is_own or not await self._is_password(key, request.password, account):
                raise taken
            return api.RegisterResponse(session=await self._log_in(account))
        login = username, key, await self._passwords.hash(request.password)
        try:
            if guest_id:
                account = await self._upgrade(guest_id, name, login)
            else:
                account = await self._create(client, name or username, login)
        except UniqueViolation:
            raise taken from None
        return api.RegisterResponse(session=await self._log_in(account))

    async def log_in(self, request: api.LogInRequest, client: Client) -> api.LogInResponse:
        self._limits.log_ins.spend(client.address)
        key = names.username_key(request.username)
        account = await self._find("username_key", key)
        if not await self._is_password(key, request.password, account) or account is None:
            raise ApiError("WRONG_CREDENTIALS", "no account has that username and password")
        return api.LogInResponse(session=await self._log_in(account))

    async def refresh(self, request: api.RefreshRequest, client: Client) -> api.RefreshResponse:
        # The token stays the same: if it changed, a lost reply would lock a guest out for good.
        account = await self._db.fetch_one(
            f"""
            UPDATE gateway.sessions s SET expires_at = CASE WHEN revoked_at IS NULL
                THEN now() + make_interval(days => $2) ELSE expires_at END
            FROM gateway.accounts a
            WHERE refresh_digest = $1 AND expires_at > now() AND a.id = s.account_id
            RETURNING {_ACCOUNT}, s.id AS session_id, s.revoked_at""",
            _digest(request.refresh_token),
            self._session_days,
        )
        if account and account["suspended_at"]:
            raise _suspended()
        if account is None or account["revoked_at"]:
            raise token_invalid()
        session = self._session(account, account["session_id"], request.refresh_token)
        return api.RefreshResponse(session=session)

    async def log_out(self, request: api.LogOutRequest, client: Client) -> api.LogOutResponse:
        await self._revocations.end_session(client.identity.session_id)
        return api.LogOutResponse()

    async def profile(
        self, request: api.GetProfileRequest, client: Client
    ) -> api.GetProfileResponse:
        account = await self._find("id", client.identity.player_id)
        if account is None:
            raise token_invalid()
        return api.GetProfileResponse(profile=_profile(account))

    async def purge(self) -> None:
        for statement in (
            "DELETE FROM gateway.welcomes WHERE day < current_date",
            "DELETE FROM gateway.sessions WHERE expires_at < now() - interval '2 days'",
            "UPDATE gateway.accounts SET sign_in_key = NULL "
            "WHERE length(sign_in_key) > 0 AND created_at < now() - interval '25 hours'",
        ):
            await self._db.fetch(statement)

    async def _find(self, column: str, value: str | bytes) -> Row | None:
        query = f"SELECT {_ACCOUNT} FROM gateway.accounts a WHERE {column} = $1"
        return await self._db.fetch_one(query, value)

    async def _is_password(self, username_key: str, password: str, account: Row | None) -> bool:
        self._limits.guesses.spend(username_key)
        right = await self._passwords.matches(
            password, account["password_hash"] if account else None
        )
        if right:
            self._limits.guesses.give_back(username_key)
        return right

    async def _create(
        self,
        client: Client,
        name: str,
        login: tuple[str, str, str] | tuple[None, None, None] = (None, None, None),
        sign_in_key: bytes | None = None,
    ) -> Row:
        self._limits.sign_ups.spend(client.address)
        async with self._db.transaction() as sql:
            [account] = await sql.fetch(
                "INSERT INTO gateway.accounts AS a "
                "(id, name, username, username_key, password_hash, sign_in_key, welcome) "
                f"VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING {_ACCOUNT}",
                new_id(),
                name,
                *login,
                sign_in_key,
                await self._welcome.is_due(sql, client.address),
            )
        await self._welcome.open_wallet(account["id"], account["welcome"])
        return account

    async def _upgrade(self, guest_id: str, name: str | None, login: tuple[str, str, str]) -> Row:
        account = await self._db.fetch_one(
            "UPDATE gateway.accounts a SET name = coalesce($2, name), username = $3, "
            "username_key = $4, password_hash = $5, sign_in_key = NULL "
            f"WHERE id = $1 AND username IS NULL AND erased_at IS NULL RETURNING {_ACCOUNT}",
            guest_id,
            name,
            *login,
        )
        if account is None:
            raise ApiError("ALREADY_REGISTERED", "this account already has a username")
        return account

    async def _log_in(self, account: Row) -> api.Session:
        session_id, refresh_token = new_id(), secrets.token_urlsafe(32)
        # Under the row's lock, or a suspension at this very moment would miss the new log-in.
        admitted = await self._db.value(
            "INSERT INTO gateway.sessions SELECT $1, id, $3, now() + make_interval(days => $4) "
            "FROM gateway.accounts WHERE id = $2 AND suspended_at IS NULL FOR SHARE RETURNING true",
            session_id,
            account["id"],
            _digest(refresh_token),
            self._session_days,
        )
        if not admitted:
            raise _suspended()
        return self._session(account, session_id, refresh_token)

    def _session(self, account: Row, session_id: str, refresh_token: str) -> api.Session:
        return api.Session(
            access_token=self._tokens.issue(Identity(account["id"], session_id, account["name"])),
            expires_in_s=self._tokens.life_s,
            refresh_token=refresh_token,
            profile=_profile(account),
        )
