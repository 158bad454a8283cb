"""Signing in, up and out."""

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.identity import model, names, store
from cardclash_gateway.identity.model import Account, Credentials, NewAccount
from cardclash_gateway.identity.options import SignInOptions
from cardclash_gateway.identity.passwords import Passwords
from cardclash_gateway.identity.reserved import ReservedNames
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.sessions.handlers import Sessions, profile_of
from cardclash_gateway.identity.sign_ups import SignUps
from cardclash_proto.v1 import account_pb2 as api
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError

PURGE_S = 60.0


class Accounts:
    def __init__(
        self,
        db: Database,
        sign_ups: SignUps,
        sessions: Sessions,
        revocations: Revocations,
        limits: Limits,
        options: SignInOptions,
        passwords: Passwords,
        reserved: ReservedNames,
    ) -> None:
        self._db = db
        self._sign_ups = sign_ups
        self._sessions = sessions
        self._revocations = revocations
        self._limits = limits
        self._options = options
        self._passwords = passwords
        self._reserved = reserved

    async def sign_in_as_guest(
        self, request: api.SignInAsGuestRequest, client: Client
    ) -> api.SignInAsGuestResponse:
        if not self._options.guests:
            raise model.disabled("this server takes no new guests")
        guest = model.new_guest(request.request_id, request.name)
        if request.name.strip():
            self._reserved.check(guest.name)
        key = guest.sign_in_key
        if key and (account := await store.account_by_sign_in_key(self._db, key)):
            self._limits.log_ins.spend(client.address)
        else:
            try:
                account = await self._sign_ups.create(guest, client.address)
            except store.TakenError:
                raise UnavailableError("this sign-in is already being handled", 0.1) from None
        session = await self._sessions.open(account, "guest", client.user_agent)
        return api.SignInAsGuestResponse(session=session)

    async def register(self, request: api.RegisterRequest, client: Client) -> api.RegisterResponse:
        if not self._options.passwords:
            raise model.disabled("this server takes no new accounts with a password")
        caller_id = client.identity.player_id
        if caller_id and (caller := await store.account_by_id(self._db, caller_id)):
            model.check_may_register(caller, request.username)
        if request.name.strip():
            self._reserved.check(names.display_name(request.name))
        elif not caller_id and not self._reserved.allows(names.username(request.username)):
            request.name = names.player_name()
        account = await self.registered(request, client.address, caller_id)
        session = await self._sessions.open(account, "password", client.user_agent)
        return api.RegisterResponse(session=session)

    async def registered(
        self, request: api.RegisterRequest, address: str | None, guest_id: str = ""
    ) -> Account:
        username = names.username(request.username)
        name = model.name_on_registering(request.name, username, is_guest=bool(guest_id))
        self._limits.log_ins.spend(address)
        key = names.username_key(username)
        if holder := await store.account_by_username(self._db, key):
            may_be_repeat = model.may_be_repeated_registration(holder, guest_id)
            if not may_be_repeat or not await self._passwords.is_right(
                key, request.password, holder
            ):
                raise model.already_registered() if holder.id == guest_id else _username_taken()
            return holder
        model.check_new_password(request.password)
        credentials = Credentials(username, key, await self._passwords.hash(request.password))
        # A replica of an earlier version may have registered a look-alike a moment ago.
        await store.mend_skeletons(self._db)
        try:
            if guest_id:
                return await self._register_guest(guest_id, credentials, name)
            return await self._sign_ups.create(NewAccount(name or username, credentials), address)
        except store.TakenError:
            raise _username_taken() from None

    async def log_in(self, request: api.LogInRequest, client: Client) -> api.LogInResponse:
        self._limits.log_ins.spend(client.address)
        key = names.username_key(request.username)
        holder = await store.account_by_username(self._db, key)
        proven = holder if await self._passwords.is_right(key, request.password, holder) else None
        account = model.logged_in(proven, allow_passwords=self._options.passwords)
        session = await self._sessions.open(account, "password", client.user_agent)
        return api.LogInResponse(session=session)

    async def refresh(self, request: api.RefreshRequest, client: Client) -> api.RefreshResponse:
        return api.RefreshResponse(session=await self._sessions.refresh(request.refresh_token))

    async def log_out(self, request: api.LogOutRequest, client: Client) -> api.LogOutResponse:
        await self._revocations.revoke(client.identity.player_id, client.identity.session_id)
        return api.LogOutResponse()

    async def profile(
        self, request: api.GetProfileRequest, client: Client
    ) -> api.GetProfileResponse:
        if (account := await store.account_by_id(self._db, client.identity.player_id)) is None:
            raise model.token_invalid()
        return api.GetProfileResponse(profile=profile_of(account))

    async def purge(self) -> None:
        await store.purge(self._db)
        while await store.mend_skeletons(self._db):
            pass

    async def _register_guest(
        self, guest_id: str, credentials: Credentials, name: str | None
    ) -> Account:
        # Or registering would undo staff's rename, and gateways would go on using the last one.
        if name and await store.was_renamed(self._db, guest_id):
            await store.rename(self._db, guest_id, name, model.after_own_rename)
        account = await store.change_account(
            self._db, guest_id, lambda guest, _: model.register(guest, credentials, name)
        )
        if account is None:
            raise model.already_registered()
        return account


def _username_taken() -> ApiError:
    return ApiError(
        "USERNAME_TAKEN", "another account has that username, or one that looks like it"
    )
