"""The API's enums, with short names. Each equals the number in the protobuf messages."""

from enum import IntEnum

from cardclash_log.games import BY_MODE
from cardclash_proto.v1 import common_pb2, lobby_pb2, match_pb2, queue_pb2, tournaments_pb2


class Game(IntEnum):
    CARD_CLASH = common_pb2.GAME_CARD_CLASH
    CLASH_CARDZ = common_pb2.GAME_CLASH_CARDZ


class Mode(IntEnum):
    """A way to play. Each belongs to one game, so naming the mode is enough."""

    REVEALED = common_pb2.MODE_REVEALED
    BLIND = common_pb2.MODE_BLIND
    ONE_VS_ONE = common_pb2.MODE_ONE_VS_ONE
    TWO_VS_TWO = common_pb2.MODE_TWO_VS_TWO

    @property
    def game(self) -> Game:
        return Game(BY_MODE[self].api_game)

    @property
    def seats(self) -> int:
        return BY_MODE[self].seats[common_pb2.Mode.ValueType(self)]

    def at_fee(self, fee: int) -> common_pb2.Format:
        game, mode = common_pb2.Game.ValueType(self.game), common_pb2.Mode.ValueType(self)
        return common_pb2.Format(game=game, mode=mode, fee=fee)


class BotLevel(IntEnum):
    EASY = queue_pb2.BOT_LEVEL_EASY
    STRONG = queue_pb2.BOT_LEVEL_STRONG


class TicketState(IntEnum):
    QUEUED = queue_pb2.TICKET_STATE_QUEUED
    MATCHED = queue_pb2.TICKET_STATE_MATCHED
    CANCELLED = queue_pb2.TICKET_STATE_CANCELLED
    DROPPED = queue_pb2.TICKET_STATE_DROPPED


class LobbyState(IntEnum):
    OPEN = lobby_pb2.LOBBY_STATE_OPEN
    STARTED = lobby_pb2.LOBBY_STATE_STARTED
    CLOSED = lobby_pb2.LOBBY_STATE_CLOSED
    EXPIRED = lobby_pb2.LOBBY_STATE_EXPIRED


class TournamentState(IntEnum):
    OPEN = tournaments_pb2.TOURNAMENT_STATE_OPEN
    RUNNING = tournaments_pb2.TOURNAMENT_STATE_RUNNING
    FINISHED = tournaments_pb2.TOURNAMENT_STATE_FINISHED
    CALLED_OFF = tournaments_pb2.TOURNAMENT_STATE_CALLED_OFF


class EntryState(IntEnum):
    NONE = tournaments_pb2.ENTRY_STATE_UNSPECIFIED  # never made, or withdrawn
    ENTERED = tournaments_pb2.ENTRY_STATE_ENTERED
    WAITING = tournaments_pb2.ENTRY_STATE_WAITING
    CALLED = tournaments_pb2.ENTRY_STATE_CALLED
    PLAYING = tournaments_pb2.ENTRY_STATE_PLAYING
    OUT = tournaments_pb2.ENTRY_STATE_OUT
    WON = tournaments_pb2.ENTRY_STATE_WON
    REFUNDED = tournaments_pb2.ENTRY_STATE_REFUNDED


class Phase(IntEnum):
    READYING = match_pb2.PHASE_READYING
    PLAYING = match_pb2.PHASE_PLAYING
    PAUSED = match_pb2.PHASE_PAUSED
    ENDED = match_pb2.PHASE_ENDED


class Outcome(IntEnum):
    WIN = match_pb2.OUTCOME_WIN
    LOSS = match_pb2.OUTCOME_LOSS
    DRAW = match_pb2.OUTCOME_DRAW
    VOID = match_pb2.OUTCOME_VOID


class EndReason(IntEnum):
    WON = match_pb2.END_REASON_WON
    DRAWN = match_pb2.END_REASON_DRAWN
    LEFT = match_pb2.END_REASON_LEFT
    DISCONNECTED = match_pb2.END_REASON_DISCONNECTED
    LEFT_EARLY = match_pb2.END_REASON_LEFT_EARLY
    ABANDONED = match_pb2.END_REASON_ABANDONED
    SERVER_RESTARTED = match_pb2.END_REASON_SERVER_RESTARTED
    OUTAGE = match_pb2.END_REASON_OUTAGE
    EXPIRED = match_pb2.END_REASON_EXPIRED
