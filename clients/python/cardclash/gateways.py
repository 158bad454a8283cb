"""Where release 0.1.0 had this name."""

from cardclash.tls import Tls

__all__ = ["Tls"]
