import pytest

from cardclash_gateway.identity.names import display_name, username, username_key
from cardclash_runtime.errors import ApiError


@pytest.mark.parametrize(
    "name",
    [
        "Blib Bot",
        "blibbot",
        "B1ib_B0t",
        "BIIB BOT",
        "the real Blib Bot!",
        "\u0412lib \u0412\u043et",  # Cyrillic
        "\u0392lib \u0392\u03bft",  # Greek
        "Blíb Böt",
        "\uff22\uff4c\uff49\uff42 \uff22\uff4f\uff54",  # full width
        "\u0299\u029f\u026a\u0299 \u0299\u1d0f\u1d1b",  # small capitals
        "Blib\u200dBot",
        "The House",
        "7he H0use",
        "[House]",
        "\u041d\u043eus\u0435",
    ],
)
def test_a_look_alike_of_a_bots_label_is_refused(name):
    with pytest.raises(ApiError, match="looks like"):
        display_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "Lighthouse",
        "Bob",
        "山田 太郎",
        "Иван",
        "\u0645\u06cc\u200c\u0631\u0648\u0645",
        "क्षमा",
        "👩\u200d🚀",
        "<b>'; --",
        "=1+1",
    ],
)
def test_a_name_may_be_in_any_script(name):
    assert display_name(name) == name


@pytest.mark.parametrize("name", ["a\x1b[2Jb", "a\u202eb", "\u3164", "\u200d", "\u0301", "x" * 33])
def test_a_name_must_be_short_visible_text(name):
    with pytest.raises(ApiError) as error:
        display_name(name)
    assert error.value.reason == "INVALID_NAME"


def test_stray_spaces_and_decomposed_letters_are_tidied():
    assert display_name("  Zoe\u0308\t\n K\u00a0") == "Zoë K"


def test_usernames_that_differ_only_in_case_or_form_are_one():
    assert username_key(username(" STRASSE.É ")) == username_key("straße.e\u0301")


@pytest.mark.parametrize("mark", ["\ufe0f", "\u034f", "\U000e0100"])
def test_a_new_username_has_no_invisible_mark_but_an_old_one_keeps_its_key(mark):
    with pytest.raises(ApiError, match=f"invisible character, U.{ord(mark):04X}"):
        username(f"ana{mark}")
    assert username_key(f"Ana{mark}") == f"ana{mark}"
