"""Keeps the garbage collector out of the way of a load, and gives memory back after one."""

import ctypes
import gc
import sys

TIDY_S = 10.0

# glibc keeps what is freed unless it is asked. Other C libraries have no such call.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


class Heap:
    """Make it once start-up is over: what is allocated by then is taken to stay for good."""

    def __init__(self) -> None:
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        self._idle_blocks = self._peak_blocks = sys.getallocatedblocks()

    async def tidy(self) -> None:
        blocks = sys.getallocatedblocks()
        self._peak_blocks = max(self._peak_blocks, blocks)
        # A full collection pauses for as long as the heap is large, so it waits for the ebb.
        if blocks < (self._idle_blocks + self._peak_blocks) / 2:
            gc.collect()
            self._peak_blocks = sys.getallocatedblocks()
        if _malloc_trim:
            _malloc_trim(0)
