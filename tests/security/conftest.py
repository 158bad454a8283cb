from tests.faults.conftest import crowd, stack

__all__ = ["crowd", "stack"]
