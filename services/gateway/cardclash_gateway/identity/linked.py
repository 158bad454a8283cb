"""Signs in the users of the OpenID provider and of the portal, each to its linked account."""

from contextlib import suppress

import structlog

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity import model, names, store
from cardclash_gateway.identity.model import Account, Link, NewAccount
from cardclash_gateway.identity.oidc.provider import Provider
from cardclash_gateway.identity.reserved import ReservedNames
from cardclash_gateway.identity.sessions.handlers import Sessions
from cardclash_gateway.identity.sign_ups import SignUps
from cardclash_proto.v1 import account_pb2 as api
from cardclash_proto.v1.sessions_pb2 import CreateSessionRequest, CreateSessionResponse
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError

log = structlog.get_logger()


class LinkedAccounts:
    def __init__(
        self,
        db: Database,
        sign_ups: SignUps,
        sessions: Sessions,
        provider: Provider | None,
        reserved: ReservedNames,
    ) -> None:
        self._db = db
        self._sign_ups = sign_ups
        self._sessions = sessions
        self._provider = provider
        self._reserved = reserved

    async def sign_in_with_id_token(
        self, request: api.SignInWithIdTokenRequest, client: Client
    ) -> api.SignInWithIdTokenResponse:
        if self._provider is None:
            raise model.no_provider()
        token = await self._provider.verify(request.id_token)
        name = names.first_usable(token.names, self._reserved.allows)
        account = await self._account_of(token.link, name, client.identity.player_id)
        session = await self._sessions.open(account, "id_token", client.user_agent)
        log.info(
            "signed in with an ID token",
            player_id=account.id,
            was_guest=account.id == client.identity.player_id,
            request_id=request.request_id or client.request_id,
        )
        return api.SignInWithIdTokenResponse(session=session)

    async def create_session(
        self, request: CreateSessionRequest, client: Client
    ) -> CreateSessionResponse:
        link = self._link_for(request.WhichOneof("user"), request.user_id or request.subject)
        name = names.first_usable([request.name], self._reserved.allows)
        account = await self._account_of(link, name)
        model.check_open_to_portal(account)
        # A name that the player or staff chose here stays.
        if name and name != account.name and not await store.was_renamed(self._db, account.id):
            renamed = await store.change_account(
                self._db, account.id, lambda named, _: model.rename(named, name)
            )
            account = renamed or account
        return CreateSessionResponse(session=await self._sessions.open(account, "portal"))

    async def find(self, field_name: str, value: str) -> Account | None:
        """By the `user_id` or the `subject` that a portal's backend has given."""
        return await store.account_by_link(self._db, self._link_for(field_name, value))

    def _link_for(self, field_name: str | None, value: str) -> Link:
        return model.link_for(field_name, value, self._provider.issuer if self._provider else None)

    async def _account_of(self, link: Link, name: str | None, caller_id: str = "") -> Account:
        if account := await store.account_by_link(self._db, link):
            return account
        former = await store.former_link(self._db, link)
        model.check_may_return(former)
        with suppress(store.TakenError):
            if caller_id:
                account = await store.change_account(
                    self._db, caller_id, lambda caller, _: model.link_if_guest(caller, link, name)
                )
                if account and account.link == link:
                    return account
            # With no address: the provider or the portal decides who may have an account.
            new = NewAccount(name or names.player_name(), link=link, may_get_grant=not former)
            return await self._sign_ups.create(new, address=None)
        if account := await store.account_by_link(self._db, link):
            return account
        raise UnavailableError("this sign-in is already being handled", 0.1)
