import pickle
import re
import shutil
import tomllib
from dataclasses import replace

import pytest
import tomli_w
from form_pages import EXAMPLES, checked, field
from fuzzing import count_refusals, damaged_values

from cifre import Form, SettingError

EXAM = (EXAMPLES / "exam.toml").read_text()


@pytest.fixture
def load(tmp_path):
    for name in ("exam.png", "roster.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)

    def load(text=EXAM, encoding="utf-8"):
        (tmp_path / "form.toml").write_text(text, encoding)
        return Form.load(tmp_path / "form.toml")

    return load


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("range =", "rnage =", "tables.marks.rnage is not a known key: did you mean 'range'?"),
        ("[0, 20]", "[20, 0]", "tables.marks.range must be the least value and then the greatest"),
        ("[0, 20]", '"0-20"', "tables.marks.range must be two numbers"),
        ("decimals = 0", "decimals = 0.5", "tables.marks.decimals must be a whole number"),
        ("required = true", 'pattern = "("', "fields.student.pattern: the pattern '(' is not"),
        ("required = true", 'required = "yes"', "fields.student.required must be true or false"),
        ("box = [400, 400, 820, 480]", "", "fields.student.box is missing"),
        (
            "[400, 400, 820, 480]",
            "[400, 400, 420, 80]",
            "fields.student.box must be [left, top, right, bottom]",
        ),
        ("[400, 400, 820, 480]", "[400, 400, 8200, 480]", "fields.student.box reaches beyond the picture"),
        ("[400, 400, 820, 480]", "[400, 400, 430, 480]", "fields.student.box leaves cells of 5 pixels"),
        ("[400, 400, 820, 480]", "[400, 400, inf, nan]", "fields.student.box must be"),
        ("roster.csv", "lost.csv", "fields.student.allowed: cannot read"),
        ('"roster.csv"', '["A12"]', "fields.student.allowed holds 'A12'"),
        ("exam.png", "lost.png", "picture: cannot read"),
        ("exam.png", "roster.csv", "picture: not a JPEG"),
        ('picture = "exam.png"', "", "fields need a picture"),
        ('picture = "exam.png"', "version = 2", "version is 2"),
        ('"exam.png"', "exam.png", "not valid TOML"),
        (
            "total = q1 .. q6",
            "total = q1 .. q7",
            "tables.marks.sums: in 'total = q1 .. q7', no row that is read is named 'q7'",
        ),
        (
            "total = q1 .. q6",
            "total = q6 .. q1",
            "tables.marks.sums: q6 .. q1 must run from one name to a later",
        ),
        ("total = q1 .. q6", "q3 = q1 .. q6", "q3 is among its own parts"),
        ("total = q1 .. q6", "q1 + q2", "tables.marks.sums: 'q1 + q2' must look like"),
        ('"total"]', '"q1"]', "tables.marks.rows holds 'q1' twice"),
        (
            '"skip", "skip", "mark"',
            '"skip", "mark"',
            "tables.marks.columns has 2 names, but the picture's lines part the box into 3",
        ),
        ("decimals = 0", "rules.q9 = { decimals = 0 }", "tables.marks.rules.q9 names no row or column"),
        ("decimals = 0", "rules.q1 = { max = 5 }", "tables.marks.rules.q1.max is not a known key"),
        ("decimals = 0", "row_edges = [880, 960]", "tables.marks.row_edges must be 7 rising numbers"),
    ],
)
def test_a_mistake_is_reported_with_its_key(load, old, new, message):
    assert old in EXAM
    with pytest.raises(SettingError, match=r"form\.toml: ") as error:
        load(EXAM.replace(old, new))
    assert message in str(error.value)


def test_no_damage_to_a_form_gives_a_traceback(tmp_path):
    tree = tomllib.loads((EXAMPLES / "golf.toml").read_text())
    tree["tables"]["card"] |= {"step": 1, "allowed": [1, 2], "pattern": "integer", "required": False}
    contents = (tomli_w.dumps(damaged).encode() for damaged in damaged_values(tree, 200))
    assert count_refusals(Form.load, tmp_path / "form.toml", contents) > 80


@pytest.mark.parametrize(
    "content",
    [
        b"012\n345\n",
        b"\xef\xbb\xbf012\r\n\r\n 345 \r\n",
        b'Class 5b\n\nName;ID\nM\xfcller, Jo;12\n"Li; Wu";345\n',
        b'id,name\n012,"Doe, Jo"\n345,Al\n',
        b"name\tid\nJo\t012\nAl\t345",
    ],
)
def test_a_roster_is_read_as_people_save_it(content):
    form = Form.parse('[tables.t]\ncolumns = 1\nallowed = "class.csv"', rosters={"class.csv": content})
    assert {int(code) for code in form.blueprint().rules[0].allowed} == {12, 345}


def test_a_roster_with_two_columns_of_numbers_needs_a_heading():
    rosters = {"class.csv": b"seat,id\n1,012\n2,345"}
    with pytest.raises(SettingError, match="choose one by its heading"):
        Form.parse('[tables.t]\ncolumns = 1\nallowed = "class.csv"', rosters=rosters)
    form = Form.parse(
        '[tables.t]\ncolumns = 1\nallowed = { file = "class.csv", column = "id" }', rosters=rosters
    )
    assert form.blueprint().rules[0].allowed == {"012", "345"}


def test_parsing_opens_no_file_and_a_loaded_form_needs_none(load):
    picture = (EXAMPLES / "exam.png").read_bytes()
    with pytest.raises(SettingError, match="was not given"):
        Form.parse(EXAM.replace("roster.csv", (EXAMPLES / "roster.csv").as_posix()), picture)
    form = load(encoding="utf-8-sig")
    assert Form.parse(form.text, form.reference) == form == pickle.loads(pickle.dumps(form))


def test_a_box_drawn_by_eye_finds_the_pictures_lines(load):
    reference = load(EXAM.replace("[320, 800, 920, 1440]", "[310, 812, 935, 1430]")).printed
    assert reference.zones[1].ys / reference.scale == pytest.approx(range(800, 1441, 80), abs=3)
    assert reference.zones[1].xs / reference.scale == pytest.approx([320, 520, 720, 920], abs=3)


def test_cells_are_named_as_briefly_as_is_unambiguous():
    def names(*tables):
        return Form.parse("\n".join(f"[tables.t{n}]\n{t}" for n, t in enumerate(tables))).blueprint().names

    assert names('columns = ["skip", "mark"]\nrows = ["q09 .. q10"]') == ["q09", "q10"]
    assert names('columns = ["mark"]\nrows = 2') == ["mark 1", "mark 2"]
    assert names('columns = [1900, 1901]\nrows = ["May", "June"]\nrules.1900 = "skip"') == ["May", "June"]
    assert names('columns = ["a", "b"]\nrows = ["x", "y"]') == ["x a", "x b", "y a", "y b"]
    assert names('columns = ["a"]\nrows = 1', 'columns = ["a"]\nrows = 1') == ["t0 a", "t1 a"]


def test_values_and_names_follow_corrections():
    text = 'columns = ["a", "b"]\ndecimals = 1\nimplied_point = true'
    page = checked(text, "11 12")
    rows = ((field("").corrected("35"), field("")), *page.tables[0].rows)
    page = Form.parse(f"[tables.t]\n{text}").valued(
        replace(page, tables=(replace(page.tables[0], rows=rows),))
    )
    assert {f.name: str(f.value) for f in page.fields} == {
        "1 a": "3.5",
        "1 b": "None",
        "2 a": "1.1",
        "2 b": "1.2",
    }


def test_the_forms_in_the_manual_are_the_examples_or_else_sound():
    blocks = re.findall(r"(?s)```toml\n(.*?)```", (EXAMPLES.parents[1] / "docs/forms.md").read_text("utf-8"))
    examples = {path.read_text() for path in EXAMPLES.glob("*.toml")}
    assert {EXAM, (EXAMPLES / "logbook.toml").read_text()} <= set(blocks)
    for text in (set(blocks) | examples) - {EXAM}:
        picture = tomllib.loads(text).get("picture")
        assert Form.parse(text, picture and (EXAMPLES / picture).read_bytes()).blueprint().names
