import json

import pytest

from cardclash_gateway.edge.validation import MAX_ITEMS, MAX_JSON_VALUES, parse_json
from cardclash_proto.v1.decks_pb2 import SaveDeckRequest
from cardclash_runtime.errors import ApiError


def parsed(**fields):
    return parse_json(json.dumps(fields, indent=2).encode(), SaveDeckRequest)


def test_the_largest_real_request_is_read():
    assert len(parsed(name="x", cards=[{"cardId": "a", "count": 1}] * MAX_ITEMS).cards) == MAX_ITEMS


def test_commas_brackets_and_quotes_in_text_are_no_values():
    text = '[{,"\\' * 1600
    assert parsed(list=text).list == text


@pytest.mark.parametrize("item", [{}, [], 0, ""])
def test_too_many_values_are_refused_even_in_a_field_that_would_be_ignored(item):
    with pytest.raises(ApiError, match="more than 1000 values"):
        parsed(unknown=[item] * MAX_JSON_VALUES)
