"""Outlives `cardclash up` just long enough to end what it started, even after kill -9.

Standard input is a pipe that only `up` writes to, with a line `+PID SIGNAL` when a child starts and
`-PID` when it has ended. It closes when `up` is gone, however that came about.
"""

import signal
import sys
import time
from contextlib import suppress

GRACE_S = 3.0


def end_families(stop_signals: dict[int, int]) -> None:
    """Send each process its signal, then kill whatever is left of it and its descendants."""
    import psutil

    family: list[psutil.Process] = []
    for pid, stop_signal in stop_signals.items():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            family += [process, *process.children(recursive=True)]
            process.send_signal(stop_signal)
    for process in family:
        with suppress(psutil.Error):
            process.resume()
    deadline = time.monotonic() + GRACE_S
    for process in family:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
            process.kill()


def main() -> None:
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    children: dict[int, int] = {}
    for line in sys.stdin:
        pid, *stop_signal = map(int, line.split())
        if pid > 0:
            children[pid] = stop_signal[0]
        else:
            children.pop(-pid, None)
    if children:
        end_families(children)


if __name__ == "__main__":
    main()
