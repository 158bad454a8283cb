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
