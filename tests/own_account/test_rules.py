from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardclash_gateway.identity.model import Account, Role, after_own_rename, after_staff_rename
from cardclash_gateway.identity.reserved import MAX_LIST_BYTES, ReservedNames, read_banned
from cardclash_gateway.own_account import model
from cardclash_runtime.errors import ApiError
from cardclash_runtime.settings import SettingsError

MONDAY = datetime(2030, 1, 7, tzinfo=UTC)
WEEK = timedelta(days=7)
RESERVED = ReservedNames(
    ["Rude", "*grob*", "mean thing", "Хам", "Ärger", "a$$", "Straße", "バカ", "साला"]
)


@pytest.mark.parametrize(
    "name",
    [
        *("Admin", "ADMIN 2", "Adm1n", "TheAdmin", "\u0391dmin", "s u p p o r t", "Support_Team"),
        *("Card Clash", "xxModeratorxx", "Stäff", "0fficial", "rude", "Very RUDE!", "ru.d3"),
        *("ogrobo", "MeanThing", "хам", "Arger"),
        *("4dmin", "St@ff", "Ad@min", "Ad!min", "ADMINTeam", "supportteam", "Big a$$", "STRASSE"),
        *("バカ", "साला"),
    ],
)
def test_a_name_is_refused_however_it_is_spelt(name):
    assert not RESERVED.allows(name)
    with pytest.raises(ApiError) as refusal:
        RESERVED.check(name)
    assert refusal.value.reason == "INVALID_NAME"


@pytest.mark.parametrize(
    "name",
    [
        "Badminton",
        "Stafford",
        "Supporter",
        "Prudence",
        "Guest 4390",
        "Card shark",
        "李雷",
        "Just a Girl",
        "ハカ",
        "सोलो",
    ],
)
def test_a_name_that_merely_contains_a_reserved_word_is_allowed(name):
    assert RESERVED.allows(name)


def test_staff_may_have_staffs_names_but_not_the_listed_ones():
    RESERVED.check("Support", is_staff=True)
    with pytest.raises(ApiError):
        RESERVED.check("Rude", is_staff=True)


@pytest.mark.parametrize(
    "saved",
    [b"rude\n*grob*\n", b"\xef\xbb\xbfrude\r\n*grob*", b"# ours\r\r  rude \r*grob*\t\r\n\n"],
)
def test_the_list_reads_as_people_save_it(tmp_path, saved):
    (file := tmp_path / "names").write_bytes(saved)
    assert read_banned(file) == ["rude", "*grob*"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("rude".encode("utf-16"), "not UTF-8"),
        ("rude".encode("utf-16-le"), "line 1"),
        (b"fine\nrude, grob", "line 2"),
        (b"grob*", "line 1"),
        (b"***", "line 1"),
        (b"a" * (MAX_LIST_BYTES + 1), "larger than"),
        (None, "No such file"),
    ],
    ids=range(7),
)
def test_a_list_that_is_ambiguous_is_refused_with_the_cause(tmp_path, saved, cause):
    if saved:
        (tmp_path / "names").write_bytes(saved)
    with pytest.raises(SettingsError, match=f"CARDCLASH_BANNED_NAMES_FILE.*{cause}"):
        read_banned(tmp_path / "names")


@given(st.lists(st.integers(0, 24 * 10), max_size=40))
def test_no_pattern_of_renames_passes_three_and_one_a_week(waits_h):
    now, paid_off_at, done = MONDAY, None, []
    for wait_h in waits_h:
        now += timedelta(hours=wait_h)
        try:
            paid_off_at = after_own_rename(paid_off_at, now)
            done.append(now)
        except ApiError as refusal:
            assert len(done) >= 3 and now - done[-1] < WEEK
            after_own_rename(paid_off_at, now + timedelta(seconds=refusal.retry_after_s))
    assert all(len(done) - n <= 3 + (done[-1] - at) // WEEK for n, at in enumerate(done))


def test_a_name_that_staff_gave_stays_for_a_week():
    paid_off_at = after_staff_rename(None, MONDAY)
    with pytest.raises(ApiError, match="2030-01-14"):
        after_own_rename(paid_off_at, MONDAY + WEEK - timedelta(seconds=1))
    after_own_rename(paid_off_at, MONDAY + WEEK)


def test_a_code_opens_as_it_is_read_out_and_not_after_a_promotion():
    code = model.ResetCode(model.code_digest("01AB-CDEF-GHJK-MNPQ"), Role.PLAYER)
    player = Account("id", "Ann", MONDAY)
    assert model.opens(code, " olab cdef ghjk–mnpq\n", player)
    assert not model.opens(code, "01AB-CDEF-GHJK-MNPR", player)
    promoted = Account("id", "Ann", MONDAY, role=Role.OPERATOR)
    assert not model.opens(code, "01AB-CDEF-GHJK-MNPQ", promoted)
