import csv
import io
import zipfile
from dataclasses import replace
from decimal import Decimal

import numpy as np
import openpyxl
import pytest
from form_pages import checked

from cifre import CifreError, Field, Page, Table, to_dataframe
from cifre.reader.ink.marks import Box
from cifre.reader.numbers import Notation
from cifre.reader.output.records import Style
from cifre.reader.output.writers import WRITERS, write_rows


def field(text, status="ok"):
    return Field(text, status, 0.9, Box(0, 0, 9, 9), crop=np.zeros((9, 20), np.uint8))


ROW = (
    field("007"),
    field("12,50"),
    field("-3"),
    field("-1+2"),
    field("8", "unsure"),
    field("", "other"),
    field("", "empty"),
    field("1.250"),
)
PAGE = Page("=cmd()\n.jpg", 1, (9, 9), tables=(Table((ROW,)),))


def written(format, marks=True, traced=False, locale=None):
    WRITERS[format]([PAGE], file := io.BytesIO(), Style(marks, traced, Notation.of(locale)))
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "locale", "value"),
    [
        ("12,5", None, "12.5"),
        (".86", "it", "0.86"),
        ("0.250", None, "0.250"),
        ("1.250", None, None),
        ("1.250", "it", "1250"),
        ("1.250", "en_US", "1.250"),
        ("1,250", "en-US", "1250"),
        ("1.250.000", None, "1250000"),
        ("-1.250,75", None, "-1250.75"),
        *[(text, "de", None) for text in ("007", "1.2.2025", "12:30", "-", "", "1 0", "1234567890123456")],
    ],
)
def test_a_text_has_a_value_only_if_it_is_unambiguous(text, locale, value):
    assert Notation.of(locale).value(text) == (value and Decimal(value))


def test_text_marks_doubt_unless_told_not_to():
    assert written("text") == b"007\t12,50\t-3\t-1+2\t8?\t?\t\t1.250\n"
    assert written("text", marks=False) == b"007\t12,50\t-3\t-1+2\t8\t\t\t1.250\n"


def test_csv_follows_the_locale():
    assert written("csv") == b'007,"12,50",-3,\'-1+2,8?,?,,1.250\r\n'
    assert written("csv", locale="it") == b"007;12,50;-3;'-1+2;8?;?;;1250\r\n"
    assert written("csv", locale="en_US") == b"007,12.50,-3,'-1+2,8?,?,,1.250\r\n"


def test_a_file_name_is_never_a_formula_or_a_new_line():
    _, row = csv.reader(io.StringIO(written("csv", traced=True).decode()))
    assert row[:4] == ["'=cmd()\\n.jpg", "1", "1", "1"]
    assert written("text", traced=True).count(b"\n") == 2


def test_xlsx_has_numbers_colours_and_crops():
    content = io.BytesIO(written("xlsx", traced=True))
    numbers, checks = openpyxl.load_workbook(content)
    assert [cell.value for cell in numbers[2]] == [
        "=cmd()\\n.jpg",
        1,
        1,
        1,
        "007",
        12.5,
        -3,
        "-1+2",
        "8?",
        "?",
        None,
        "1.250",
    ]
    assert "f" not in {cell.data_type for cell in numbers[2]}
    assert [cell.coordinate for cell in numbers[2] if cell.fill.fill_type] == ["I2", "J2"]
    assert [cell.value for cell in checks["A"]] == ["cell", "I2", "J2"]
    assert any(name.endswith(".png") for name in zipfile.ZipFile(content).namelist())


def test_no_formula_hides_behind_another_locales_separator():
    write_rows([["a;=1+1", " @x", -2.5]], file := io.BytesIO(), Notation())
    assert file.getvalue() == b"a;'=1+1,' @x,-2.5\r\n"


@pytest.mark.parametrize(("widest", "columns"), [(0, 8), (10, 10)])
def test_traced_rows_have_a_heading_for_each_column(widest, columns):
    WRITERS["csv"]([PAGE], file := io.BytesIO(), Style(widest=widest))
    headings = file.getvalue().decode("utf-8-sig").splitlines()[0].split(",")
    assert headings == ["file", "page", "table", "row", *map(str, range(1, columns + 1))]


def test_a_page_with_no_numbers_keeps_its_row():
    WRITERS["csv"]([Page("blank.jpg", 2, (9, 9))], file := io.BytesIO(), Style())
    assert file.getvalue().split()[1] == b"blank.jpg,2"


RAIN = """
columns = [1900, 1901]
rows = ["May", "June"]
rows_are = "month"
columns_are = "year"
decimals = 2
"""
SHEET = replace(checked(RAIN, ".50 1,20", ["89", ""]), lines=((replace(field("007"), name="page"),),))


def data_set(unit, pages=(SHEET,), locale=None):
    WRITERS["csv"](pages, file := io.BytesIO(), Style(True, False, Notation.of(locale), unit))
    return file.getvalue().decode().splitlines()


def test_a_forms_pages_make_one_table_of_any_shape():
    reason = "June 1900 (89?): has no decimal mark: taken as 0.89"
    assert data_set("page") == [
        "file,page,status,page 2,May 1900,May 1901,June 1900,June 1901,reason",
        f"a.jpg,1,unsure,007,0.50,1.20,0.89?,,{reason}",
    ]
    assert data_set(None, locale="de") == [
        "file;page;status;page 2;month;1900;1901;reason",
        "a.jpg;1;ok;007;May;0,50;1,20;",
        f"a.jpg;1;unsure;007;June;0,89?;;{reason}",
    ]
    assert [line.split(",")[2:7] for line in data_set("cell")] == [
        ["status", "page 2", "month", "year", "value"],
        ["ok", "007", "May", "1900", "0.50"],
        ["ok", "007", "May", "1901", "1.20"],
        ["unsure", "007", "June", "1900", "0.89?"],
        ["empty", "007", "June", "1901", ""],
    ]


def test_a_doubtful_field_makes_every_row_of_its_page_unsure():
    page = replace(SHEET, lines=((replace(field("7", "unsure"), name="station"),),))
    assert {line.split(",")[2] for line in data_set("cell", [page])[1:]} == {"unsure"}


def test_pages_rebuilt_from_json_give_the_same_data_set():
    assert data_set("cell", [Page.from_dict(SHEET.to_dict())]) == data_set("cell")


def test_pages_of_two_forms_are_not_mixed():
    with pytest.raises(CifreError, match="other columns"):
        data_set("row", [SHEET, checked("columns = 2", "1 2")])


def test_a_data_frame_leaves_doubtful_values_out():
    frame = to_dataframe([SHEET, SHEET], "cell")
    assert frame.groupby("year")["value"].sum().to_dict() == {1900: 1.0, 1901: 2.4}
    assert list(frame["page 2"].unique()) == ["007"]
