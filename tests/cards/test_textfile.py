import pytest

from cardclash_cards.textfile import MIB, InputError, read_text

DECK = "Zoë’s Piñata\n3× Shorty\n"


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "deck.txt").write_bytes(data)
        return read_text(tmp_path / "deck.txt", max_bytes=MIB)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_unicode_reads_the_same_however_it_was_saved(read, encoding, mark, line_end):
    assert read((mark + DECK.replace("\n", line_end)).encode(encoding)) == DECK


@pytest.mark.parametrize("text", ["", "é", "3 Shorty\n\x1a"])
def test_a_very_short_file_or_a_stray_control_character_is_still_text(read, text):
    assert read(text.encode()) == text


@pytest.mark.parametrize(
    "data",
    [
        "3 Shorty\r\n# Café\r\n".encode("cp1252"),
        "3 Shorty\r\n# Łódź\r\n".encode("cp1250"),
        "3 Shorty\r# Café\r".encode("mac-roman"),
        "Café\n".encode("utf-8-sig") + "é\n".encode("cp1252"),
    ],
    ids=["Windows-1252", "Windows-1250", "Mac Roman", "two encodings"],
)
def test_a_code_page_is_not_guessed_but_refused_with_the_line_and_the_cure(read, data):
    with pytest.raises(InputError, match=r"line 2: not valid UTF-8 text; save the file as UTF-8"):
        read(data)


def test_utf_16_that_is_cut_short_is_refused_as_such(read):
    with pytest.raises(InputError, match="line 2: not valid UTF-16"):
        read(DECK.encode("utf-16")[:-1])
