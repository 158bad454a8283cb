import hashlib
import hmac
from collections import Counter

from cardclash_engine.randomness import RandomStream, derive_key, fingerprint

SEED = bytes(range(32))
KEY = derive_key(SEED, [b"", b""])


def words(label, blocks):
    """A stream as docs/players/fairness.md defines it."""
    data = b"".join(
        hmac.new(KEY, label + b":%d" % block, hashlib.sha256).digest() for block in range(blocks)
    )
    return [int.from_bytes(data[at : at + 4], "big") for at in range(0, len(data), 4)]


def test_the_fingerprint_is_the_sha256_of_the_seed():
    assert fingerprint(bytes(32)).hex() == (
        "66687aadf862bd776c8fc18b8e9f8e20089714856ee233b3902a591d0d5f2925"
    )


def test_the_key_covers_each_seats_entropy_after_its_length():
    expected = hashlib.sha256(SEED + b"\x02ab\x00\x01c").digest()
    assert derive_key(SEED, [b"ab", b"", b"c"]) == expected


def test_moving_a_byte_of_entropy_to_another_seat_changes_the_key():
    assert derive_key(SEED, [b"ab", b""]) != derive_key(SEED, [b"a", b"b"])


def test_a_stream_is_its_labels_blocks_read_as_big_endian_words():
    stream = RandomStream(KEY, "bot/3/1")
    assert [stream.below(2**32) for _ in range(96)] == words(b"bot/3/1", 12)


def test_below_skips_the_words_that_would_favour_low_results():
    n = 3 * 2**29
    kept = [word % n for word in words(b"deck", 8) if word < 2 * n]
    stream = RandomStream(KEY, "deck")
    assert len(kept) < 64
    assert [stream.below(n) for _ in kept] == kept


def test_a_coin_is_heads_on_an_even_word():
    stream = RandomStream(KEY, "coin")
    assert [stream.heads() for _ in range(16)] == [word % 2 == 0 for word in words(b"coin", 2)]


def test_a_shuffle_swaps_from_the_bottom_up():
    expected = list("abcdef")
    for i, word in zip(range(5, 0, -1), words(b"deck", 1), strict=False):
        j = word % (i + 1)
        expected[i], expected[j] = expected[j], expected[i]
    assert RandomStream(KEY, "deck").shuffled("abcdef") == tuple(expected)


def test_every_order_is_about_as_likely():
    orders = Counter(RandomStream(KEY, f"deck/{n}").shuffled("abc") for n in range(6000))
    assert len(orders) == 6
    assert all(900 < count < 1100 for count in orders.values())
