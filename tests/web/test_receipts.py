"""The seal in "Check this match", on a small phone whose page has no WebCrypto."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from cardclash_proto.v1.seal_pb2 import GetReceiptResponse
from cardclash_seal import tree
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.notes import Note, Signer
from cardclash_seal.receipts import Receipt
from tests.audit.running import offline
from tests.seal import forging
from tests.seal.restoring import restore
from tests.web.browser import ROOT
from tests.web.wire import REVEALED, envelope, fetch, until

NO_WEBCRYPTO = "delete Crypto.prototype.subtle"
SEALED = "they agree with your last check"


@pytest.fixture
def player(visit, stack):
    """Has checked a match, and is looking at the findings."""
    player = visit(phone=True)
    player.page.set_viewport_size({"width": 390, "height": 720})
    player.context.add_init_script(NO_WEBCRYPTO)
    player.arrive()
    player.match_id = concede(player, stack)
    player.page.goto(f"/matches/{player.match_id}")
    assert player.page.evaluate("crypto.subtle === undefined")
    player.press("Check this match")
    player.sees("your next check in this browser will tell you")
    return player


def concede(player, stack):
    api, ended = player.api(), "SELECT FROM match.seal_leaves WHERE key = %s"
    # Away from the game, or its result would stand in front of every other match.
    player.page.goto("about:blank")
    free = REVEALED | {"fee": 0}
    with api.watch() as watch:
        api.call("Matchmaking.StartPractice", format=free, level="BOT_LEVEL_EASY")
        match_id = watch.next("match")["id"]
        api.call("Play.Leave", matchId=match_id)
    until(lambda: stack.admin_sql(ended, match_id))
    return match_id


def check_again(player, match_id=None):
    player.page.goto(f"/matches/{match_id or player.match_id}")
    player.press("Check this match")


def is_alarmed_until_accepted(player, headline, screen, then=SEALED):
    for _ in range(2):
        check_again(player)
        expect(player.page.get_by_text(headline)).to_be_in_viewport()
    expect(player.button("Accept this change")).to_be_in_viewport()
    player.inspect(screen)
    player.press("Accept this change")
    player.sees(then)
    expect(player.page.get_by_text(headline)).to_have_count(0)


def save(player, path):
    with player.page.expect_download() as download:
        player.press("Save the")
    download.value.save_as(path)
    return path


def answer_with(player, receipt):
    message = GetReceiptResponse(receipt=receipt).SerializeToString()
    body = envelope(message) + b"\x80" + envelope(b"grpc-status: 0\r\n")[1:]
    kind = "application/grpc-web+proto"
    player.page.route("**/GetReceipt", lambda route: route.fulfill(body=body, content_type=kind))


def test_a_saved_receipt_verifies_and_a_rewritten_history_is_caught(player, stack, tmp_path):
    player.inspect("check-sealed")
    (keys := tmp_path / "keys.txt").write_bytes(fetch(stack.web, "GET", "/seals/keys").body)
    file = save(player, tmp_path / "saved.json")
    told = offline.json("audit", "verify-receipt", file, "--keys", keys)
    assert (told["ok"], told["match_id"]) == (True, player.match_id)

    old_match = player.match_id
    forging.rewrite(stack, Log.MATCHES, forging.changing(old_match, winners=("house",)))
    player.match_id = concede(player, stack)
    is_alarmed_until_accepted(player, "records have been rewritten", "check-rewritten")

    lost = concede(player, stack)
    check_again(player, lost)
    player.sees(SEALED)
    restore(stack, forging.dropping(lost))
    is_alarmed_until_accepted(player, "has lost some of its records", "check-restored")

    restore(stack, forging.resalting)
    check_again(player)
    player.sees("records have been rewritten")


def test_a_new_key_a_wrong_receipt_and_no_receipt_are_each_told(player, stack, tmp_path):
    former = str(Signer.from_secret(Log.MATCHES.key_name, "former").key)
    pin = json.loads(player.page.evaluate("localStorage['cardclash.seal']")) | {"keys": [former]}
    player.page.evaluate("pin => { localStorage['cardclash.seal'] = pin }", json.dumps(pin))
    is_alarmed_until_accepted(player, "signs with a new key", "check-new-key")

    own = player.api().call("Seal.GetReceipt", matchId=player.match_id)["receipt"]
    beginning = fetch(stack.web, "GET", "/seals/matches/beginning").body.decode()
    for receipt in (beginning, own.replace("\ncardclash/matches/", "\ncardclash/matches/0")):
        answer_with(player, receipt)
        check_again(player)
        player.sees("is not a valid one for this match")
        expect(player.button("Accept this change")).to_have_count(0)

    answer_with(player, "")
    is_alarmed_until_accepted(
        player, "has stopped sealing matches", "check-stopped", then="This server is unsealed"
    )
    file = save(player, tmp_path / "saved.json")
    assert "unsealed" in offline.text("audit", "verify-receipt", file, code=1)


JUDGE = """
import { readFileSync } from "node:fs";
import { isExtended, readCheckpoint, readReceipt } from "./src/fair/receipts";
const { receipts, pairs } = JSON.parse(readFileSync(0, "utf8"));
const reads = (text) => { try { return !!readReceipt(text); } catch { return false; } };
const extended = ([old, next, proof]) =>
  isExtended(readCheckpoint(old), readCheckpoint(next), proof.map((h) => Buffer.from(h, "hex")));
console.log(JSON.stringify([...receipts.map(reads), ...pairs.map(extended)]));
"""


def test_the_page_judges_proofs_as_the_server_makes_them_for_every_small_tree():
    leaves = [bytes([n]) for n in range(18)]

    def root(span):
        frontier = tree.Frontier()
        for leaf in leaves[span.start : span.stop]:
            frontier.append(leaf)
        return frontier.root

    def note(size, first=0):
        checkpoint = Checkpoint("cardclash/matches/0", size, root(range(first, first + size)))
        return str(Note(checkpoint.text, ()))

    def spoilt(proof):
        yield [*proof, bytes(32)]
        for at in range(len(proof)):
            yield proof[:at] + proof[at + 1 :]
            yield [*proof[:at], bytes(32), *proof[at + 1 :]]

    receipts, pairs = [], []
    for size in range(1, len(leaves)):
        for n in range(size):
            true = [root(span) for span in tree.inclusion_spans(n, size)]
            for proof in (true, *spoilt(true)):
                receipts.append((str(Receipt(leaves[n], n, proof, note(size))), proof is true))
            if n:
                true = [root(span) for span in tree.consistency_spans(n, size)]
                for proof in (true, *spoilt(true)):
                    pairs.append(((note(n), note(size), [h.hex() for h in proof]), proof is true))
                pairs.append(((note(n, first=1), note(size), [h.hex() for h in true]), False))

    def run(*command, text):
        options = {"cwd": ROOT / "clients/web", "text": True, "check": True}
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, **options).stdout

    program = run("node_modules/.bin/esbuild", "--bundle", "--platform=node", text=JUDGE)
    cases = {"receipts": [case for case, _ in receipts], "pairs": [case for case, _ in pairs]}
    judged = json.loads(run("node", "-e", program, text=json.dumps(cases)))
    assert judged == [holds for _, holds in receipts + pairs]
