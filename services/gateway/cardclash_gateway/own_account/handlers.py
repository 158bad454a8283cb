"""Names, passwords, log-ins and deletion."""

from contextlib import suppress
from datetime import timedelta

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.admin.erasure import Erasure
from cardclash_gateway.admin.model import erase, require_reason
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.admin.suspensions.store import terms_of
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.identity import names
from cardclash_gateway.identity.model import (
    Account,
    Role,
    after_own_rename,
    after_staff_rename,
    check_new_password,
    no_such_player,
)
from cardclash_gateway.identity.passwords import Passwords
from cardclash_gateway.identity.renames import Renames
from cardclash_gateway.identity.reserved import ReservedNames
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.store import (
    account_by_id,
    account_by_username,
    change_account,
    rename,
)
from cardclash_gateway.own_account import model, store
from cardclash_gateway.own_account.model import ResetCode
from cardclash_proto.v1 import own_account_pb2 as api
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError, invalid
from cardclash_runtime.ids import id_time_ms, unix_ms
from cardclash_runtime.paging import Page

log = structlog.get_logger()


def _done(action: str, player_id: str) -> None:
    metrics.ACCOUNT_ACTIONS.labels(action).inc()
    log.info("account changed", action=action, player_id=player_id)


async def _account(db: Database, player_id: str) -> Account:
    if (account := await account_by_id(db, player_id)) is None:
        raise no_such_player()
    return account


class Names:
    def __init__(
        self, db: Database, renames: Renames, reserved: ReservedNames, staff: Staff
    ) -> None:
        self._db = db
        self._renames = renames
        self._reserved = reserved
        self._staff = staff

    async def rename(self, request: api.RenameRequest, client: Client) -> api.RenameResponse:
        account = await _account(self._db, client.identity.player_id)
        name = self._name_for(account, request.name)
        await rename(self._db, account.id, name, after_own_rename)
        self._renamed(account.id, name)
        return api.RenameResponse(name=name)

    async def rename_player(
        self, request: api.RenamePlayerRequest, client: Client
    ) -> api.RenamePlayerResponse:
        require_reason(request.reason)
        account = await _account(self._db, request.player_id)
        model.check_may_act_on(account, by_support=await self._staff.is_limited(client))
        name = self._name_for(account, request.name.strip() or names.player_name())
        await rename(self._db, account.id, name, after_staff_rename)
        self._renamed(account.id, name)
        return api.RenamePlayerResponse(name=name)

    def _name_for(self, account: Account, typed: str) -> str:
        name = names.display_name(typed)
        self._reserved.check(name, is_staff=account.role is not Role.PLAYER)
        return name

    def _renamed(self, player_id: str, name: str) -> None:
        self._renames.learn(player_id, name)
        _done("rename", player_id)


class PasswordChanges:
    def __init__(
        self,
        db: Database,
        passwords: Passwords,
        revocations: Revocations,
        limits: Limits,
        staff: Staff,
    ) -> None:
        self._db = db
        self._passwords = passwords
        self._revocations = revocations
        self._limits = limits
        self._staff = staff

    async def change(
        self, request: api.ChangePasswordRequest, client: Client
    ) -> api.ChangePasswordResponse:
        account = await _account(self._db, client.identity.player_id)
        key = model.credentials_of(account).username_key
        check_new_password(request.new_password)
        self._limits.log_ins.spend(client.address)
        if await self._passwords.is_right(key, request.old_password, account):
            await self._set(account, request.new_password, "password")
        # If the new one is right already, this is a repeat.
        elif not await self._passwords.is_right(key, request.new_password, account):
            raise model.wrong_password()
        await self._revocations.revoke_others(account.id, client.identity.session_id)
        return api.ChangePasswordResponse()

    async def issue_code(
        self, request: api.IssueResetCodeRequest, client: Client
    ) -> api.IssueResetCodeResponse:
        require_reason(request.reason)
        account = await _account(self._db, request.player_id)
        model.check_may_act_on(account, by_support=await self._staff.is_limited(client))
        model.credentials_of(account)
        code = model.new_code()
        saved = ResetCode(model.code_digest(code), account.role)
        expiry = await store.save_code(self._db, account.id, saved)
        _done("reset_code", account.id)
        return api.IssueResetCodeResponse(code=code, expires_at_ms=unix_ms(expiry))

    async def reset(
        self, request: api.ResetPasswordRequest, client: Client
    ) -> api.ResetPasswordResponse:
        check_new_password(request.new_password)
        self._limits.log_ins.spend(client.address)
        key = names.username_key(request.username)
        account = await account_by_username(self._db, key)
        code = await store.code_of(self._db, account.id) if account else None
        if account and model.opens(code, request.code, account):
            await self._set(account, request.new_password, "password_reset")
        elif not await self._passwords.is_right(key, request.new_password, account) or not account:
            raise model.wrong_code()
        await self._revocations.revoke_others(account.id)
        return api.ResetPasswordResponse()

    async def _set(self, proven: Account, password: str, action: str) -> None:
        if not await store.set_password(self._db, proven, await self._passwords.hash(password)):
            raise UnavailableError("the account has just been changed", 0.1)
        _done(action, proven.id)


class LogIns:
    def __init__(self, db: Database, revocations: Revocations, life_days: int) -> None:
        self._db = db
        self._revocations = revocations
        self._life = timedelta(days=life_days)

    async def list(self, request: api.ListLogInsRequest, client: Client) -> api.ListLogInsResponse:
        page = Page(request)
        found = await store.log_ins(self._db, client.identity.player_id, page)
        shown, token = page.cut(found, lambda log_in: (0, log_in.id))
        answer = api.ListLogInsResponse(next_page_token=token)
        for log_in in shown:
            began_at_ms = id_time_ms(log_in.id)
            answer.log_ins.add(
                id=log_in.id,
                began_at_ms=began_at_ms,
                used_at_ms=max(began_at_ms, unix_ms(log_in.expires_at - self._life)),
                user_agent=log_in.user_agent,
                current=log_in.id == client.identity.session_id,
            )
        return answer

    async def end(self, request: api.EndLogInsRequest, client: Client) -> api.EndLogInsResponse:
        player_id = client.identity.player_id
        if request.all_others:
            await self._revocations.revoke_others(player_id, client.identity.session_id)
        elif not request.log_in_id:
            raise invalid("give log_in_id or all_others")
        elif await store.owner_of(self._db, request.log_in_id) == player_id:
            await self._revocations.revoke(player_id, request.log_in_id)
        _done("end_log_ins", player_id)
        return api.EndLogInsResponse()


class Deletions:
    def __init__(
        self, db: Database, passwords: Passwords, erasure: Erasure, revocations: Revocations
    ) -> None:
        self._db = db
        self._passwords = passwords
        self._erasure = erasure
        self._revocations = revocations

    async def delete(
        self, request: api.DeleteAccountRequest, client: Client
    ) -> api.DeleteAccountResponse:
        account = await _account(self._db, client.identity.player_id)
        known, typed = account.credentials, request.password
        if known and not await self._passwords.is_right(known.username_key, typed, account):
            raise model.wrong_password()
        model.check_may_delete(
            account,
            is_held=(await self._erasure.coins_of(account.id)).on_hold,
            faces_suspension=await terms_of(self._db, account.id) is not None,
        )
        # Unlike staff's erasure it locks out last, so that a player whom it fails can try again.
        await self._erasure.prepare(account.id)
        await self._erasure.forget_at_matchmaker(account.id)
        await change_account(self._db, account.id, erase)
        await self._revocations.revoke_all_of(account.id)
        # For whatever another device did meanwhile.
        with suppress(ApiError):
            await self._erasure.forget_at_matchmaker(account.id)
        _done("delete", account.id)
        return api.DeleteAccountResponse()
