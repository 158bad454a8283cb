"""Guests whose log-ins have expired."""

from cardclash_gateway.identity import store as identity
from cardclash_gateway.own_account.lapsed.handlers import LapsedGuests
from cardclash_runtime.database.connections import Database
from tests.faults.conftest import PATIENT
from tests.own_account import tables
from tests.support.operator import operator_of
from tests.support.players import Crowd, deal, form
from tests.support.services import bus_of
from tests.support.stack import Stack

EXPIRE = "UPDATE gateway.sessions SET expires_at = now() - interval '3 days' WHERE account_id <> %s"


async def test_only_a_guest_who_never_played_and_cannot_come_back_is_purged():
    with Stack(PATIENT) as stack:
        async with Crowd(stack) as crowd, bus_of(stack, "gateway") as bus:
            unused, *kept = await crowd.guests(6)
            played, bought, registered, suspended, present = kept
            await unused.Rename(name="Zephyrine")
            await unused.AddFriend(player_id=present.id)
            await played.StartPractice(format=form())
            await deal(played)
            await played.Leave(match_id=played.match_id)
            await bought.balance()
            await operator_of(crowd).Credit(order_id="1", player_id=bought.id, coins=5)
            await registered.Register(username="registered", password="a password")
            await operator_of(crowd).SetSuspended(
                player_id=suspended.id, suspended=True, reason="r"
            )
            await unused.balance()
            stack.admin_sql(EXPIRE, present.id)
            stack.admin_sql("INSERT INTO gateway.lapsed_guests VALUES (%s)", present.id)

            db = Database(stack.database_url("gateway"), "gateway", 1)
            await identity.purge(db)
            await LapsedGuests(db, bus).purge()
            await db.close()

            left = {id for (id,) in stack.admin_sql("SELECT id::text FROM gateway.accounts")}
            assert left == {player.id for player in kept}
            assert stack.admin_sql("TABLE gateway.lapsed_guests") == []
            traces = tables.tables_with(stack, unused.id, "Zephyrine") - tables.IN_TRANSIT
            traces -= {"matchmaker.rematch_bars"}  # which go by themselves
            assert [table for table in traces if not table.startswith("wallet.")] == []
            assert not (await present.ListFriends()).friends
        stack.assert_books_balance()
