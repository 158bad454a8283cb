"""An operator, who calls the gateway's own code to void matches."""

from contextlib import suppress

from cardclash_engine.table.events import EndReason
from cardclash_gateway.admin.operations import Operations
from cardclash_proto.bus.v1.admin_pb2 import ListUnreadable
from cardclash_proto.v1.admin_pb2 import VoidMatchRequest
from cardclash_runtime.errors import ApiError, UnavailableError


class Operator:
    def __init__(self, network):
        self.asked = set()
        self._network = network
        self._answers = set()

    async def void(self, match_id):
        self.asked.add(match_id)
        request = VoidMatchRequest(match_id=match_id, reason="test")
        try:
            await Operations(self._network).void(request, None)
            self._answers.add((match_id, "OK"))
        except ApiError as error:
            self._answers.add((match_id, error.reason))

    async def void_what_is_stuck(self):
        with suppress(UnavailableError):
            for stuck in (await self._network.call("match", ListUnreadable(), None)).stuck:
                await self.void(stuck.match_id)

    def misled(self, replays):
        """A match that the operator was told is void has been refunded."""
        return [
            f"voided as told: match {match_id}"
            for match_id, answer in sorted(self._answers)
            if answer == "OK"
            and match_id in replays
            and replays[match_id].table.ending.reason is not EndReason.SERVER_RESTARTED
        ]
