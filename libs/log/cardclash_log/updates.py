"""How a MatchState brings a Match up to date."""

from cardclash_log.games import BY_FIELD
from cardclash_proto.v1.match_pb2 import Match, MatchState


def split(state: MatchState) -> tuple[MatchState, MatchState]:
    """What each update replaces, and the lists that it adds to."""
    rest, lists = MatchState(), MatchState()
    rest.CopyFrom(state)
    if field := state.WhichOneof("view"):
        view = getattr(rest, field)
        for name in BY_FIELD[field].growing_lists:
            if entries := getattr(view, name):
                getattr(getattr(lists, field), name).extend(entries)
                view.ClearField(name)
    return rest, lists


def updated(match: Match, news: MatchState) -> Match:
    out = copy_of(match)
    out.state.CopyFrom(split(match.state)[1])
    out.state.MergeFrom(news)
    return copy_of(out)


def copy_of(match: Match) -> Match:
    """A message keeps the memory of all that it has ever held, and of whatever it is part of."""
    return Match.FromString(match.SerializeToString())
