import asyncio

import pytest

from cardclash_gateway.play.openings import AT_ONCE, AT_ONCE_WHEN_BUSY, Openings
from cardclash_runtime.errors import UnavailableError


class Gateway:
    def __init__(self, is_busy=False, longest_wait_s=600):
        self.seated, self.opening, self.tasks = set(), [], {}
        self.openings = Openings(self.seated.__contains__, lambda: is_busy, longest_wait_s)

    async def _open(self, player_id):
        async with self.openings.turn(player_id):
            self.opening.append(player_id)
            await asyncio.Event().wait()

    async def arrive(self, *player_ids):
        self.tasks |= {p: asyncio.create_task(self._open(p)) for p in player_ids}
        await self.settle()

    async def finish(self, *player_ids):
        for player_id in player_ids:
            self.tasks[player_id].cancel()
        await self.settle()

    async def settle(self):
        for _ in range(5):
            await asyncio.sleep(0)


@pytest.mark.parametrize(("is_busy", "room"), [(False, AT_ONCE), (True, AT_ONCE_WHEN_BUSY)])
async def test_idle_players_are_served_a_few_at_a_time_in_order(is_busy, room):
    gateway = Gateway(is_busy)
    await gateway.arrive(*range(100))
    assert gateway.opening == list(range(room))
    await gateway.finish(0, room)  # one has its snapshot, and one gives up waiting
    assert gateway.opening[room:] == [room + 1]


async def test_seated_players_never_wait_and_keep_the_idle_waiting():
    gateway = Gateway()
    gateway.seated.update(range(100))
    await gateway.arrive(*range(100), "idle")
    await gateway.finish(*range(100 - AT_ONCE))
    assert gateway.opening == list(range(100))
    await gateway.finish(99)
    assert gateway.opening[-1] == "idle"


async def test_a_waiting_player_whom_a_worker_asks_for_goes_first():
    gateway = Gateway()
    await gateway.arrive(*range(100))
    gateway.seated.add(99)
    gateway.openings.call_the_seated()
    await gateway.settle()
    assert gateway.opening[AT_ONCE:] == [99]


async def test_one_who_has_waited_too_long_is_told_when_to_come_back():
    gateway = Gateway(longest_wait_s=0.01)
    await gateway.arrive(*range(AT_ONCE + 1))
    with pytest.raises(UnavailableError) as caught:
        await gateway.tasks[AT_ONCE]
    assert 1 <= caught.value.retry_after_s <= 4
