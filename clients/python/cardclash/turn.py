"""Where release 0.1.0 had this name."""

from cardclash.match import Turn

__all__ = ["Turn"]
