import re

import pytest

from cardclash_cards import Invalid, parse_card_set, shipped_set, shipped_text

TEXT = shipped_text()
NEW_LINE = TEXT.count("\n") + 1
NEW = {"id": '"new"', "name": '"New"', "element": '"red"', "damage": "10", "heal": "0"}


def with_card(**changes):
    fields = {key: value for key, value in (NEW | changes).items() if value is not None}
    return TEXT + "[[cards]]\n" + "".join(f"{key} = {value}\n" for key, value in fields.items())


def problems(text):
    with pytest.raises(Invalid) as caught:
        parse_card_set(text)
    return caught.value.problems


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"damage": None}, "damage is missing"),
        ({"heal": "-5"}, "heal is negative (-5); it should be 0 to 10000"),
        ({"damage": "1.5"}, "damage should be a whole number from 0 to 10000, not 1.5"),
        ({"damage": "true"}, "damage should be a whole number from 0 to 10000, not true"),
        ({"element": '"gren"'}, 'element "gren" is unknown; did you mean "green"?'),
        ({"group": '["A"]'}, 'unknown field "group"; did you mean "groups"?'),
        ({"groups": '"A"'}, 'groups should be a list, not "A"'),
        ({"name": '"A #1"'}, "name needs a letter or digit, and no # or //"),
        ({"name": '"A\\u001b[2J"'}, "name has an invisible or control character"),
        ({"name": f'"{"A" * 41}"'}, "name has 41 characters, and the limit is 40"),
        ({"name": '"SHORTY!"'}, 'duplicate name: "SHORTY!" is taken by card "shorty" on line'),
        ({"effect": '{ kind = "hunt" }'}, 'effect.kind "hunt" is unknown; did you mean "haunt"?'),
        ({"effect": '{ kind = "haunt" }'}, "effect.turns is missing"),
        ({"effect": '{ kind = "priority", turns = 2 }'}, 'unknown field "effect.turns"'),
        ({"effect": '{ kind = "damage_reduction", percent = 101 }'}, "from 0 to 100, not 101"),
        ({"effect": '"haunt"'}, "effect should be a table with a kind"),
        (
            {"effect": '{ kind = "revive", with = "Shorti" }'},
            'nothing can meet its condition: no card has the name or group "Shorti"; did you mean',
        ),
    ],
)
def test_a_faulty_card_is_named_with_its_line_and_cause(changes, cause):
    [problem] = problems(with_card(**changes))
    assert (problem.line, problem.subject) == (NEW_LINE, 'card "new"')
    assert cause in problem.cause


def test_a_duplicate_id_in_any_case_points_at_the_first():
    [problem] = problems(with_card(id='"Shorty"'))
    first = TEXT.split("\n").index('id = "shorty"')
    assert problem.cause == f'duplicate id: "Shorty" is taken by card "shorty" on line {first}'


def test_all_problems_come_at_once_in_file_order_and_a_decks_have_the_files_lines():
    text = with_card(damage="-1", element=None).replace("\n3 Shorty\n", "\n3 Shorti\n", 1)
    found = problems(re.sub(r"\nversion = \d+", "\n", text))
    assert [(problem.line, problem.cause.split(";")[0]) for problem in found] == [
        (None, "version is missing"),
        (text.split("\n").index("3 Shorti") + 1, 'there is no card named "Shorti"'),
        (NEW_LINE, "element is missing"),
        (NEW_LINE, "damage is negative (-1)"),
    ]


def test_a_faulty_card_is_not_reported_again_by_the_decks_that_hold_it():
    [problem] = problems(TEXT.replace('id = "big-marrow"\n', ""))
    assert (problem.subject, problem.cause) == ('card "Big Marrow"', "id is missing")


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" = ", "\u00a0=\t").replace("\n", "  \n"),
        lambda text: re.sub(r'= "(.+?)"', r'= " \1 "', text.replace('"""', "'''")),
        lambda text: re.sub(r"(?m)^(id|element|effect|damage) = .*", lambda m: m[0].upper(), text),
        lambda text: text.replace("[[cards]]", "[[Cards]]"),
    ],
)
def test_a_set_reads_the_same_however_it_was_typed_or_saved(respell):
    assert parse_card_set(respell(TEXT)) == shipped_set()


def test_a_group_in_another_spelling_is_the_same_group():
    assert parse_card_set(with_card(groups='["cns"]')).cards["new"].groups == ("C.N.S",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "[[cards]] is missing"),
        ("version = 1\ncards = [7]", "card 1 should be a table"),
        ("version = 1\n\ndamage 5", "line 3"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("\n" + "a." * 50_000 + "a=1", "line 2: a key has more than the limit of 4 parts"),
        ("[" + "\"a\" . 'b'." * 25_000 + "a]", "line 1: a key has more than the limit"),
        ('x = """\n\\""" """\ny = {a.a.a.a.a = 1}', "line 3: a key has more than the limit"),
        ("a = " + "9" * 5000, "too long a number"),
        ("version = 0x" + "f" * 5000, "version should be a whole number"),
        ("#" * 2**20 + "\n", "the limit of 1 MiB"),
        ("[[cards]]\n" * 2001, "the limit is 2000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_is_no_set_gets_a_plain_answer(text, cause):
    assert cause in str(Invalid(problems(text)))


def test_dots_in_a_name_or_a_comment_are_no_key():
    text = with_card(name='"A.B.C.D.E.F"', groups="['a.b.c.d.e.f'] # g.h.i.j.k.l")
    assert parse_card_set(text).cards["new"].name == "A.B.C.D.E.F"
