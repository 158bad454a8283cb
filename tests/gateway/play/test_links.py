import asyncio

from cardclash_gateway.play.links import Links
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.bus import subjects
from cardclash_runtime.ids import new_id
from tests.support.players import WAIT_S
from tests.support.services import bus_of


async def test_a_worker_hears_that_the_gateway_is_alive_before_its_first_mail(servers):
    worker_id, heard = new_id(), asyncio.Queue()
    mailbox = subjects.to_worker(worker_id)
    async with bus_of(servers, "gateway") as bus, bus_of(servers, "match") as worker:
        links = Links(bus, new_id(), overload_lag_s=1)
        for subject in (subjects.GATEWAY_ALIVE, mailbox):
            await worker.client.subscribe(subject, cb=heard.put)
        await worker.client.flush(WAIT_S)
        await links.beat(accepting=True)
        await heard.get()  # a worker that starts after this has missed it

        links.command(worker_id, new_id(), new_id(), AttachRequest(), lambda _: None)
        await links.flush()
        assert (await heard.get()).subject == subjects.GATEWAY_ALIVE
        assert (await heard.get()).subject == mailbox
