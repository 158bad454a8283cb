"""Paid quick matches through the public API, as a measurement or as the load for something else.

    async with Crowd(addresses, Load(concurrency=50), record=Record()) as crowd:
        crowd.start()
        ...
        await crowd.stop()

`measure` is `cardclash bench`.
"""

from cardclash_bench.crowd import Crowd
from cardclash_bench.load import BenchError, Load, Transport
from cardclash_bench.measurement import Report, Window, measure
from cardclash_bench.tally import AcknowledgedMove, Record, SeenEnding, Tally

__all__ = [
    "AcknowledgedMove",
    "BenchError",
    "Crowd",
    "Load",
    "Record",
    "Report",
    "SeenEnding",
    "Tally",
    "Transport",
    "Window",
    "measure",
]
