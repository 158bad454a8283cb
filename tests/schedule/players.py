"""A few players with few coins. They act only on what the services have told them."""

import itertools
from contextlib import suppress

from cardclash import Game, Mode
from cardclash_bench import AcknowledgedMove, Record, SeenEnding
from cardclash_engine.card_clash.model import Pick
from cardclash_engine.clash_cardz.model import Flip
from cardclash_proto.bus.v1.calls_pb2 import Adjust, Caller, GetActivity, OpenAccounts
from cardclash_proto.bus.v1.link_pb2 import SeatRequest
from cardclash_proto.v1 import match_pb2, queue_pb2
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import new_id

FEE = 100

_GATEWAY = "gateway"
_PLAYERS = 8
_LEAVE_RATE = 0.01


class Players:
    def __init__(self, network, draw, deck_ids):
        self.ids = sorted(new_id() for _ in range(_PLAYERS))
        self.record = Record()
        self._network = network
        self._draw = draw
        self._deck_ids = deck_ids
        self._modes = draw.sample(list(Mode), 2)
        self._numbers = itertools.count(1)
        self.last_match = {}
        self._last_join = {}
        self._seats = {}
        self._states = {}
        self._unanswered = {}

    async def call(self, service, request, player_id=""):
        with suppress(ApiError):
            caller = Caller(player_id=player_id, name="someone", connected=True)
            return await self._network.call(service, request, None, caller)
        return None

    async def sign_up(self):
        await self.call("wallet", OpenAccounts(welcome=dict.fromkeys(self.ids, True)))

    def new_request_id(self):
        return str(next(self._numbers))

    def any_mode(self):
        return self._draw.choice(self._modes)

    def deck_for(self, format):
        return self._draw.choice(self._deck_ids) if Game(format.game) is Game.CLASH_CARDZ else ""

    async def join(self, player_id, practice_rate=0.05):
        draw = self._draw
        is_practice = draw.random() < practice_rate
        format = self.any_mode().at_fee(0 if is_practice else FEE)
        request = (queue_pb2.StartPracticeRequest if is_practice else queue_pb2.JoinQueueRequest)(
            request_id=self.new_request_id(), format=format, deck_id=self.deck_for(format)
        )
        if draw.random() < 0.15:
            request = self._last_join.get(player_id, request)
        self._last_join[player_id] = request
        await self.call("matchmaker", request, player_id)

    async def look(self, player_id):
        """As a new stream does. It also shows the matchmaker that the player is still there."""
        return await self.call("matchmaker", GetActivity(), player_id)

    async def cancel(self, player_id):
        snapshot = await self.look(player_id)
        if snapshot and snapshot.ticket.id:
            request = queue_pb2.CancelQueueRequest(ticket_id=snapshot.ticket.id)
            await self.call("matchmaker", request, player_id)

    async def adjust(self, player_id):
        """An operator's debit can leave a queued player unable to pay."""
        amount = self._draw.choice((-2 * FEE, -FEE, FEE))
        account, key = f"player:{player_id}", str(next(self._numbers))
        await self.call("wallet", Adjust(key=key, account=account, amount=amount, reason="test"))

    def play(self, worker, rate):
        """Each seat on this worker acts with probability `rate`. Returns whether any did."""
        acted = False
        for match_id, match in sorted(worker.host.matches.items()):
            for player_id, gateways in match.subscribers.gateways.items():
                if self._draw.random() >= rate or match.table.ending:
                    continue
                request = SeatRequest(player_id=player_id, match_id=match_id)
                if not gateways:
                    request.subscribe = True
                elif not self._choose(request.command, match_id, player_id):
                    continue
                worker.host.handle(_GATEWAY, request)
                acted = True
        return acted

    def _choose(self, command, match_id, player_id):
        if (state := self._states.get((match_id, player_id))) is None:
            return False
        seat = self._seats[match_id, player_id]
        if state.seats[seat].acted or state.phase == match_pb2.PHASE_ENDED:
            return False
        command.id = next(self._numbers)
        if len(state.seats) == 2 and self._draw.random() < _LEAVE_RATE:
            command.leave.match_id = match_id
            return True
        if state.phase == match_pb2.PHASE_READYING:
            command.ready.entropy = self._draw.randbytes(8)
            return True
        if state.HasField("card_clash"):
            move = Pick(self._draw.choice([n for n, c in enumerate(state.card_clash.hand) if c]))
            command.lock_in.clash, command.lock_in.slot = state.turn, move.slot
        else:
            move = Flip()
            command.flip.turn = state.turn
        self._unanswered[command.id] = AcknowledgedMove(match_id, seat, state.turn, move)
        return True

    def receive(self, message):
        for delivery in message.deliveries:
            player_id, update = delivery.player_id, delivery.update
            state = update.match_state
            if update.HasField("match"):
                state = update.match.state
                self.last_match[player_id] = update.match
                self._seats[state.match_id, player_id] = update.match.seat
            self._states[state.match_id, player_id] = state
            if state.HasField("ending"):
                seat, head = self._seats[state.match_id, player_id], state.proof.log_head
                seen = SeenEnding(state.match_id, seat, player_id, state.ending, head)
                self.record.endings.append(seen)
        for answer in message.answers:
            if (move := self._unanswered.pop(answer.id, None)) and not answer.HasField("error"):
                self.record.moves.append(move)
