"""A worker's real hosting code around one match, with no database, bus or clock."""

from cardclash_log import views
from cardclash_match.hosting.audience import Audience
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.live import LiveMatch
from cardclash_proto.bus.v1.link_pb2 import SeatRequest
from cardclash_proto.bus.v1.spectators_pb2 import PublicViews, Watching

WORKER = "worker"


class Worker:
    def __init__(self, play, game=None):
        logged = views.read_log(play.stored[:1])
        logged = logged._replace(table=logged.table._replace(game=game or logged.table.game))
        self.match = LiveMatch(logged, 1, 0, ["Ana", "Bo", "Cy", "Di"])
        self.now_s = 0.0
        self.sent = []  # (subject, PublicViews)
        self.told_players = []
        self.matches = {}
        self.audience = Audience(self.matches, WORKER, self._publish, lambda: self.now_s)
        self.journal = Journal(self, self.matches, self._tell, 3600, audience=self.audience)
        self.host = Host(self.matches, self.journal, lambda: self.now_s)
        self.host.add(self.match)
        self.seats = range(len(play.start.occupants))

    @property
    def table(self):
        return self.match.table

    async def commit(self, *_):
        pass

    async def _publish(self, subject, message):
        self.sent.append((subject, PublicViews.FromString(message.SerializeToString())))

    async def _tell(self, mail):
        self.told_players += [message.SerializeToString() for message in mail.values()]

    async def watched_from(self, gateway_id):
        if await self.audience.answer(Watching(gateway_id=gateway_id, match_ids=[self.match.id])):
            await self.journal.flush()

    async def ask(self, seat, **request):
        player_id = self.table.start.occupants[seat].player_id
        self.host.handle(
            "players", SeatRequest(player_id=player_id, match_id=self.match.id, **request)
        )
        await self.journal.flush()

    async def deal(self, entropy=b""):
        for seat in self.seats:
            await self.ask(seat, subscribe=True)
            await self.ask(seat, command={"ready": {"entropy": entropy}})

    async def move(self, seat, slot=0, boost=False, turn=None):
        turn = turn or self.table.turn
        if self.table.game.has_choices:
            await self.ask(seat, command={"lock_in": {"clash": turn, "slot": slot, "boost": boost}})
        else:
            await self.ask(seat, command={"flip": {"turn": turn}})

    def wait_for_turn(self):
        self.now_s = max(self.now_s, self.table.opens_at_ms / 1000 + 0.01)

    async def turn(self):
        self.wait_for_turn()
        for seat in self.seats:
            await self.move(seat)
