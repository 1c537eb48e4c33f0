import io
import json

import cv2
import numpy as np
import pytest
from form_pages import EXAMPLES
from PIL import Image, ImageDraw

import cifre
from cifre import Form, MisfitError
from cifre.reader import specimens as pages
from cifre.reader.forms import specimens
from cifre.reader.forms.drafting import draft
from cifre.reader.recognition.recogniser import Reading

ROSTER = (EXAMPLES / "roster.csv").read_text().split()[1:]


class Sevens:
    """Reads any ink as a sure 7, so that only the finding of cells is under test."""

    def recognise(self, crops, pattern=None, min_confidence=None):
        return [Reading("7", "ok", 1.0)] * len(crops)


@pytest.fixture(scope="module")
def logbook():
    return Form.load(EXAMPLES / "logbook.toml")


@pytest.fixture(scope="module")
def finder(logbook):
    """Its reference is filled in, by another writer."""
    sample = specimens.filled_in(logbook, specimens.logbook_answers(np.random.default_rng(9)), 9)
    return cifre.Reader(Sevens(), form=Form.parse(logbook.text.split("range")[0], specimens.as_png(sample)))


def share_right(page, answers):
    return np.mean([page[name].text.replace(",", ".") == text for name, text in answers.items()])


@pytest.mark.parametrize("name", ["exam", "logbook"])
def test_the_example_forms_read_generated_photos(name):
    form, rng = Form.load(EXAMPLES / f"{name}.toml"), np.random.default_rng(5)
    answers = specimens.exam_answers(rng, ROSTER) if name == "exam" else specimens.logbook_answers(rng)
    [page] = cifre.read(specimens.photographed(specimens.filled_in(form, answers, 5), 5), form=form)
    assert share_right(page, answers) > 0.7
    assert all(
        float(f.value) == float(answers[f.name])
        for row in page.tables[0].rows
        for f in row
        if f.status == "ok"
    )
    assert cifre.Page.from_dict(json.loads(json.dumps(page.to_dict()))) == page


@pytest.mark.parametrize("seed", [1, 2])
def test_each_entry_lands_in_its_own_cell_however_the_photo_is_taken(logbook, finder, seed):
    rng = np.random.default_rng(seed)
    answers = {name: "38" for name in logbook.blueprint().names if rng.random() < 0.5}
    [page] = finder.read(specimens.photographed(specimens.filled_in(logbook, answers, seed), seed))
    assert {f.name for f in page.fields if f.status != "empty"} == set(answers)


@pytest.mark.parametrize("turns", [0, 1])
def test_boxes_lie_on_the_cells_of_a_steep_photo(finder, turns):
    flat = np.float32([[0, 0], [1240, 0], [1240, 1754], [0, 1754]])
    view = cv2.getPerspectiveTransform(flat, np.float32([[330, 60], [1080, 120], [1380, 1350], [30, 1290]]))
    view = np.linalg.matrix_power([[0, 1, 0], [-1, 0, 1400], [0, 0, 1]], turns) @ view
    [page] = finder.read(
        cv2.warpPerspective(np.asarray(specimens.logbook()), view, (1400, 1400), borderValue=90)
    )
    for name, left, top in (("1 morning", 320, 355), ("total total", 920, 1405)):
        cell = np.float32([[(left + x, top + y) for x in (0, 200) for y in (0, 75)]])
        corners = cv2.perspectiveTransform(cell, view)[0]
        assert page[name].box == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=4)
    assert page.turns == -turns % 4


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (lambda: specimens.logbook(days=15), "lines of milk"),
        (
            lambda: specimens.logbook(("Hillside Dairy", "Feed bought, in kilos", *specimens.LOG_WORDS[2:])),
            "print differs",
        ),
        (lambda: specimens.logbook().crop((0, 0, 1240, 1300)), "part of milk lies outside the picture"),
        (lambda: Image.new("L", (3, 2), 255), "none of the form's print"),
    ],
)
def test_a_page_that_is_not_the_whole_form_is_refused(finder, picture, cause):
    with pytest.raises(MisfitError, match=cause):
        finder.read(picture())


def test_a_covered_cell_is_not_taken_for_an_empty_one(finder):
    picture = specimens.logbook()
    ImageDraw.Draw(picture).rectangle((500, 630, 740, 750), 250)
    doubts = {f.name: f.reason for f in finder.read(picture)[0].fields if f.is_doubtful}
    assert "covered" in doubts["5 noon"]
    assert len(doubts) < 6


def test_a_foreign_page_does_not_cost_the_rest_of_a_document(finder):
    blank, errors = specimens.logbook(), []
    blank.save(
        tiff := io.BytesIO(), "TIFF", save_all=True, append_images=[Image.new("L", (99, 99), 255), blank]
    )
    assert [page.page for page in finder.pages(tiff.getvalue(), errors.append)] == [1, 3]
    assert ["page 2: does not fit the form" in str(error) for error in errors] == [True]


def test_a_dotted_line_is_neither_writing_nor_a_decimal_point():
    text = 'picture = "p"\nfields.a.box = [220, 280, 500, 350]\nfields.b.box = [520, 280, 780, 350]'
    form = Form.parse(text, (EXAMPLES / "exam.png").read_bytes())
    picture = specimens.exam_cover()
    ImageDraw.Draw(picture).text((300, 336), "4 2", 0, anchor="ls", font_size=50)
    [page] = cifre.read(picture, form=form)
    assert (page["a"].text.replace(" ", ""), page["b"].status) == ("42", "empty")


@pytest.mark.parametrize(
    ("written", "reason"), [("  3   ", ""), ("33    ", "2 of its boxes are filled"), ("3    3", "is blank")]
)
def test_a_strip_of_boxes_must_read_as_it_is_filled(written, reason):
    form = Form.parse(
        "fields.id = { box = [400, 400, 820, 480], boxes = 6 }", (EXAMPLES / "exam.png").read_bytes()
    )
    picture = specimens.exam_cover()
    for index, digit in enumerate(written):
        ImageDraw.Draw(picture).text((435 + 70 * index, 440), digit, 0, anchor="mm", font_size=50)
    field = cifre.Reader(Sevens(), form=form).read(picture)[0]["id"]
    assert (field.status, reason in field.reason) == ("unsure" if reason else "ok", True)


def test_a_plain_grid_needs_no_picture_but_the_right_size():
    table = pages.table(1, shape=(6, 3))
    [page] = cifre.read(table.image, form=Form.parse('[tables.t]\ncolumns = ["a", "skip", "c"]'))
    answers = {
        f"{y} {name}": row[x] for y, row in enumerate(table.rows, 1) for name, x in (("a", 0), ("c", 2))
    }
    assert share_right(page, answers) > 0.7
    with pytest.raises(MisfitError, match="t has 4 columns, but the page has 6 rows by 3 columns"):
        cifre.read(table.image, form=Form.parse("[tables.t]\ncolumns = 4"))
    with pytest.raises(MisfitError, match="break the form's rules"):
        cifre.read(table.image, form=Form.parse("[tables.t]\ncolumns = 3\nrange = [5000, 6000]"))


def test_a_draft_from_one_photo_reads_another(logbook):
    drafted = draft(EXAMPLES / "logbooks" / "1.jpg", "log.png").form
    answers = specimens.logbook_answers(np.random.default_rng(3))
    [page] = cifre.read(specimens.photographed(specimens.filled_in(logbook, answers, 3), 3), form=drafted)
    assert share_right(page, dict(zip(drafted.blueprint().names, answers.values(), strict=True))) > 0.7
    assert [equation.text for equation in drafted.tables[0].equations] == ["c4 = c1 .. c3", "r15 = r1 .. r14"]


def test_the_draft_of_a_bare_grid_has_no_picture():
    form = draft(pages.table(1, shape=(6, 3)).image, "grid.png").form
    assert (form.reference, len(form.tables[0].cells)) == (None, 18)
