"""Accounts to try the rules on."""

from dataclasses import replace
from datetime import UTC, datetime

from cardclash_gateway.identity.model import Account, Credentials
from cardclash_runtime.errors import ApiError

MONDAY, TUESDAY = (datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2))
CREDENTIALS = Credentials("Ann", "ann", "secret-hash")
GUEST = Account("ann-id", "Guest 1234", MONDAY, sign_in_key=b"key")
MEMBER = replace(GUEST, name="Ann", credentials=CREDENTIALS, sign_in_key=None)


def refusal(rule, *arguments, **options):
    """Its reason, or None if the rule allows it."""
    try:
        rule(*arguments, **options)
    except ApiError as error:
        return error.reason
    return None
