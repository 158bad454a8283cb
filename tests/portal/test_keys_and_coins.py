"""API keys and orders, as a portal's engineer and an operator reach them, on two gateways."""

from itertools import count

import grpc
import pytest

from cardclash_gateway import api
from cardclash_proto.v1.keys_pb2 import Scope
from cardclash_runtime.ids import new_id
from tests.audit.running import Commands
from tests.portal.access import ALLOWED
from tests.support.operator import operator_of
from tests.support.players import METHODS, WAIT_S, Crowd, Refused, path_of
from tests.support.stack import Stack

GUARDED = [method for service in (api.ADMIN, api.PORTAL) for method in service.methods]
SCOPES = [name.removeprefix("SCOPE_").lower() for name, number in Scope.items() if number]
GRANT = 1000

_numbers = count()


@pytest.fixture(scope="module")
def stack():
    with Stack({"welcome_grant": GRANT}, replicas={"gateway": 2}) as stack:
        yield stack


@pytest.fixture(scope="module")
def cardclash(stack):
    return Commands(data_dir=stack.data_dir)


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


async def new_key(crowd, *scopes, **terms):
    numbers = [f"SCOPE_{scope.upper()}" for scope in scopes or ["coins"]]
    terms.setdefault("name", f"key{next(_numbers)}")
    return await operator_of(crowd).CreateKey(scopes=numbers, **terms)


def holder(crowd, made, gateway=1):
    return crowd.device(gateway=gateway, headers=[("authorization", f"Bearer {made.token}")])


async def attempt(caller, method):
    """With the least request that passes the checks before the guard. Returns the reason."""
    fields = [f for f in method.input_type.fields if not f.containing_oneof]
    ids = {f.name: new_id() for f in fields if f.name.endswith("_id") and f.type == f.TYPE_STRING}
    data = api.request_class(method)(**ids).SerializeToString()
    try:
        if method.server_streaming:
            open_stream = caller.channel.unary_stream(path_of(method))
            stream = open_stream(data, metadata=caller.metadata, timeout=WAIT_S)
            await stream.read()
            stream.cancel()
        else:
            await caller.send_bytes(method, data)
    except grpc.aio.AioRpcError as error:
        return Refused(error).reason
    except Refused as error:
        return error.reason
    return "OK"


async def test_only_the_right_roles_and_scopes_get_through_to_each_call(crowd):
    assert ALLOWED.keys() == {method.name for method in GUARDED}
    passed = {method.name: set() for method in GUARDED}

    async def try_all(name, caller):
        for method in GUARDED:
            reason = await attempt(caller, method)
            assert reason not in ("INTERNAL", "RATE_LIMITED", "TOKEN_INVALID", None), method.name
            if reason != "FORBIDDEN":
                passed[method.name].add(name)

    operator, member = operator_of(crowd), crowd.device(gateway=2)
    member.session = (await member.Register(username="staff", password="a password")).session
    await try_all("admin key", operator)
    for role in ("support", "auditor", "operator", "player"):
        await operator.SetRole(player_id=member.id, role=f"ROLE_{role.upper()}")
        await try_all(role, member)
    for scope in SCOPES:
        await try_all(scope, holder(crowd, await new_key(crowd, scope), gateway=2))
    assert passed == ALLOWED

    every_scope = holder(crowd, await new_key(crowd, *SCOPES))
    for method in api.ADMIN.methods:
        assert await attempt(every_scope, method) == "FORBIDDEN"


async def test_a_key_opens_no_call_that_a_stranger_cannot_make(crowd):
    key, stranger = holder(crowd, await new_key(crowd, *SCOPES)), crowd.device()
    closed = 0
    for method in METHODS.values():
        if method not in GUARDED and await attempt(stranger, method) == "TOKEN_MISSING":
            assert await attempt(key, method) == "FORBIDDEN", method.name
            closed += 1
    assert closed > 30
