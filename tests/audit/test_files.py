"""`audit verify`, on exports as people save, cut and mix them up."""

import base64
import codecs
import gzip
import json

import pytest

from cardclash_engine.table.events import EndReason
from tests.audit.running import LATE_PICK, SAMPLES, offline

TEXT = LATE_PICK.read_text()
LINES = TEXT.splitlines(keepends=True)
HEAD = "bb4e9bfa50a3a5df2862d70b342a6d049d4f7b930893f13395ba14c7799017ab"
MATCH = "87b0b125-ec1d-4da0-a6eb-8c9ebd69fe29"
MANY = SAMPLES / "v1-card-clash.jsonl"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        file = tmp_path / "export.jsonl"
        file.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
        return file

    return save


@pytest.mark.parametrize(
    ("name", "matches"), [("v1-late-pick", 1), ("v1-card-clash", 12), ("v1-clash-cardz", 3)]
)
def test_the_samples_of_every_released_format_still_verify(name, matches):
    verdict = offline.json("audit", "verify", SAMPLES / f"{name}.jsonl")
    assert verdict.items() >= {"ok": True, "matches": matches, "failed": 0, "problems": []}.items()


def test_a_pot_that_the_file_does_not_show_paid_is_pointed_out(saved):
    def verdict(header):
        file = saved([LINES[0], json.dumps(header), "\n", *LINES[2:]])
        found = offline.json("audit", "verify", file)
        return found["unsettled"], found["without_ledger"], offline.text("audit", "verify", file)

    header = json.loads(LINES[1])
    assert verdict(header)[:2] == (0, 0) and "Paid matches" not in verdict(header)[2]
    fees = [entry for entry in header.pop("ledger")["entries"] if entry["kind"] == "fee"]
    *counts, text = verdict(header | {"ledger": {"head": None, "entries": fees}})
    assert counts == [1, 0] and "not yet settled: 1" in text
    *counts, text = verdict(header)
    assert counts == [0, 1] and "no ledger entries to check: 1" in text


def test_a_copy_of_a_match_cannot_stand_in_for_another(saved):
    twice = [*LINES[:-1], *LINES[1:-1], '{"type":"end","matches":2}\n']
    assert MATCH in (text := offline.text("audit", "verify", saved(twice), code=1))
    assert "twice" in text
    assert offline.json("audit", "verify", saved([TEXT, TEXT]))["matches"] == 2


def test_the_samples_have_every_ending():
    text = MANY.read_text()
    assert [reason for reason in EndReason if f'"END_REASON_{reason.name}"' not in text] == []


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        ("\n \n" + TEXT.replace("\n", " \n\n")).encode(),
        TEXT.rstrip().encode(),
        "".join(json.dumps(json.loads(line), sort_keys=True) + "\n" for line in LINES).encode(),
    ],
    ids=["crlf", "cr", "bom", "utf-16", "blank lines", "no last newline", "reformatted"],
)
def test_an_export_verifies_however_it_was_saved(saved, content):
    assert offline.text("audit", "verify", saved(content), "--head", HEAD).startswith("OK: 1 match")


def test_exports_may_be_joined_and_one_match_chosen(saved):
    file = saved([MANY.read_text(), "\ufeff", TEXT])
    assert offline.json("audit", "verify", file)["matches"] == 13
    assert offline.json("audit", "verify", file, "--match", MATCH.upper(), "--head", HEAD)["ok"]
    assert "--match" in offline.refusal("audit", "verify", file, "--head", HEAD)
    assert "--match" in offline.refusal("audit", "replay", file)


def test_the_head_is_read_as_hex_or_base64_and_must_be_the_logs():
    for typed in (HEAD.upper(), f"0x{HEAD}", base64.b64encode(bytes.fromhex(HEAD)).decode()):
        offline.run("audit", "verify", LATE_PICK, "--head", typed)
    assert "event 58" in offline.text("audit", "verify", LATE_PICK, "--head", "0" * 64, code=1)
    assert "64 hex digits" in offline.refusal("audit", "verify", LATE_PICK, "--head", HEAD[:10])


@pytest.mark.parametrize(
    ("lines", "event"),
    [
        (LINES[:12] + LINES[13:], 10),
        ([*LINES[:12], LINES[13], LINES[12], *LINES[14:]], 10),
        (LINES[:13] + LINES[12:], 11),
        (LINES[:-2] + LINES[-1:], 58),
        (LINES[:30], 28),
        (TEXT.replace('"points":10', '"points":15', 1), 8),
        (LINES[:-1], None),
        (LINES[:1] + LINES[-1:], None),
    ],
    ids=["dropped", "swapped", "added", "no ending", "cut", "edited", "no end", "no match"],
)
def test_an_edited_file_fails_at_its_first_wrong_event(saved, lines, event):
    assert offline.json("audit", "verify", saved(lines), code=1)["problems"][0]["event"] == event


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (TEXT[:5000].encode(), "truncated"),
        (b"name,coins\nAna,100\n", "line 1: this is not a Card Clash export"),
        (b'{"type":"match"}\n', "not a Card Clash export"),
        (b"[" * 100_000, "not a Card Clash export"),
        (b"x" * 5_000_000, "a line has over 4,000,000 characters"),
        (bytes(range(256)), "not a Card Clash export"),
        (gzip.compress(TEXT.encode()), "compressed"),
        (TEXT.replace('"version":1', '"version":2').encode(), "version 2"),
        (TEXT.replace('"bytes"', '"octets"', 1).encode(), "line 3: 'bytes' is missing"),
        (TEXT.replace('"amount":-100', '"amount":"x"', 1).encode(), "'amount' must be a whole"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(saved, content, cause):
    assert cause in offline.refusal("audit", "verify", saved(content))


def test_a_missing_file_or_stack_is_refused_by_name(tmp_path):
    assert "No such file" in offline.refusal("audit", "verify", tmp_path / "none")
    assert "Is a directory" in offline.refusal("audit", "verify", tmp_path)
    assert "neither a match id nor a file" in offline.refusal("audit", "replay", "nonsense")
    assert "cardclash up" in offline.refusal("audit", "reconcile")
    assert "one match, or a period" in offline.refusal("audit", "export")


def test_a_files_text_cannot_drive_the_terminal(saved):
    file = saved(TEXT.replace(MATCH, "\\u001b[2J", 1))
    assert "\\x1b[2J" in offline.text("audit", "verify", file, code=1)


@pytest.mark.parametrize("line", [2, 40])
def test_a_byte_that_is_not_text_is_refused_with_its_line_even_where_no_hash_covers_it(saved, line):
    lines = [text.encode() for text in LINES]
    lines[line - 1] = lines[line - 1].replace(b"{", b'{"note":"\xe9",', 1)
    refusal = offline.refusal("audit", "verify", saved(b"".join(lines)))
    assert f"line {line}: not valid UTF-8 text; the file is damaged" in refusal


def test_a_match_of_countless_tiny_values_is_refused(saved):
    event = json.dumps(json.loads(LINES[2]) | {"event": [0] * 1_100_000}) + "\n"
    refusal = offline.refusal("audit", "verify", saved([*LINES[:2], event * 3]))
    assert "line 5: a match may hold at most 3,000,000 JSON values" in refusal
