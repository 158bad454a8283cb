import subprocess
import sys

# In a process of its own, since a Heap changes the collector for good.
AFTER_A_LOAD = """
import asyncio, psutil
from cardclash_runtime.service.heap import Heap

def mib():
    return psutil.Process().memory_info().rss >> 20

heap, idle = Heap(), mib()
load = [bytearray(b"x" * 50_000) for _ in range(2000)]
# The few that stay keep the rest from being at the top of the heap.
load = load[::100] + load[-1:]
held = mib()
asyncio.run(heap.tidy())
print(held - idle, mib() - idle)
"""


def test_memory_that_a_load_has_freed_goes_back_to_the_system():
    printed = subprocess.check_output([sys.executable, "-c", AFTER_A_LOAD])
    held_mib, tidied_mib = map(int, printed.split())
    assert tidied_mib < 10
    assert held_mib > 80 or sys.platform != "linux"


def test_a_quiet_process_does_not_keep_its_cycles():
    program = """
import asyncio, weakref
from cardclash_runtime.service.heap import Heap

class Knot:
    pass

heap, knot = Heap(), Knot()
knot.itself, alive = knot, weakref.ref(knot)
del knot
print(alive() is None)
asyncio.run(heap.tidy())
print(alive() is None)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"False", b"True"]


def test_a_steady_load_is_left_alone_a_while_but_growth_and_an_ebb_are_collected():
    program = """
import asyncio, gc
from cardclash_runtime.service.heap import Heap

def collections_after_tidying():
    before = gc.get_stats()[2]["collections"]
    asyncio.run(heap.tidy())
    return gc.get_stats()[2]["collections"] - before

heap, load = Heap(), [[] for _ in range(70_000)]
print(collections_after_tidying(), collections_after_tidying())
load += [[] for _ in range(15_000)]
print(collections_after_tidying())
del load
print(collections_after_tidying())
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == b"1 0 1 1".split()
