"""`audit witness`, run as a stranger against an operator who has the database and the keys."""

import asyncio
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise

import pytest

from cardclash import Retry
from cardclash_audit import connection, witness_folder
from cardclash_audit.witness_folder import Kept, Sighting, locked
from cardclash_seal.checkpoints import Checkpoint, Log, open_checkpoint
from cardclash_seal.leaves import Beginning, Leaf
from cardclash_seal.notes import Note, Signer, parse_keys
from tests.audit.running import Commands
from tests.seal import forging
from tests.stack.commands import wait_until
from tests.support.edits import sealing_held
from tests.support.seals import assert_sealed
from tests.support.stack import Stack

OLD, NEW = (f"{word} " * 10 + "secret" for word in ("old", "new"))
_numbers = count()


@pytest.fixture(scope="module")
def stack():
    with Stack({"wallet_seal_keys": OLD}) as stack:
        yield stack


def look(stack, folder, *options, code=0):
    """The verdict on the ledger."""
    stranger = Commands(data_dir="/nonexistent", server=stack.grpc)
    return stranger.json("audit", "witness", folder, *options, code=code)["logs"][1]


def grow(stack, folder):
    """Seals a transfer, and has the witness see it."""
    fund = "admin", "fund-house", 5, "--reason=more", f"--key={next(_numbers)}"
    transfer_id = Commands(data_dir=stack.data_dir).json(*fund)["transfer_id"]
    sealed = "SELECT position FROM wallet.seal_leaves WHERE key = %s"
    [(index,)] = wait_until(lambda: stack.admin_sql(sealed, str(transfer_id)))
    wait_until(lambda: look(stack, folder)["size"] > index)
    return transfer_id


@pytest.fixture(scope="module")
def seen(stack, tmp_path_factory):
    """A folder that has seen the ledger at three sizes, and the transfers in between."""
    folder = tmp_path_factory.mktemp("witness") / "a folder"
    asyncio.run(assert_sealed(stack))
    assert look(stack, folder)["status"] == "first"
    return folder, [grow(stack, folder) for _ in range(2)]


@pytest.fixture
def folder(seen, tmp_path):
    return shutil.copytree(seen[0], tmp_path / "copy")


def kept(folder):
    return Kept.model_validate_json((folder / "ledger.json").read_text())


def test_it_saves_checkpoints_that_other_tools_can_read(stack, folder):
    verdict = look(stack, folder)
    note = (folder / "ledger.checkpoint").read_text()
    checkpoint = open_checkpoint(note, Log.LEDGER, parse_keys("\n".join(verdict["keys"])))
    assert (verdict["status"], verdict["size"]) == ("extends", checkpoint.size)


def test_a_rewritten_and_re_signed_history_is_a_fork_with_evidence(stack, seen, folder):
    before = kept(folder)
    with forging.forged(stack, Log.LEDGER, forging.changing(seen[1][0], kind="grant")):
        same_size = look(stack, folder, code=1)
        grow(stack, folder.with_name("a newcomer"))
        longer = look(stack, folder, code=1)
    assert (same_size["status"], longer["status"], kept(folder)) == ("forked", "forked", before)
    [file] = (folder / "evidence").iterdir()
    evidence = json.loads(file.read_text())
    notes = evidence["kept"]["sightings"][-1]["note"], evidence["server"]["checkpoint"]
    old, new = (open_checkpoint(note, Log.LEDGER, before.trusted) for note in notes)
    assert old.origin == new.origin and old.root != new.root
    assert look(stack, folder)["status"] == "extends"


def test_a_log_that_shrinks_or_is_replaced_is_reported(stack, folder):
    origin = Log.LEDGER.origin(bytes(8))
    with forging.forged(stack, Log.LEDGER, lambda leaves: leaves[:2]):
        assert look(stack, folder, code=1)["status"] == "shrunk"
    with forging.forged(
        stack, Log.LEDGER, lambda leaves: [Leaf(0, b"", Beginning(origin, None)), *leaves[1:]]
    ):
        assert look(stack, folder, code=1)["status"] == "replaced"


def restored_at(size, number, edit=list):
    def restore(leaves):
        beginning = Beginning(Log.LEDGER.origin(bytes([number]) * 8), None)
        return [*edit(leaves[:size]), Leaf(leaves[-1].filed_ms, b"", beginning)]

    return restore


def test_restores_are_followed_and_cannot_hide_a_rewrite_of_what_they_keep(stack, folder):
    *_, middle, last = (one.checkpoint.size for one in kept(folder).sightings)
    with forging.forged(stack, Log.LEDGER, restored_at(middle, 1, forging.resalting)):
        assert look(stack, folder, code=1)["status"] == "forked"
    with forging.forged(stack, Log.LEDGER, restored_at(middle, 2)):
        first = look(stack, folder, code=4)
        assert look(stack, folder)["status"] == "extends"
    # A later backup brings back leaves where the witness has since seen the other beginning.
    with forging.forged(stack, Log.LEDGER, restored_at(last, 3)):
        second = look(stack, folder, code=4)
    assert (first["status"], first["lost"]) == ("restored", last - middle)
    assert second["status"] == "restored" and second["lost"] >= 1


def test_a_log_that_has_not_grown_for_hours_is_reported(stack, folder, monkeypatch):
    with sealing_held(stack):
        [(size,)] = stack.admin_sql("SELECT max(size) FROM wallet.seal_heads")
        wait_until(lambda: look(stack, folder)["size"] == size)
        monkeypatch.setattr("cardclash_audit.witness.STALLED_AFTER_MS", -1)
        told = Commands(server=stack.grpc).text("audit", "witness", folder, code=1)
    assert "ledger: STALLED: nothing has been sealed since" in told


def test_a_run_waits_for_one_that_holds_the_folder(stack, folder, monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        with locked(folder):
            waiting = pool.submit(look, stack, folder)
            with pytest.raises(TimeoutError):
                waiting.result(0.5)
        assert waiting.result()["status"] == "extends"
    monkeypatch.setattr(witness_folder, "LOCK_WAIT_S", 0)
    with locked(folder):
        busy = Commands(server=stack.grpc).run("audit", "witness", folder, code=3)
    assert "another run" in busy.stderr


@pytest.mark.parametrize("text", ["", "{}", '{"keys": [], "earlier_origins": {}, "sightings": []}'])
def test_a_damaged_folder_is_refused_and_left_as_it_is(stack, folder, text):
    cardclash = Commands(server=stack.grpc)
    (folder / "ledger.json").write_text(text)
    assert "ledger.json is damaged" in cardclash.refusal("audit", "witness", folder)
    assert (folder / "ledger.json").read_text() == text
    assert "it is a file" in cardclash.refusal("audit", "witness", folder / "ledger.json")


def test_old_sightings_thin_out_and_recent_ones_stay(monkeypatch):
    monkeypatch.setattr(witness_folder, "MAX_SIGHTINGS", 40)
    signer, rng = Signer.from_secret(Log.LEDGER.key_name, OLD), random.Random(0)
    held = Kept(keys=[], earlier_origins={}, sightings=[])
    for minute in range(1000):
        text = Checkpoint("an origin", minute, rng.randbytes(32)).text
        note = str(Note(text, (signer.sign(text),)))
        held = held.with_latest(Sighting(note=note, at_ms=minute * 60_000), [])
    minutes = [one.checkpoint.size for one in held.sightings]
    assert (len(minutes), minutes[0], minutes[-3:]) == (40, 0, [997, 998, 999])
    assert all(b - a <= (1000 - a) / 2 for a, b in pairwise(minutes))


def test_a_new_key_counts_only_once_it_is_given_and_no_key_is_an_alarm(stack, folder, monkeypatch):
    new_key = str(Signer.from_secret(Log.LEDGER.key_name, NEW).key)
    monkeypatch.setattr(connection, "_RETRY", Retry(within_s=0.2, attempt_s=20))
    before = kept(folder)
    with stack.held_down("gateway"):
        assert look(stack, folder, code=3)["status"] == "unreachable"
    assert kept(folder) == before and not (folder / "evidence").exists()
    monkeypatch.undo()

    stack.stop()
    stack.settings |= {"wallet_seal_keys": NEW, "match_seal_keys": ""}
    stack.start()
    forging.rewrite(stack, Log.LEDGER, list)  # The old key's last signature goes.
    cardclash, keys = Commands(server=stack.grpc), folder.with_name("keys")
    matches, ledger = cardclash.json("audit", "witness", folder, code=1)["logs"]
    assert (ledger["status"], ledger["new_keys"]) == ("unknown_key", [new_key])
    assert matches["status"] == "unsealed" and "was sealed until" in matches["detail"]
    keys.write_text(new_key)
    assert look(stack, folder, "--keys", keys, code=1)["status"] == "extends"
    assert (look(stack, folder, code=1)["status"], kept(folder).keys) == ("extends", [new_key])
