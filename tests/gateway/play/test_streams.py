import pytest

from cardclash_gateway.play.players import Player
from cardclash_gateway.play.streams import Stream
from cardclash_link.gateway_end import GatewayEnd
from cardclash_proto.v1.match_pb2 import Match, MatchState
from cardclash_proto.v1.play_pb2 import Snapshot

LIVE = Match(id="live", state=MatchState(match_id="live", turn=1))
OLDER = Match(id="older", state=MatchState(match_id="older", ending={}))


@pytest.mark.parametrize("arrivals", [(LIVE, OLDER), (OLDER, LIVE)], ids=["first", "last"])
async def test_a_snapshot_has_the_live_match_whenever_an_older_ones_ending_arrives(arrivals):
    end = GatewayEnd("gateway", 0, lambda _: None, lambda *_: None)
    stream = Stream(None, max_unread=10, too_slow=None)
    player = Player("player", streams=[stream])
    for match in arrivals:
        end.subscribe(player, match.id, "worker", 0)
        end.found_ended(player, match)
    stream.begin_with(Snapshot())
    assert (await stream.next()).updates[0].snapshot.match == LIVE
