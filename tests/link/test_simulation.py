"""Real gateway ends and worker ends on a faulty bus. The promises are the simulation's assertions.

A test's id has its seed, and `python -m tests.link.simulation SEED` replays the run.
"""

import math
from collections import Counter

import pytest

from cardclash_link import link
from cardclash_link.gateway_end import GatewayEnd
from cardclash_link.link import Arrival, Link
from cardclash_link.worker_end import WorkerEnd
from tests.link.simulation.world import World

SEEDS = range(1, 26)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_link_keeps_its_promises(seed):
    World(seed).run()


def test_a_seed_replays_its_run():
    def story(world):
        return [(c.sent_at_s, c.player_id, c.match_id, c.answers) for c in world.commands]

    assert story(World(1).run()) == story(World(1).run()) != story(World(2).run())


def test_the_seeds_meet_every_fault_and_still_play():
    wanted = {"loss", "repeat", "delay", "partition", "long partition", "hold", "restart"}
    met, applied = Counter(), 0
    for seed in SEEDS:
        world = World(seed).run()
        met += world.network.faults
        applied += sum(command.applied for command in world.commands)
        if wanted <= met.keys() and applied > 300:
            return
    pytest.fail(f"{applied} commands were applied, and the faults were {met}")


def nothing(*arguments):
    return ()


def overlook_gaps(self, number, now_s, receive=Link.receive):
    arrival = receive(self, number, now_s)
    return Arrival.IN_ORDER if arrival is Arrival.AFTER_LOSS else arrival


def answer_gap_with_gap(self, message, now_s, matches, receive=WorkerEnd.receive):
    if message.lost:
        self._links[message.gateway_id].skip_number()
    return receive(self, message, now_s, matches)


# What is broken, and the broken promise that must give it away.
MUTATIONS = {
    "late messages count": (link, "NEW_COUNT_AFTER_S", 0, "view goes backwards|command is stale"),
    "no count starts again": (link, "NEW_COUNT_AFTER_S", math.inf, "held absent|lost for good"),
    "gaps are overlooked": (Link, "receive", overlook_gaps, "news is missed|missing unnoticed"),
    "no number is skipped": (Link, "skip_number", nothing, "ending is never shown|lost for good"),
    "a gap answers a gap": (
        WorkerEnd,
        "receive",
        answer_gap_with_gap,
        "keeps breaking|held absent",
    ),
    "silence is ignored": (WorkerEnd, "give_up_on_silent", nothing, "stay present|unnoticed"),
    "nobody is asked for": (WorkerEnd, "ask_to_subscribe", nothing, "held absent"),
    "a gap renews nothing": (GatewayEnd, "_subscribe_again", nothing, "news is missed"),
    "nothing is doubted": (GatewayEnd, "doubts", nothing, "ending is never shown"),
    "commands wait for ever": (GatewayEnd, "_hand_back", nothing, "command is not answered"),
}


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_the_simulation_catches_a_broken_machine(mutation, monkeypatch):
    *patch, symptom = MUTATIONS[mutation]
    monkeypatch.setattr(*patch)
    with pytest.raises(AssertionError, match=symptom):
        for seed in SEEDS:
            World(seed).run()
