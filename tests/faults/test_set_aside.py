"""Events that cannot be handled."""

import asyncio

from cardclash_runtime.bus import subjects
from tests.faults.harness import FEE, GRANT, transfers, until
from tests.support.operator import metric, operator_of
from tests.support.players import play_turn
from tests.support.services import bus_of

SETTINGS = {"sweep_s": 0.5}


def set_aside(stack, service):
    return metric(stack, "cardclash_set_aside_events", service)


async def test_an_event_that_failed_is_handled_once_when_it_is_redriven(crowd, stack):
    leaver, winner = await crowd.quick_match(FEE)
    await play_turn(leaver, winner)
    operator = operator_of(crowd)
    # Too young for the wallet's sweep, which would otherwise race the operator.
    stack.admin_sql("UPDATE wallet.open_pots SET at = at + interval '1 h'")
    stack.admin_sql("ALTER TABLE wallet.settlements ADD CONSTRAINT bug CHECK (false) NOT VALID")

    await leaver.Leave(match_id=leaver.match_id)
    await until(set_aside, stack, "wallet")
    [stuck] = (await operator.ListStuck(older_than_s=600)).stuck
    assert (stuck.service, stuck.kind, stuck.match_id) == ("wallet", "set_aside", leaver.match_id)
    assert (await operator.Redrive()).redriven == 0

    stack.admin_sql("ALTER TABLE wallet.settlements DROP CONSTRAINT bug")
    assert (await operator.Redrive()).redriven == 1
    assert (await winner.feed.settlement()).balance == GRANT + FEE
    assert transfers(stack, winner.match_id) == ["fee", "payout"]
    await until(lambda: set_aside(stack, "wallet") == 0)


async def test_poison_is_set_aside_and_counted_and_blocks_nothing(crowd, stack):
    consumed = subjects.CONSUMES
    for subject in {subject for consumes in consumed.values() for subject in consumes}:
        async with bus_of(stack, subject.split(".")[1]) as bus:
            for _ in range(2):
                await bus.client.jetstream().publish(subject, b"\xff is no event", timeout=60)

    players = await crowd.quick_match(FEE)
    await asyncio.gather(*(player.play_out() for player in players))
    await players[0].feed.settlement()

    for service, consumes in consumed.items():
        await until(lambda s=service, c=consumes: set_aside(stack, s) == len(c))
        await until(lambda s=service: metric(stack, "cardclash_consumer_lag_events", s) == 0)
    assert len((await operator_of(crowd).ListStuck(older_than_s=600)).stuck) == 6
    assert [process.label for process in stack.status().processes if process.restarts] == []
