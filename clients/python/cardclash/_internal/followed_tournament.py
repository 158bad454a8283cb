"""A tournament as the server has told it so far, with the player's matches in it."""

from collections import deque

from cardclash._internal.followed_match import FollowedMatch
from cardclash._internal.news import News
from cardclash_proto.v1.tournaments_pb2 import Tournament

# More than the rounds of the largest bracket, with their replays.
_MATCHES_KEPT = 100


class FollowedTournament:
    def __init__(self, info: Tournament, poll_s: float) -> None:
        self.info = info
        self.fingerprint = info.fingerprint  # as it was first seen
        self.entropy = b""  # if this client has made the entry
        self.news = News(poll_s)
        self.unplayed: deque[FollowedMatch] = deque(maxlen=_MATCHES_KEPT)

    def update(self, info: Tournament) -> None:
        if info.revision >= self.info.revision:
            self.info = info
            self.news.announce()

    def add_match(self, match: FollowedMatch) -> None:
        if match.info.tournament_id == self.info.id and match not in self.unplayed:
            self.unplayed.append(match)
            self.news.announce()
