import random

import pytest

from cardclash_seal import tree
from cardclash_seal.checkpoints import Checkpoint, Log, open_checkpoint
from cardclash_seal.errors import MalformedError, SealError, UnknownKeyError
from cardclash_seal.leaves import Beginning, Ending, Entry, Leaf, Mark, Transfer
from cardclash_seal.notes import Note, Signer, VerifierKey, parse_keys
from cardclash_seal.receipts import Receipt

SIGNER = Signer.from_secret("cardclash/matches", "a secret")
CONTENTS = [
    Ending("m", 5, b"\xab", "card_clash", 100, "won", ("player:a", "an odd\nname é")),
    Ending("m", 5, b"", "", 0, "voided", ()),
    Transfer(7, 5, "fee", "m", (Entry("house", -5, 0), Entry("pot:m", 5, None))),
    Transfer(7, 5, "grant", None, ()),
    Transfer(7, 5, "adjustment", None, (Entry("mint", -5, None),), "shop/7%20"),
    Beginning("b", Checkpoint("a", 3, bytes(32))),
    Beginning("a", None),
    Mark((("mint", -3), ("player", 3))),
]


def receipt():
    root = tree.node_hash(tree.leaf_hash(b"a"), tree.leaf_hash(b"b"))
    text = Checkpoint("cardclash/matches/00", 2, root).text
    return Receipt(b"b", 1, (tree.leaf_hash(b"a"),), str(Note(text, (SIGNER.sign(text),))))


def test_the_example_of_go_s_note_package_verifies():
    key = VerifierKey.parse("PeterNeumann+c74f20a3+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW")
    note = (
        "If you think cryptography is the answer to your problem,\n"
        "then you don't know what your problem is.\n\n"
        "— PeterNeumann x08go/ZJkuBS9UG/SffcvIAQxVBtiFupLLr8pAcElZInNIuGUgYN1FFYC2pZSNXgKvqfqdngot"
        "pRZb6KE6RyyBwJnAM=\n"
    )
    assert Note.parse(note).verify([SIGNER.key, key]) == [key]
    assert str(Note.parse(note)) == note


def test_a_receipt_with_any_character_changed_or_dropped_fails():
    text, keys = str(receipt()), parse_keys(f"\ufeff{SIGNER.key}\r\n\n")
    assert Receipt.parse(text).verify(Log.MATCHES, keys).size == 2
    rng = random.Random(0)
    for place, was in enumerate(text):
        for now in {"", *rng.sample("AQ09 \n=+é\0\ud800", 4)} - {was}:
            with pytest.raises(SealError):
                Receipt.parse(text[:place] + now + text[place + 1 :]).verify(Log.MATCHES, keys)


def test_one_log_s_key_does_not_count_for_the_other():
    text = Checkpoint("cardclash/ledger/00", 1, bytes(32)).text
    with pytest.raises(UnknownKeyError):
        open_checkpoint(str(Note(text, (SIGNER.sign(text),))), Log.LEDGER, [SIGNER.key])


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (Note.parse, "a" * 200_000 + "\n\n— a AAAAAAAA\n"),
        (Note.parse, "a\n\n" + "— a AAAAAAAA\n" * 101),
        (Checkpoint.parse, f"a\n{2**63}\n{'A' * 43}=\n"),
        (Checkpoint.parse, f"a\n01\n{'A' * 43}=\n"),
        (Receipt.parse, str(Receipt(b"", 0, (bytes(32),) * 64, "note"))),
        (parse_keys, f"{SIGNER.key}\n" * 1001),
        (VerifierKey.parse, f"x{SIGNER.key}"),
        (Leaf.parse, bytes(Leaf(0, b"", Beginning("a" * 70_000, None)))),
        (Leaf.parse, b"cardclash/mark/v1\nfiled +1\nsalt 00\n"),
        (Leaf.parse, b"cardclash/mark/v2\nfiled 1\nsalt 00\n"),
    ],
    ids=lambda value: getattr(value, "__qualname__", ""),
)
def test_what_is_over_a_limit_or_misspelled_is_refused(parse, text):
    with pytest.raises(MalformedError):
        parse(text)


@pytest.mark.parametrize("content", CONTENTS)
def test_a_leaf_comes_back_as_it_was(content):
    leaf = Leaf(9, bytes(16), content)
    assert Leaf.parse(bytes(leaf)) == leaf


def test_leaves_are_written_as_documented():
    assert [bytes(Leaf(9, b"\x01", CONTENTS[n])).decode() for n in (0, 2)] == [
        "cardclash/ending/v1\nfiled 9\nsalt 01\nmatch m\nat 5\nhead ab\ngame card_clash\nfee 100\n"
        "ending won\nwinner player:a\nwinner an%20odd%0Aname%20%C3%A9\n",
        "cardclash/transfer/v1\nfiled 9\nsalt 01\ntransfer 7\nat 5\nkind fee\nmatch m\n"
        "entry house -5 0\nentry pot:m 5\n",
    ]
