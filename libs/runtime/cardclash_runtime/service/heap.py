"""Keeps the garbage collector out of the way of a load, and gives memory back after one."""

import ctypes
import gc
import sys
import time

TIDY_S = 10.0
_FEW_BLOCKS = 100_000
# Of the time, under a steady load. Far too little to show in the 99th percentile of a latency.
_MOST_IN_PAUSES = 0.0005

# glibc keeps what is freed unless it is asked. Other C libraries have no such call.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


class Heap:
    """Make it once start-up is over: what is allocated by then is taken to stay for good."""

    def __init__(self) -> None:
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        self._idle_blocks = sys.getallocatedblocks()
        self._peak = self._kept = 0
        self._rests_until_s = 0.0

    def _load(self) -> int:
        return sys.getallocatedblocks() - self._idle_blocks

    async def tidy(self) -> None:
        load = self._load()
        self._peak = max(self._peak, load)
        is_due = time.monotonic() > self._rests_until_s or load > self._kept + _FEW_BLOCKS / 10
        # A full collection pauses for as long as the heap is large, so it waits for the ebb.
        if load < self._peak / 2 or (load < _FEW_BLOCKS and is_due):
            began_s = time.thread_time()
            gc.collect()
            pause_s = time.thread_time() - began_s
            self._rests_until_s = time.monotonic() + pause_s / _MOST_IN_PAUSES
            self._peak = self._kept = self._load()
        if _malloc_trim:
            _malloc_trim(0)
