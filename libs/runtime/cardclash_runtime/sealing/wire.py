"""How calls about the sealed logs travel."""

from cardclash_proto.bus.v1.calls_pb2 import ListSetAside
from cardclash_proto.v1 import seal_pb2
from cardclash_runtime.bus.subjects import ServiceName

# Both services of release 0.1.0 answer it. See `Bus.call`.
CARRIER = ListSetAside

# How the message of an INTERNAL error starts when the stored tree is at fault.
DAMAGED = "the sealed log is damaged"

KEEPERS: dict[int, ServiceName] = {
    seal_pb2.SEALED_LOG_MATCHES: "match",
    seal_pb2.SEALED_LOG_LEDGER: "wallet",
}
