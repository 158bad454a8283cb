"""Receipts through the SDK, against a real stack whose operator holds the database and the key."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import grpc
import psycopg
import pytest

from cardclash import Client, FairnessError, FileError, Mode, Seals, SealState, UnavailableError
from cardclash_log.chain import head_of
from cardclash_proto.v1.history_pb2 import GetMatchLogResponse
from cardclash_proto.v1.seal_pb2 import GetReceiptResponse
from cardclash_seal.checkpoints import Log
from cardclash_seal.notes import Signer
from cardclash_seal.receipts import Receipt
from cardclash_seal.saved import SavedMatch
from tests.audit.running import offline
from tests.sdk.scripted import Refusal, ScriptedGateway
from tests.seal import forging
from tests.seal.restoring import restore
from tests.support.stack import Stack

VERIFIER = Path(__file__).parents[2] / "examples/verify_receipt.mjs"
SECRET, OTHER_SECRET = "s" * 40, "o" * 40
KEY, OTHER_KEY = (
    str(Signer.from_secret(Log.MATCHES.key_name, secret).key) for secret in (SECRET, OTHER_SECRET)
)


@pytest.fixture(scope="module")
def stack():
    with Stack({"match_seal_keys": SECRET, "turn_s": 120, "ready_s": 120}) as stack:
        yield stack


@asynccontextmanager
async def guest(stack, **seals):
    async with Client(stack.grpc, seals=Seals(**{"wait_s": 60} | seals)) as client:
        await client.account.sign_in_as_guest()
        yield client


async def conceded(client):
    match = await client.practice(Mode.REVEALED)
    await anext(match.turns())
    await match.leave()
    return match


@pytest.fixture(scope="module")
def saved(stack, tmp_path_factory):
    """Two matches that one player has played and saved."""
    folder = tmp_path_factory.mktemp("saved")
    (folder / "keys.txt").write_text(f"{KEY}\n")

    async def play():
        async with guest(stack) as client:
            for name in ("other.json", "own.json"):
                match = await conceded(client)
                fairness = (await match.result()).fairness
                assert fairness.ok and fairness.seal.state is SealState.SEALED
                await client.receipts.save(match.id, folder / name)
            assert "agrees with the last checkpoint" in fairness.seal.message

    asyncio.run(play())
    own, other = (SavedMatch.parse((folder / f"{n}.json").read_text()) for n in ("own", "other"))
    return SimpleNamespace(own=own, other=other, keys=folder / "keys.txt")


def tampered(text):
    """Each with the words in which the JavaScript verifier refuses it."""
    true = Receipt.parse(text)
    origin, size, rest = true.note.split("\n", 2)
    for receipt, why in [
        (replace(true, leaf=true.leaf.replace(b"fee 0", b"fee 9")), "not in the log"),
        (replace(true, index=true.index - 1), "not in the log"),
        (replace(true, index=int(size)), "outside the log"),
        (replace(true, proof=true.proof[:-1]), "not in the log"),
        (replace(true, proof=(*true.proof, bytes(32))), "too long"),
        (replace(true, note=f"{origin}\n{int(size) + 1}\n{rest}"), "signature does not hold"),
        (replace(true, note=true.note.replace("— cardclash/m", "— other/m")), "no trusted key"),
    ]:
        yield str(receipt), why


def test_the_verifier_in_javascript_passes_a_receipt_and_no_tampered_one(saved, tmp_path):
    def told(receipt, match_id=saved.own.match_id, events=saved.own.events):
        (file := tmp_path / "receipt").write_text(receipt)
        command = ["node", VERIFIER, file, saved.keys, match_id, head_of(events).hex()]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == (0 if done.stdout.startswith("OK") else 1)
        return done.stdout + done.stderr

    assert told(saved.own.receipt).startswith("OK")
    assert "another match" in told(saved.other.receipt)
    assert "another log" in told(saved.own.receipt, events=saved.other.events)
    for receipt, why in tampered(saved.own.receipt):
        assert why in told(receipt)


def test_a_saved_match_verifies_offline_and_replays(saved, tmp_path):
    file, export = tmp_path / "saved.json", tmp_path / "match.jsonl"
    file.write_text(str(saved.own), encoding="utf-16", newline="\r\n")
    told = offline.json("audit", "verify-receipt", file, "--keys", saved.keys, "--export", export)
    assert (told["ok"], told["not_checked"]) == (True, [])
    assert saved.own.match_id in offline.text("audit", "replay", export)
    assert "The file itself supplied it" in offline.text("audit", "verify-receipt", file)


def test_a_saved_match_that_was_changed_fails_offline(saved, tmp_path):
    own, other, file = saved.own, saved.other, tmp_path / "saved.json"
    for changed, why in [
        (replace(own, receipt=other.receipt), "not for this match"),
        (replace(own, events=other.events), "seals another log"),
        (replace(own, events=own.events[:-1]), "the log does not verify"),
        (replace(own, receipt=""), "unsealed"),
        (replace(own, keys=(OTHER_KEY,)), "no trusted key"),
        *((replace(own, receipt=receipt), "does not hold") for receipt, _ in tampered(own.receipt)),
    ]:
        file.write_text(str(changed))
        assert why in offline.text("audit", "verify-receipt", file, code=1)

    file.write_text(str(own))
    (keys := tmp_path / "keys.txt").write_text(OTHER_KEY)
    assert "no trusted key" in offline.text("audit", "verify-receipt", file, "--keys", keys, code=1)
    for text, why in [
        (str(own)[:-9], "cut short"),
        ("[]", "not a saved receipt"),
        (json.dumps(json.loads(str(own)) | {"version": 2}), "version 2"),
        (json.dumps(json.loads(str(own)) | {"events": [1]}), '"events" must be'),
    ]:
        file.write_text(text)
        assert why in offline.refusal("audit", "verify-receipt", file)


async def test_a_rewritten_history_is_caught_by_a_later_run_that_kept_its_file(stack, tmp_path):
    seen, file = tmp_path / "seen.json", tmp_path / "saved.json"
    async with guest(stack, file=seen) as earlier_run:
        await (first := await conceded(earlier_run)).result()
        edit = forging.changing(first.id, winners=("house",))
        await asyncio.to_thread(forging.rewrite, stack, Log.MATCHES, edit)
        assert (await earlier_run.receipts.save(first.id, file)).state is SealState.BROKEN
    assert "or winner than the log has" in offline.text("audit", "verify-receipt", file, code=1)
    assert SavedMatch.parse(file.read_text()).earlier_checkpoint

    async with guest(stack, file=seen) as client, guest(stack) as newcomer:
        match, unaware = await conceded(client), await conceded(newcomer)
        assert (await unaware.result()).fairness.ok
        for _ in range(2):
            with pytest.raises(FairnessError, match="history was rewritten") as caught:
                await match.result()
        client.receipts.accept(caught.value.result.fairness.seal)
        assert (await match.result()).fairness.ok


async def test_a_log_that_was_cut_short_is_a_rewritten_one(stack):
    async with guest(stack) as client:
        first, second = await conceded(client), await conceded(client)
        await second.result()
        await asyncio.to_thread(forging.rewrite, stack, Log.MATCHES, forging.dropping(second.id))
        assert "history was rewritten" in (await client.receipts.check(first.id)).message


async def test_a_restore_is_reported_only_to_those_who_saw_what_it_lost(stack, caplog):
    async with guest(stack) as early, guest(stack) as late:
        await (kept := await conceded(early)).result()
        own, lost = await conceded(late), await conceded(late)
        await lost.result()
        await asyncio.to_thread(restore, stack, forging.dropping(lost.id))

        assert (await early.receipts.check(kept.id)).state is SealState.SEALED
        fairness = (await own.result()).fairness
        assert (fairness.seal.state, fairness.ok) == (SealState.RESTORED, False)
        assert "restored from a backup, and kept only" in caplog.text
        late.receipts.accept(fairness.seal)
        assert (await own.result()).fairness.ok

        await asyncio.to_thread(restore, stack, forging.resalting)
        assert (await late.receipts.check(own.id)).state is SealState.BROKEN


async def test_a_key_that_was_given_is_the_only_one(stack):
    async with guest(stack, keys=KEY) as right, guest(stack, keys=[OTHER_KEY]) as wrong:
        matches = await conceded(right), await conceded(wrong)
        passed, failed = [(await match.result()).fairness.seal for match in matches]
        assert (passed.state, failed.state) == (SealState.SEALED, SealState.KEY_CHANGED)
        with pytest.raises(ValueError, match="were given"):
            wrong.receipts.accept(failed)


async def test_the_result_does_not_wait_long_for_a_log_that_is_behind(stack):
    async with guest(stack, wait_s=0.3) as client:
        with psycopg.connect(stack.admin_database_url) as sql:
            sql.execute("SELECT FROM match.seal_state FOR UPDATE")
            fairness = (await (match := await conceded(client)).result()).fairness
        assert (fairness.seal.state, fairness.ok) == (SealState.UNCHECKED, True)
        assert (await client.receipts.check(match.id)).state is SealState.SEALED


UNKNOWN_CALL = Refusal(grpc.StatusCode.UNIMPLEMENTED, "")


@asynccontextmanager
async def scripted(saved, *receipts, **seals):
    async with (
        ScriptedGateway() as gateway,
        Client(gateway.address, access_token="t", seals=Seals(**seals)) as client,
    ):
        gateway.will("GetMatchLog", GetMatchLogResponse(events=saved.own.events))
        gateway.will("GetReceipt", *receipts)
        yield gateway, client


@pytest.mark.parametrize("answer", [GetReceiptResponse(), UNKNOWN_CALL])
async def test_an_unsealed_server_is_an_alarm_only_once_a_key_is_pinned(saved, answer, tmp_path):
    seen, match_id = tmp_path / "seen.json", saved.own.match_id
    sealed = GetReceiptResponse(receipt=saved.own.receipt)
    async with scripted(saved, sealed, keys=KEY, file=seen) as (_, client):
        await client.receipts.check(match_id)
    async with scripted(saved, answer, file=seen) as (gateway, client):
        if answer is UNKNOWN_CALL:
            gateway.will("GetSealKeys", UNKNOWN_CALL)
        seal = await client.receipts.check(match_id)
        assert (seal.state, seal.alarming) == (SealState.NO_LONGER_SEALED, True)
        client.receipts.accept(seal)
        seal = await client.receipts.check(match_id)
        assert (seal.state, seal.alarming) == ("unsealed", False)


async def test_a_receipt_that_is_not_this_matchs_is_broken(saved):
    own, other = saved.own, saved.other
    for receipt in (other.receipt, "nonsense", next(tampered(own.receipt))[0]):
        async with scripted(saved, GetReceiptResponse(receipt=receipt), keys=KEY) as (_, client):
            assert (await client.receipts.check(own.match_id)).state is SealState.BROKEN
    async with scripted(saved, GetReceiptResponse(receipt=other.receipt), keys=KEY) as (_, client):
        assert "seals another log" in (await client.receipts.check(other.match_id)).message


async def test_a_match_that_the_server_denies_is_an_alarm_and_is_not_saved(saved, tmp_path):
    denial = Refusal(grpc.StatusCode.NOT_FOUND, "NO_SUCH_MATCH")
    async with scripted(saved, denial, keys=KEY) as (_, client):
        assert (await client.receipts.check(saved.own.match_id)).alarming
        with pytest.raises(UnavailableError, match="no longer has"):
            await client.receipts.save(saved.own.match_id, tmp_path / "saved.json")


def test_a_wrong_file_or_key_is_refused_at_once_and_nothing_is_overwritten(tmp_path):
    (file := tmp_path / "notes.json").write_text('{"mine": 1}')
    for path in (file, tmp_path, tmp_path / "missing" / "seen.json"):
        with pytest.raises(FileError, match=path.name):
            Client(seals=Seals(file=path))
    assert file.read_text() == '{"mine": 1}'
    for keys in ("", "keys.txt", []):
        with pytest.raises(ValueError, match=r"Seals\.keys"):
            Client(seals=Seals(keys=keys))


# Last, since it leaves the stack with another key.
async def test_a_change_of_key_is_reported_until_it_is_accepted(stack, tmp_path):
    seen = tmp_path / "seen.json"
    async with guest(stack, file=seen) as client:
        await (await conceded(client)).result()
    stack.settings["match_seal_keys"] = OTHER_SECRET
    await asyncio.to_thread(lambda: (stack.stop(), stack.start()))
    async with guest(stack, file=seen) as client:
        match = await conceded(client)
        for _ in range(2):
            fairness = (await match.result()).fairness
            assert (fairness.seal.state, fairness.ok) == (SealState.KEY_CHANGED, False)
        await asyncio.to_thread(forging.rewrite, stack, Log.MATCHES)
        assert "rewritten" in (await client.receipts.check(match.id)).message
        client.receipts.accept(fairness.seal)
        seal = await client.receipts.check(match.id)
        assert seal.state is SealState.BROKEN and "key" not in seal.message
