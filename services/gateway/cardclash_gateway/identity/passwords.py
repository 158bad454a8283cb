"""Argon2id, off the event loop."""

import asyncio
import os
import sys
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import argon2

from cardclash_gateway.edge.limits import Rate
from cardclash_gateway.identity.model import Account
from cardclash_runtime.errors import UnavailableError

_MAX_WAITING = 50
_NICENESS = 10

T = TypeVar("T")


class Passwords:
    def __init__(self, wrong_guesses: Rate) -> None:
        self._wrong_guesses = wrong_guesses
        self._hasher = argon2.PasswordHasher()
        # One at a time: each takes 64 MiB, and live play needs the cores.
        self._thread = ThreadPoolExecutor(max_workers=1, initializer=_give_way)
        self._waiting = 0

    async def hash(self, password: str) -> str:
        return await self._run(lambda: self._hasher.hash(_normal(password)))

    async def is_right(self, username_key: str, password: str, account: Account | None) -> bool:
        stored = account.credentials.password_hash if account and account.credentials else None
        # Paid first and refunded if right, or guesses sent all at once would all get through.
        self._wrong_guesses.spend(username_key)
        if is_right := await self._matches(password, stored):
            self._wrong_guesses.give_back(username_key)
        return is_right

    async def _matches(self, password: str, stored: str | None) -> bool:
        def verify() -> bool:
            if stored is None:
                # The same work, so that the time taken does not say which usernames exist.
                self._hasher.hash(_normal(password))
                return False
            try:
                return self._hasher.verify(stored, _normal(password))
            except argon2.exceptions.VerifyMismatchError:
                return False

        return await self._run(verify)

    async def _run(self, work: Callable[[], T]) -> T:
        if self._waiting >= _MAX_WAITING:
            raise UnavailableError("too many people are logging in", retry_after_s=2)
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        finally:
            self._waiting -= 1


def _give_way() -> None:
    # Only on Linux does this apply to one thread, and to those that Argon2 starts from it.
    if sys.platform == "linux":
        os.nice(_NICENESS)


def _normal(password: str) -> str:
    # Two keyboards can send the same accented letter differently.
    return unicodedata.normalize("NFKC", password)
