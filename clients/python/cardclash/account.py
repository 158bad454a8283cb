"""Accounts and log-ins."""

from collections.abc import AsyncIterator
from contextlib import suppress

from cardclash._internal.caller import new_request_id
from cardclash._internal.tracker import Tracker
from cardclash.errors import AuthenticationError
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import account_pb2 as api
from cardclash_proto.v1 import own_account_pb2 as own
from cardclash_proto.v1.account_pb2_grpc import AccountServiceStub as Stub


class Account:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._caller = tracker.caller
        self._call = tracker.caller.call

    @property
    def session(self) -> api.Session:
        """The log-in. Keep its `refresh_token` for `resume`: a guest has no other way back in."""
        if self._caller.session is None:
            raise AuthenticationError("TOKEN_MISSING", "sign in first")
        return self._caller.session

    async def sign_in_as_guest(self, name: str = "") -> api.Profile:
        request = api.SignInAsGuestRequest(request_id=new_request_id(), name=name)
        answer = await self._call(Stub, lambda s: s.SignInAsGuest, request, authenticated=False)
        return await self._use(answer.session)

    async def register(self, username: str, password: str, name: str = "") -> api.Profile:
        """A guest that is signed in keeps all it has. Otherwise this makes a new account."""
        request = api.RegisterRequest(username=username, password=password, name=name)
        signed_in = self._caller.session is not None
        answer = await self._call(Stub, lambda s: s.Register, request, authenticated=signed_in)
        return await self._use(answer.session)

    async def log_in(self, username: str, password: str) -> api.Profile:
        request = api.LogInRequest(username=username, password=password)
        answer = await self._call(Stub, lambda s: s.LogIn, request, authenticated=False)
        return await self._use(answer.session)

    async def sign_in_with_id_token(self, id_token: str) -> api.Profile:
        """As the OpenID provider's user. The first time, a signed-in guest keeps all it has."""
        request = api.SignInWithIdTokenRequest(request_id=new_request_id(), id_token=id_token)
        session = self._caller.session
        is_guest = bool(session and not (session.profile.username or session.profile.linked))
        answer = await self._call(
            Stub, lambda s: s.SignInWithIdToken, request, authenticated=is_guest
        )
        return await self._use(answer.session)

    async def resume(self, refresh_token: str) -> api.Profile:
        """Go on with an earlier log-in."""
        request = api.RefreshRequest(refresh_token=refresh_token)
        answer = await self._call(Stub, lambda s: s.Refresh, request, authenticated=False)
        return await self._use(answer.session)

    async def log_out(self) -> None:
        # A repeat of a LogOut whose answer was lost finds the token already dead.
        with suppress(AuthenticationError):
            await self._call(Stub, lambda s: s.LogOut, api.LogOutRequest())
        await self._tracker.stop(AuthenticationError("TOKEN_INVALID", "the player has logged out"))
        self._caller.use(None)

    async def rename(self, name: str) -> str:
        """Returns the name as it was saved."""
        answer = await self._call(Stub, lambda s: s.Rename, own.RenameRequest(name=name))
        self.session.profile.player.name = answer.name
        return answer.name

    async def change_password(self, old_password: str, new_password: str) -> None:
        """It ends the account's other log-ins."""
        request = own.ChangePasswordRequest(old_password=old_password, new_password=new_password)
        await self._call(Stub, lambda s: s.ChangePassword, request)

    async def reset_password(self, username: str, code: str, new_password: str) -> api.Profile:
        """With a code from support. It ends the account's log-ins, and logs in afresh."""
        request = own.ResetPasswordRequest(username=username, code=code, new_password=new_password)
        await self._call(Stub, lambda s: s.ResetPassword, request, authenticated=False)
        return await self.log_in(username, new_password)

    def log_ins(self) -> AsyncIterator[own.LogInRecord]:
        """Those that still work, newest first."""

        async def fetch(token: str) -> own.ListLogInsResponse:
            request = own.ListLogInsRequest(page_size=PAGE_SIZE, page_token=token)
            return await self._call(Stub, lambda s: s.ListLogIns, request)

        return paged(fetch, lambda page: page.log_ins)

    async def end_log_in(self, log_in_id: str) -> None:
        await self._call(Stub, lambda s: s.EndLogIns, own.EndLogInsRequest(log_in_id=log_in_id))

    async def end_other_log_ins(self) -> None:
        await self._call(Stub, lambda s: s.EndLogIns, own.EndLogInsRequest(all_others=True))

    def export(self) -> AsyncIterator[str]:
        """All that the server holds about the player, as the pieces of a JSON Lines file."""

        async def fetch(token: str) -> own.ExportMyDataResponse:
            request = own.ExportMyDataRequest(page_token=token)
            return await self._call(Stub, lambda s: s.ExportMyData, request)

        return paged(fetch, lambda page: [page.lines])

    async def delete(self, password: str = "") -> None:
        """For good, with its coins. An account that has a password needs it."""
        request = own.DeleteAccountRequest(password=password)
        await self._call(Stub, lambda s: s.DeleteAccount, request)
        await self._tracker.stop(AuthenticationError("TOKEN_INVALID", "the account is deleted"))
        self._caller.use(None)

    async def profile(self) -> api.Profile:
        return (await self._call(Stub, lambda s: s.GetProfile, api.GetProfileRequest())).profile

    async def server_config(self) -> api.GetServerConfigResponse:
        """The fees, clocks, limits and ways to sign in. It needs no log-in."""
        request = api.GetServerConfigRequest()
        return await self._call(Stub, lambda s: s.GetServerConfig, request, authenticated=False)

    async def _use(self, session: api.Session) -> api.Profile:
        earlier = self._caller.session
        if earlier and earlier.profile.player.id != session.profile.player.id:
            await self._tracker.stop(AuthenticationError("TOKEN_INVALID", "another has signed in"))
        self._caller.use(session)
        return session.profile
