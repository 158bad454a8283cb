"""Connects a program to the Admin API: the local stack's, or a remote gateway's."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

import grpc

from cardclash import CardClashError, Client, Retry, Tls
from cardclash_cards.textfile import InputError
from cardclash_proto.v1.admin_pb2_grpc import AdminServiceStub
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from cardclash_stack.status import read_status

RequestT = TypeVar("RequestT")
ResponseT = TypeVar("ResponseT")

_RETRY = Retry(within_s=10, attempt_s=20)
_LOOPBACK = re.compile(r"(localhost|127\.[0-9.]+|\[::1\]):[0-9]+")
_TOKEN = re.compile(r"[!-~]+")


@dataclass(frozen=True)
class Access:
    """Where a gateway is, and either a token or a username and password."""

    server: str
    tls: Tls | None = None
    token: str = field(default="", repr=False)
    username: str = ""
    password: str = field(default="", repr=False)

    @classmethod
    def local(cls, data_dir: Path, ca_file: Path | None = None) -> Self:
        """As an operator of the stack that runs from `data_dir`."""
        status = read_status(data_dir, probe=False)
        if status is None or status.grpc is None:
            raise InputError(
                f"no stack is up in {data_dir}; start one with `cardclash up`, or give --server"
            )
        tls = Tls(ca_file) if (status.web or "").startswith("https:") else None
        return cls(status.grpc, tls, token=DataDirectory(data_dir).secret(ADMIN_KEY))

    @classmethod
    def remote(cls, server: str, ca_file: Path | None = None, plaintext: bool = False) -> Self:
        """Credentials leave this machine only under TLS, unless `plaintext` says otherwise."""
        bare = plaintext or (ca_file is None and _LOOPBACK.fullmatch(server))
        return cls(server, None if bare else Tls(ca_file))


class Admin:
    """`await admin.call(lambda stub: stub.GetPauses, GetPausesRequest())`, with retries."""

    def __init__(self, client: Client) -> None:
        self.client = client

    async def call(
        self,
        method: "Callable[[AdminServiceStub], grpc.UnaryUnaryMultiCallable[RequestT, ResponseT]]",
        request: RequestT,
    ) -> ResponseT:
        return await self.client.call(AdminServiceStub, method, request)


@asynccontextmanager
async def connect(access: Access) -> AsyncIterator[Admin]:
    """Raises InputError for an `access` that cannot be used, and the SDK's errors."""
    if access.token and not _TOKEN.fullmatch(access.token):
        raise InputError("the token has a space or a character that no token has")
    try:
        client = Client(access.server, tls=access.tls, retry=_RETRY, access_token=access.token)
    except ValueError as error:
        raise InputError(str(error)) from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    async with client:
        if access.username:
            await client.account.log_in(access.username, access.password)
        try:
            yield Admin(client)
        finally:
            if access.username:
                with suppress(CardClashError):
                    await client.account.log_out()
