import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardclash_match.logs import segments
from cardclash_proto.log.v1.archive_pb2 import ArchivedLogs
from cardclash_proto.log.v1.log_pb2 import Append

LOGS = st.dictionaries(st.uuids().map(str), st.lists(st.binary(), max_size=5), min_size=1)


@given(LOGS)
def test_each_log_is_in_its_own_member_and_any_gunzip_reads_them_all(logs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "MEMBER_BYTES", 100)
        segment = segments.pack(logs)
    for match_id, place in segment.places.items():
        assert segments.place_in(segments.pointer_to(place)) == place
        member = segment.data[place.start :][: place.length]
        assert segments.unpack(member)[match_id] == logs[match_id]
    whole = ArchivedLogs.FromString(gzip.decompress(segment.data))
    assert {log.match_id: log.events for log in whole.logs} == logs


def test_no_changed_or_missing_byte_gives_other_events():
    logs = {"a match": [b"one", b"two" * 20]}
    data = segments.pack(logs).data
    for at in range(len(data)):
        with pytest.raises(ValueError, match="cut short"):
            segments.unpack(data[:at])
        try:
            found = segments.unpack(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        except ValueError:
            continue
        assert found == logs


def test_a_member_that_swells_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(segments, "MAX_MEMBER_BYTES", 1000)
    with pytest.raises(ValueError, match="cut short"):
        segments.unpack(segments.pack({"a match": [bytes(2000)]}).data)


@pytest.mark.parametrize("stored", [b"", b"\xff", Append(events=[b"x"]).SerializeToString()])
def test_events_and_junk_point_nowhere(stored):
    assert (segments.place_in(stored), segments.unfold(stored)) == (None, stored)


@given(st.lists(st.binary()))
def test_a_folded_log_unfolds_whole_or_not_at_all(events):
    stored = segments.fold(events)
    assert Append.FromString(segments.unfold(stored)).events == events
    damaged = stored[:-1] + bytes([stored[-1] ^ 1])
    assert segments.unfold(damaged) == damaged
