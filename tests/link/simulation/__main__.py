"""More seeds than the tests run: `python -m tests.link.simulation FIRST [LAST]`."""

import sys

from tests.link.simulation.world import World

first, last = int(sys.argv[1]), int(sys.argv[-1])
for seed in range(first, last + 1):
    try:
        World(seed).run()
    except AssertionError as broken:
        broken.add_note(f"seed {seed}")
        raise
print(f"Seeds {first} to {last} kept every promise.")
