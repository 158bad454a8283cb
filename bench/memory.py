"""The memory of a stack's services and NATS."""

import psutil


def memory_mb(stack):
    """By name. Without files mapped into memory, which the kernel drops when it likes."""
    found = {}
    for process in stack.status().processes:
        if process.name != "postgres":
            memory = psutil.Process(process.pid).memory_info()
            found[process.name] = round((memory.rss - memory.shared) / 2**20, 1)
    return found
