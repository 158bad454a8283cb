"""A player who has streams here, and which of them is told what."""

from dataclasses import dataclass, field

import structlog

from cardclash_gateway.play.streams import Stream
from cardclash_link.gateway_end import Follower
from cardclash_proto.v1.play_pb2 import Update

log = structlog.get_logger()


@dataclass(slots=True)
class Player(Follower):
    streams: list[Stream] = field(default_factory=list)
    # Settlements that have overtaken their match's ending, by match id.
    early_settlements: dict[str, Update] = field(default_factory=dict)

    @property
    def has_several_streams(self) -> bool:
        return len(self.streams) > 1

    @property
    def is_attached(self) -> bool:
        return all(stream.takes_commands for stream in self.streams)

    def tell(self, update: Update) -> None:
        if update.HasField("settlement") and update.settlement.match_id in self.subscriptions:
            self.early_settlements[update.settlement.match_id] = update
            return
        for stream in tuple(self.streams):
            stream.push(update)

    def show(self, match_id: str, update: Update, is_whole: bool) -> None:
        live = self.subscriptions
        if match_id not in live:
            log.info("ending delivered", match_id=match_id, player_id=self.id)
        for stream in tuple(self.streams):
            if is_whole and (stream.match_id not in live or match_id in live):
                stream.match_id = match_id
            if is_whole or stream.match_id == match_id:
                stream.push(update)
        if self.early_settlements and (early := self.early_settlements.pop(match_id, None)):
            self.tell(early)
