import pytest

from cardclash_gateway.admin import store
from cardclash_gateway.identity.model import Credentials, NewAccount, WalletOpening
from cardclash_gateway.identity.store import add_account
from cardclash_proto.v1.admin_pb2 import FindPlayersRequest
from cardclash_runtime.ids import new_id
from cardclash_runtime.paging import Page


async def test_a_search_pages_through_the_username_and_then_the_names(db):
    async def add(name, credentials=None):
        return await add_account(db, NewAccount(name, credentials), WalletOpening(new_id(), True))

    named = [await add(name) for name in ("Quill", "QUILL", "quill")]
    holder = await add("Another", Credentials("Quill", "quill", "hash"))
    await add("Quills")

    listed, token = [], ""
    for _ in range(4):
        page = Page(FindPlayersRequest(page_size=1, page_token=token))
        found = await store.find_accounts(db, "Quill", "quill", page)
        [one], token = page.cut(found, lambda one: (one.rank, one.account.id))
        listed.append(one.account)

    assert listed == [holder, *sorted(named, key=lambda account: account.id)]
    assert token == ""


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Caf\u00e9", "CAFE\u0301"),
        ("Kit \u2764\ufe0f", "kit \u2764"),
        ("\uff2b\uff45\uff4e", "Ken"),
        ("D\u2019Arcy", "d'arcy"),
    ],
)
async def test_a_name_is_found_however_a_keyboard_writes_it(db, name, typed):
    account = await add_account(db, NewAccount(name), WalletOpening(new_id(), True))
    found = await store.find_accounts(db, typed, "", Page(FindPlayersRequest()))
    assert [one.account for one in found] == [account]
