"""Matches played on the engine, as the match service holds them."""

from cardclash_log import views
from cardclash_match.logs.model import LogRow
from cardclash_proto.log.v1.log_pb2 import Append


def logged(play):
    return views.read_log(play.stored)


def summary(play):
    return views.summary(logged(play))


def log_row(play):
    return LogRow(play.id, 0, logged(play).head, Append(events=play.stored).SerializeToString())
