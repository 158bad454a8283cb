from dataclasses import replace
from datetime import UTC, datetime

import pytest

from cardclash_match.records.audit import model
from cardclash_match.records.audit.model import MAX_ANSWER_BYTES, ExportKey, Result, StoredMatch
from cardclash_match.records.model import PageStart
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1.admin_pb2 import FindMatchesRequest
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import FIRST_ID, LAST_ID
from cardclash_runtime.paging import Page

NOON = datetime(2026, 1, 1, 12, 0, 0, 123456, UTC)


def finished(*events, announcement=b""):
    log = Append(events=events).SerializeToString()
    result = Result(NOON, "card-clash", 100, "won", ("house",), announcement, log)
    return StoredMatch(LAST_ID, is_live=False, has_log=True, result=result)


def test_a_live_matchs_log_is_never_shown():
    [record] = model.records_that_fit([replace(finished(b"the seed"), is_live=True)])
    assert record.live and not record.events and not record.HasField("result")


def test_a_damaged_announcement_leaves_the_rest_of_the_record():
    [record] = model.records_that_fit([finished(b"event", announcement=b"\xff")])
    assert (record.result.fee, list(record.events)) == (100, [b"event"])
    assert not record.result.HasField("summary")


def test_an_answer_holds_as_many_matches_as_fit():
    assert len(model.records_that_fit([finished(bytes(MAX_ANSWER_BYTES * 2 // 5))] * 3)) == 2


def test_a_log_too_long_for_one_answer_comes_in_parts():
    events = [bytes([n]) * (MAX_ANSWER_BYTES * 2 // 5) for n in range(3)]
    [first] = model.records_that_fit([finished(*events)])
    [rest] = model.records_that_fit([finished(*events)], skip_events=len(first.events))
    assert (first.has_more_events, rest.has_more_events) == (True, False)
    assert [*first.events, *rest.events] == events


def test_an_exports_token_keeps_the_microseconds():
    key = ExportKey(NOON, LAST_ID)
    assert model.read_export_token(key.token) == key
    with pytest.raises(ApiError, match="page_token"):
        model.read_export_token(f"noon_{LAST_ID}")


@pytest.mark.parametrize(
    ("token", "before"),
    [("", (50, FIRST_ID)), (f"49_{LAST_ID}", (49, LAST_ID)), (f"50_{LAST_ID}", (50, FIRST_ID))],
)
def test_no_page_token_takes_a_search_past_the_end_of_its_period(token, before):
    request = FindMatchesRequest(period={"to_ms": 50}, page_token=token)
    assert model.search_for(request, Page(request)).before == PageStart(*before)
