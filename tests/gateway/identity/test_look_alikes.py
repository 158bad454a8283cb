import pytest

from cardclash_gateway.identity.look_alikes import skeletons


def look_alike(one, other):
    return bool(set(skeletons(one)) & set(skeletons(other)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bob", "bob\ufe0f"),
        ("bob", "b\u034fob"),
        ("bob", "b\u043eb"),  # Cyrillic
        ("Bob", "\u0412ob"),
        ("Ivan", "iv\u0430n"),
        ("nick", "\u039dick"),  # Greek
        ("cop", "\u0441\u043e\u0440"),
        ("zo\u00eb", "zo\u0451"),
        ("zo\u00eb", "zo\u00eb\u0308"),
        ("kim", "ki\u0307m"),
        ("lily", "\u05d5ily"),  # Hebrew
        ("bill", "biII"),
        ("bill", "bi11"),
        ("BOB", "B0B"),
    ],
)
def test_usernames_that_a_reader_would_mix_up_look_alike(one, other):
    assert look_alike(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("kai", "kal"), ("stern", "stem"), ("zoe", "zoë"), ("a.b", "a_b"), ("Иван", "Ivan")],
)
def test_usernames_that_a_reader_can_tell_apart_do_not(one, other):
    assert not look_alike(one, other)


def test_no_two_small_letters_or_two_digits_look_alike():
    for alphabet in ("abcdefghijklmnopqrstuvwxyz", "0123456789"):
        assert len(set(map(skeletons, alphabet))) == len(alphabet)
