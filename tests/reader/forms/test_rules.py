from decimal import Decimal

import pytest
from form_pages import checked, field


def judged(rule, reading, **options):
    return checked(f'columns = ["a"]\nrows = 1\n{rule}', [reading], **options)["a"]


@pytest.mark.parametrize(
    ("rule", "text", "value", "reason"),
    [
        ("", "12,5", "12.5", ""),
        ("", "007", None, ""),
        ("range = [0, 20]", "08", "8", ""),
        ("range = [0, 20]", "21", "21", "21 is outside the range 0 to 20"),
        ("range = [-5, inf]", "-4.5", "-4.5", ""),
        ("range = [0, 20]", "1/2", None, "is not a number"),
        ("range = [0, 2000]", "1.250", None, "set decimals"),
        ("decimals = 3", "1,250", "1.250", ""),
        ("decimals = 0", "1.250", "1250", ""),
        ("decimals = 0", "1.5", "1.5", "not a whole number"),
        ("decimals = 2", ".89", "0.89", ""),
        ("decimals = 2", "0", "0", ""),
        ("decimals = 2", "89", "0.89", "no decimal mark: taken as 0.89"),
        ("decimals = 1\nrange = [5, 20]", "12", "12", "no decimal mark"),
        ("decimals = 2\nimplied_point = true", "89", "0.89", ""),
        ("decimals = 2", "3.9", "3.9", "fewer than 2 decimals"),
        ("decimals = 1", "3.96", "3.96", "more than 1 decimals"),
        ("step = 0.5", "7,5", "7.5", ""),
        ("step = 0.5", "7.3", "7.3", "not a multiple of 0.5"),
        ("allowed = [0, 25]", "25", "25", ""),
        ("allowed = [0, 25]", "26", "26", "not among"),
        ('allowed = ["4711"]', "004711", None, ""),
        ('allowed = ["4711"]', "4717", None, "not among"),
        ('pattern = "time"', "18.30", None, ""),
        (r"pattern = '\d{3}'", "12", "12", "does not fit the pattern"),
        ("required = true", "", None, "is required"),
    ],
)
def test_a_rule_gives_the_value_and_any_doubt_but_leaves_the_text(rule, text, value, reason):
    result = judged(rule, text)
    assert (result.text, result.value) == (text, value and Decimal(value))
    assert result.status == ("unsure" if reason else "ok")
    assert reason in result.reason


def test_a_locale_settles_thousands():
    values = [judged("range = [0, 2000]", "1.250", locale=locale).value for locale in ("it", "en_US")]
    assert values == [1250, Decimal("1.25")]


def test_the_likeliest_reading_that_keeps_the_rule_is_suggested():
    assert judged("range = [0, 20]", field("71", 0.9, _77=0.05, _11=0.04)).suggestion == "11"


def test_a_roster_vouches_for_a_code_unless_its_rival_is_listed_too():
    reading = field("123456", 0.85, _123458=0.1)
    assert judged('allowed = ["123456", "654321"]', reading).status == "ok"
    assert judged('allowed = ["123456", "123458"]', reading).status == "unsure"
    assert judged('allowed = ["1", "2", "3"]', field("1", 0.85)).status == "unsure"


def test_a_rule_for_the_parts_does_not_bind_their_total():
    form = """
    columns = ["a", "b", "total"]
    rows = ["x", "y", "total"]
    range = [0, 9]
    sums = ["total = a + b", "total = x + y"]
    rules.b = { allowed = [7, 8] }
    """
    assert {f.status for f in checked(form, "9 8 17", "6 7 13", "15 15 30").fields} == {"ok"}
    page = checked(form + "rules.total = { range = [0, 16] }", "9 8 17", "6 7 13", "15 15 30")
    assert [f.name for f in page.fields if f.is_doubtful] == ["x total"]
