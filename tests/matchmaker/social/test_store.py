import pytest

from cardclash_matchmaker.social import store
from cardclash_runtime.ids import new_id


@pytest.mark.usefixtures("one_day")
async def test_a_pairs_xp_counts_towards_its_cap_until_midnight(servers, db):
    pair = new_id(), new_id()
    await store.add_xp(db, {pair: 360})
    await store.add_xp(db, {pair: 40})
    await store.purge_xp(db)
    assert await store.xp_today(db, [pair]) == [400]

    servers.admin_sql("UPDATE matchmaker.pair_xp SET day = day - 1")

    assert await store.xp_today(db, [pair]) == []
    await store.add_xp(db, {pair: 40})
    assert await store.xp_today(db, [pair]) == [40]
