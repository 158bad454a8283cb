import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_gateway.admin import model
from cardclash_gateway.admin.model import Need
from cardclash_gateway.identity.model import Account, Role, register
from cardclash_runtime.errors import ApiError
from tests.gateway.rules import CREDENTIALS, GUEST, MEMBER, MONDAY, TUESDAY, refusal

OPERATOR = replace(MEMBER, role=Role.OPERATOR)


def test_each_role_may_do_what_those_below_it_may():
    allowed = {needed: [role for role in Role if model.may_call(role, needed)] for needed in Role}
    assert allowed["support"] == ["support", "auditor", "operator"]
    assert allowed["auditor"] == ["auditor", "operator"]
    assert allowed["operator"] == ["operator"]


def test_suspended_staff_and_strangers_act_as_players():
    accounts = OPERATOR, model.suspend(OPERATOR, MONDAY), None
    assert [model.acting_role(account) for account in accounts] == ["operator", "player", "player"]


def test_only_players_stay_out_of_the_record():
    assert [role for role in Role if not model.is_recorded(role)] == [Role.PLAYER]


def test_a_call_is_a_change_if_it_needs_an_operator():
    calls = {
        needed: model.admin_call("ann", Role.OPERATOR, Need(needed), "M", {}) for needed in Role
    }
    assert [needed for needed, call in calls.items() if call.changes] == [Role.OPERATOR]


OURS, A_SUBJECT = "01a2c2ce-5b57-77a5-aef1-aa7dd9661c2a", "87b0b125-ec1d-4da0-a6eb-8c9ebd69fe29"


@pytest.mark.parametrize(
    ("query", "recorded"), [("Ann", "(a name)"), (A_SUBJECT, "(a name)"), (OURS, OURS), ("", "")]
)
def test_the_record_holds_no_name_that_was_searched_for(query, recorded):
    fields = {"query": query, "page_size": 5}
    call = model.admin_call("ann", Role.SUPPORT, Need(Role.SUPPORT), "FindPlayers", fields)
    assert json.loads(call.request) == {"query": recorded, "page_size": 5}


def test_a_blank_reason_is_none():
    assert [refusal(model.require_reason, r) for r in (" ", "fraud")] == ["INVALID_REQUEST", None]


@pytest.mark.parametrize("change", [model.suspend, model.erase])
def test_a_repeat_keeps_the_first_time(change):
    once = change(MEMBER, MONDAY)
    assert once.suspended_at == MONDAY
    assert change(once, TUESDAY) == once


def test_lifting_a_suspension_restores_the_account():
    assert model.lift_suspension(model.suspend(OPERATOR, MONDAY)) == OPERATOR


@pytest.mark.parametrize("account", [GUEST, OPERATOR])
def test_erasure_leaves_only_the_id_and_the_times(account):
    left = Account(account.id, "Erased player", MONDAY, suspended_at=TUESDAY, erased_at=TUESDAY)
    assert model.erase(account, TUESDAY) == left


def test_only_an_account_with_credentials_joins_the_staff():
    assert model.give_role(MEMBER, Role.OPERATOR) == OPERATOR
    assert refusal(model.give_role, GUEST, Role.SUPPORT) == "INVALID_REQUEST"
    assert model.give_role(GUEST, Role.PLAYER) == GUEST


CHANGES = {
    "register": lambda account: register(account, CREDENTIALS, "Ann"),
    "suspend": lambda account: model.suspend(account, TUESDAY),
    "lift": model.lift_suspension,
    "erase": lambda account: model.erase(account, TUESDAY),
    "promote": lambda account: model.give_role(account, Role.OPERATOR),
    "demote": lambda account: model.give_role(account, Role.PLAYER),
}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(list(CHANGES))))
def test_nothing_undoes_an_erasure_or_gives_a_role_to_an_account_without_credentials(steps):
    account = GUEST
    for step in steps:
        try:
            changed = CHANGES[step](account)
        except ApiError:
            continue
        assert changed == account or not account.erased_at
        assert changed.credentials or changed.role is Role.PLAYER
        account = changed
