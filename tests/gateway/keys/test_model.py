from dataclasses import replace
from datetime import timedelta

import pytest

from cardclash_gateway.keys import model
from cardclash_gateway.keys.model import ApiKey, Scope
from cardclash_runtime.ids import unix_ms
from tests.gateway.rules import MONDAY, refusal

NOW_MS = unix_ms(MONDAY)


def terms(name="shop", scopes=(Scope.COINS,), daily_coins=None, expires_at_ms=None):
    return model.new_terms(name, scopes, daily_coins, expires_at_ms, MONDAY)


def key(name="shop"):
    return ApiKey("id", terms(name), MONDAY, None, MONDAY)


def test_every_key_ends_and_every_key_for_coins_has_a_cap():
    assert (terms().daily_coins, terms().expires_at) == (1_000_000, MONDAY + timedelta(days=365))
    assert unix_ms(terms(expires_at_ms=NOW_MS + 1).expires_at) == NOW_MS + 1


@pytest.mark.parametrize(
    "wrong",
    [
        *({"name": name} for name in ("", "Shop", "-shop", "a b", "shop\n", "é", "x" * 41)),
        {"scopes": []},
        *({"daily_coins": coins} for coins in (0, -1, 10**12 + 1)),
        {"scopes": [Scope.FEED], "daily_coins": 5},
        *({"expires_at_ms": at_ms} for at_ms in (0, NOW_MS, 2**63 - 1)),
    ],
)
def test_terms_that_make_no_sense_are_refused(wrong):
    assert refusal(lambda: terms(**wrong)) == "INVALID_REQUEST"


def test_a_key_works_until_the_moment_of_its_expiry_or_its_revocation():
    end = key().terms.expires_at
    cases = [
        (replace(key(), read_at=end - timedelta(microseconds=1)), None),
        (replace(key(), read_at=end), "TOKEN_EXPIRED"),
        (replace(key(), revoked_at=MONDAY), "TOKEN_INVALID"),
        (None, "TOKEN_INVALID"),
    ]
    assert [(one, refusal(model.require_live, one)) for one, _ in cases] == cases


def test_names_differ_and_keys_are_few():
    keys = [key(f"k{n}") for n in range(model.MAX_KEYS)]
    assert refusal(model.check_room, "shop", keys[1:]) is None
    assert refusal(model.check_room, "k1", keys[1:]) == "KEY_NAME_TAKEN"
    assert refusal(model.check_room, "shop", keys) == "LIMIT_REACHED"


def test_only_a_repeat_of_a_secret_request_gives_the_same_token():
    request_id = "r" * 22
    asked = [("a", request_id, b"1"), ("b", request_id, b"1"), ("a", request_id, b"2")]
    asked += [("a", "", b"1")] * 2
    assert len({model.new_token(*one) for one in asked}) == len(asked)
    assert model.new_token(*asked[0]) == model.new_token(*asked[0])
    assert refusal(model.new_token, "a", "short", b"1") == "INVALID_REQUEST"
