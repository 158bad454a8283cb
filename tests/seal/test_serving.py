"""The sealed logs as players, auditors and strangers reach them. The ledger's runs unsealed."""

import asyncio
import base64
import urllib.error
import urllib.request

import pytest

from cardclash_audit.connection import Access, connect
from cardclash_proto.v1 import seal_pb2
from cardclash_proto.v1.admin_pb2 import ListLeavesRequest
from cardclash_runtime.ids import new_id
from cardclash_seal.checkpoints import Log, open_checkpoint
from cardclash_seal.leaves import Leaf, Transfer
from cardclash_seal.notes import parse_keys
from cardclash_seal.receipts import Receipt
from tests.audit.running import Commands
from tests.support.players import Crowd, refused
from tests.support.seals import assert_sealed
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def stack():
    settings = {"wallet_seal_keys": "", "turn_s": 120, "ready_s": 120, "grace_s": 120}
    with Stack(settings, replicas={"match": 2}) as stack:
        yield stack


def get(stack, path):
    try:
        with urllib.request.urlopen(f"{stack.web}/seals/{path}", timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


async def test_a_match_s_receipt_is_for_its_players_and_staff_and_extends_what_was_public(stack):
    cardclash = Commands(data_dir=stack.data_dir)
    stranger = Commands(data_dir="/nonexistent", server=stack.grpc)
    keys = parse_keys(await asyncio.to_thread(stranger.text, "audit", "keys"))
    assert parse_keys(get(stack, "keys")[1]) == keys
    note = await asyncio.to_thread(stranger.text, "audit", "checkpoint", "--log=matches")
    old = open_checkpoint(note, Log.MATCHES, keys)
    assert (
        open_checkpoint(get(stack, "matches/checkpoint")[1], Log.MATCHES, keys).origin == old.origin
    )

    async with Crowd(stack) as crowd:
        ana, ben = await crowd.quick_match(100)
        match_id = ana.match_id
        with refused("MATCH_LIVE"):
            await ana.GetReceipt(match_id=match_id)
        await ben.Leave(match_id=match_id)
        await ana.feed.settlement()
        await assert_sealed(stack)
        receipt = Receipt.parse((await ana.GetReceipt(match_id=match_id)).receipt)
        head = (await ana.GetMatchLog(match_id=match_id)).head
        with refused("NO_SUCH_MATCH"):
            await (await crowd.guest()).GetReceipt(match_id=match_id)
        with refused("TOKEN_MISSING"):
            await crowd.device().GetReceipt(match_id=match_id)
        with refused("INVALID_REQUEST"):
            await crowd.device().GetCheckpoint()

    new, ending = receipt.verify(Log.MATCHES, keys), Leaf.parse(receipt.leaf).content
    assert (ending.match_id, ending.head) == (match_id, head)
    _, proof = get(stack, f"matches/consistency/{old.size}/{new.size}")
    new.verify_extends(old, list(map(base64.b64decode, proof.split())))
    printed = await asyncio.to_thread(cardclash.text, "audit", "receipt", match_id)
    assert Receipt.parse(printed).leaf == receipt.leaf
    assert "no match" in await asyncio.to_thread(cardclash.refusal, "audit", "receipt", new_id())


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("matches/consistency/2/1", 400),
        (f"matches/consistency/1/{'9' * 19}", 400),
        (f"matches/{'0' * 16}/checkpoint", 400),
        ("other/checkpoint", 404),
    ],
)
def test_a_wrong_get_is_refused(stack, path, status):
    assert get(stack, path)[0] == status


async def test_with_no_key_a_log_says_so_and_still_has_its_order(stack):
    assert get(stack, "ledger/checkpoint") == (404, "this log runs unsealed\n")
    assert "running unsealed" in stack.log("wallet")
    run = Commands(data_dir=stack.data_dir).run
    told = await asyncio.to_thread(run, "audit", "checkpoint", "--log=ledger", code=1)
    assert "unsealed" in told.stderr
    await assert_sealed(stack)
    told = await asyncio.to_thread(run, "audit", "reconcile", "--from", "1m ago")
    assert "The log of ledger is unsealed" in told.stdout
    assert told.stdout.endswith("OK: the logs and the ledger agree. They are unsealed.\n")
    async with connect(Access.local(stack.data_dir)) as admin:
        request = ListLeavesRequest(log=seal_pb2.SEALED_LOG_LEDGER)
        page = await admin.call(lambda stub: stub.ListLeaves, request)
    contents = [Leaf.parse(leaf).content for leaf in page.leaves]
    assert not page.checkpoint and any(isinstance(one, Transfer) for one in contents)
