import re
from importlib import resources

from cardclash_engine.game import Refusal
from cardclash_gateway import api
from cardclash_gateway.transport.status import code_name, status_of
from cardclash_runtime.errors import ApiError


def proto_text(name):
    return (
        resources.files("cardclash_proto")
        .joinpath(name.removeprefix("cardclash_proto/"))
        .read_text()
    )


DOCUMENTED = {
    reason: code
    for code, reason in re.findall(
        r"// ([A-Z_]{5,})\. .*\n(?:  //.*\n)*  ERROR_REASON_(\w+) =", proto_text("v1/errors.proto")
    )
}


def test_every_reason_has_the_status_code_that_its_comment_gives():
    assert len(DOCUMENTED) == proto_text("v1/errors.proto").count("  ERROR_REASON_") - 1
    assert {reason: code_name(reason) for reason in DOCUMENTED} == DOCUMENTED


def test_every_error_that_an_rpc_lists_and_every_refusal_is_a_reason():
    listed = {refusal.value for refusal in Refusal}
    for service in api.SERVICES:
        for errors in re.findall(r"Errors: ([A-Z_,/\s]+)\.", proto_text(service.file.name)):
            listed |= set(re.findall(r"[A-Z_]+", errors))
    assert listed - set(DOCUMENTED) == set()


def test_a_long_message_is_cut_to_fit_the_trailers():
    assert status_of(ApiError("INVALID_DECK", "é" * 5000)).message == "é" * 800 + "…"
