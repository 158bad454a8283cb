"""Of the one sealed log that this process keeps."""

from prometheus_client import Gauge

LAG = Gauge("cardclash_seal_lag_seconds", "How long the oldest unsealed row has waited.", ["log"])
SIZE = Gauge("cardclash_seal_leaves", "Leaves in the sealed log.", ["log"])
KEYS = Gauge("cardclash_seal_keys", "Keys that this process signs with. 0 is unsealed.", ["log"])
