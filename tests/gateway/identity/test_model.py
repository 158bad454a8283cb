import hashlib
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_gateway.identity import model
from cardclash_gateway.identity.model import RevokedSessions, Session
from tests.gateway.rules import CREDENTIALS, GUEST, MEMBER, MONDAY, refusal

REQUEST_ID = "r" * 22


def test_a_guests_request_id_must_be_too_long_to_guess():
    assert refusal(model.new_guest, REQUEST_ID[1:], "Ann") == "INVALID_REQUEST"
    assert refusal(model.new_guest, REQUEST_ID, "Ann") is None


def test_only_the_same_request_has_the_same_sign_in_key():
    requests = [(REQUEST_ID, ""), (REQUEST_ID, ""), (REQUEST_ID, "A"), (REQUEST_ID + "A", "")]
    first, again, *others = (model.new_guest(*request).sign_in_key for request in requests)
    assert first == again
    assert len({first, *others}) == 3


def test_stored_digests_keep_their_form():
    assert model.refresh_digest("token") == hashlib.sha256(b"token").digest()
    key = model.new_guest(REQUEST_ID, " Ann").sign_in_key
    assert key == hashlib.sha256(REQUEST_ID.encode() + b"\0 Ann").digest()


def test_a_sign_in_without_a_request_id_cannot_be_repeated():
    assert model.new_guest("", "Ann").sign_in_key is None


def test_a_guest_without_a_name_is_given_one():
    assert model.new_guest("", "  ").name.startswith("Guest ")


@pytest.mark.parametrize("grants", [0, 1, 3])
def test_only_the_first_accounts_of_the_day_from_an_address_get_the_grant(grants):
    earned = [model.earns_welcome_grant(today, grants) for today in range(1, 6)]
    assert earned == [True] * grants + [False] * (5 - grants)


@pytest.mark.parametrize(
    ("typed", "is_guest", "name"),
    [(" Zoë ", True, "Zoë"), ("Zoë", False, "Zoë"), (" ", True, None), ("", False, "zoe.k")],
)
def test_without_a_new_name_a_guest_keeps_its_own_and_others_go_by_username(typed, is_guest, name):
    assert model.name_on_registering(typed, "zoe.k", is_guest=is_guest) == name


def test_a_username_that_becomes_the_name_must_not_look_like_the_house():
    assert refusal(model.name_on_registering, "", "h0use", is_guest=False) == "INVALID_NAME"


def test_a_new_password_has_8_to_128_characters():
    refusals = [refusal(model.check_new_password, "p" * n) for n in (7, 8, 128, 129)]
    assert refusals == ["INVALID_PASSWORD", None, None, "INVALID_PASSWORD"]


def test_registering_never_moves_a_guest_into_another_account():
    guest_ids = "", MEMBER.id, "another"
    assert [model.may_be_repeated_registration(MEMBER, g) for g in guest_ids] == [True, True, False]


def test_registering_keeps_the_account_and_drops_its_sign_in_key():
    assert model.register(GUEST, CREDENTIALS, "Ann") == MEMBER
    assert model.register(GUEST, CREDENTIALS, None).name == GUEST.name


@pytest.mark.parametrize("account", [MEMBER, replace(GUEST, erased_at=MONDAY)])
def test_only_a_guest_registers(account):
    assert refusal(model.register, account, CREDENTIALS, None) == "ALREADY_REGISTERED"


def test_an_account_that_is_printed_shows_no_password_hash():
    assert CREDENTIALS.password_hash not in repr(MEMBER)


@pytest.mark.parametrize(
    ("suspended_at", "is_revoked", "reason"),
    [
        (None, False, None),
        (None, True, "TOKEN_INVALID"),
        (MONDAY, False, "SUSPENDED"),
        (MONDAY, True, "SUSPENDED"),
    ],
)
def test_a_refresh_tells_of_a_suspension_before_a_revocation(suspended_at, is_revoked, reason):
    session = Session("id", replace(MEMBER, suspended_at=suspended_at), is_revoked)
    assert refusal(model.check_refresh, session) == reason


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 400), st.sets(st.sampled_from("abcde")))))
def test_a_revocation_is_news_once_and_outlasts_its_tokens_by_five_minutes(steps):
    revoked, now_s, known_until_s = RevokedSessions(token_life_s=600), 0, {}
    for pause_s, session_ids in steps:
        now_s += pause_s
        revoked.forget_old(now_s)
        known = {s for s, until_s in known_until_s.items() if now_s < until_s}
        assert {s for s in "abcde" if s in revoked} == known
        assert revoked.learn(session_ids, now_s) == session_ids - known
        known_until_s |= dict.fromkeys(session_ids - known, now_s + 900)
