"""The engine's enums beside their protobuf twins, which have the same names."""

from enum import Enum
from typing import Any, Generic, TypeVar

from cardclash_engine.game import MadeBy
from cardclash_engine.table.events import EndReason, Kind, OutageCause, Outcome
from cardclash_engine.table.view import Phase
from cardclash_proto.log.v1 import log_pb2
from cardclash_proto.v1 import common_pb2, match_pb2

E = TypeVar("E", bound=Enum)


class Twins(Generic[E]):
    def __init__(self, engine: type[E], proto: Any, prefix: str) -> None:
        self.number: dict[E, Any] = {m: proto.Value(prefix + m.name) for m in engine}
        self.member: dict[int, E] = {n: m for m, n in self.number.items()}


KINDS = Twins(Kind, common_pb2.MatchKind, "MATCH_KIND_")
END_REASONS = Twins(EndReason, match_pb2.EndReason, "END_REASON_")
OUTCOMES = Twins(Outcome, match_pb2.Outcome, "OUTCOME_")
PHASES = Twins(Phase, match_pb2.Phase, "PHASE_")
MADE_BY = Twins(MadeBy, log_pb2.MadeBy, "MADE_BY_")
OUTAGE_CAUSES = Twins(OutageCause, log_pb2.OutageCause, "OUTAGE_CAUSE_")
