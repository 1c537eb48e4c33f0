import cv2
import numpy as np
import pytest
from form_pages import EXAMPLES

import cifre
from cifre.reader import specimens


def texts(table):
    return np.array([[field.text for field in row] for row in table.rows])


def boxes(rows, columns, text):
    """A grid of one-digit boxes, with `text` in each row."""
    pen = specimens.Pen(np.random.default_rng(1), 36, (60 * rows + 80, 54 * columns + 80))
    for row, column in np.ndindex(rows, columns):
        left, top = 40 + 54 * column, 40 + 60 * row
        cv2.rectangle(pen.ink, (left, top), (left + 54, top + 60), 1, 2)
        pen.write(text[column : column + 1], left + 12, top + 30)
    return (235 - 200 * pen.ink).astype(np.uint8)


@pytest.mark.parametrize("trouble", ["none", *specimens.TABLE_TROUBLES, "desk", "bent", "skewed", "sideways"])
def test_generated_tables_are_read(trouble):
    sample = specimens.table(11, [trouble])
    [page] = cifre.read(sample.image)
    [table] = page.tables
    truth = np.array(sample.rows)
    assert [[field.status == "empty" for field in row] for row in table.rows] == (truth == "").tolist()
    assert np.mean(texts(table) == truth) > 0.85
    assert [field.status for line in page.lines for field in line] == ["other"] * (trouble == "framed")


@pytest.mark.parametrize(
    ("seed", "troubles"),
    [
        pytest.param(5001, ["open"], id="a narrow column with an open side"),
        pytest.param(5013, ["no-column-rules"], id="a half-empty column with no rules"),
        pytest.param(6049, ["crowded", "bent", "pencil"], id="stems under one another"),
        pytest.param(6074, ["notebook", "desk-edge", "low-resolution"], id="ruling that meets the desk"),
    ],
)
def test_no_column_is_lost_or_gained(seed, troubles):
    [page] = cifre.read(specimens.table(seed, troubles).image)
    assert [texts(table).shape for table in page.tables] == [(8, 5)]


def test_a_small_table_sets_a_large_photo_level():
    [page] = cifre.read(EXAMPLES / "exams/3.jpg")
    assert texts(page.tables[0])[1:7, 1].tolist() == ["20"] * 6


def test_two_tables_come_in_reading_order():
    first, second = boxes(2, 4, "2360"), boxes(3, 4, "4890")
    [page] = cifre.read(np.vstack([first, second]))
    assert [texts(table).shape for table in page.tables] == [(2, 4), (3, 4)]


def test_a_lone_strip_of_boxes_is_one_number():
    [page] = cifre.read(boxes(1, 8, "20346"))
    assert (page.to_text(marks=False), page.tables) == ("20346", ())


def test_the_rows_of_a_larger_grid_stay_cells():
    [page] = cifre.read(boxes(2, 6, "20346"))
    assert texts(page.tables[0]).tolist() == [[*"20346", ""]] * 2


@pytest.mark.parametrize("middle", ["", "58"])
def test_a_small_table_without_rules_is_found_by_a_skipped_cell_or_on_request(middle):
    pen = specimens.Pen(np.random.default_rng(2), 30, (300, 500))
    cells = [["20", "46", "35"], ["63", middle, "40"], ["52", "30", "64"], ["36", "25", ""]]
    for row, column in np.ndindex(4, 3):
        pen.write(cells[row][column], 40 + 150 * column, 50 + 60 * row)
    picture = (235 - 200 * pen.ink).astype(np.uint8)
    assert len(cifre.read(picture)[0].tables) == (not middle)
    assert texts(cifre.read(picture, layout="table")[0].tables[0]).tolist() == cells


def test_light_writing_on_a_dark_row_is_read():
    picture = boxes(4, 6, "203460")
    picture[102:158, 42:364] = 270 - picture[102:158, 42:364].astype(int)
    assert texts(cifre.read(picture)[0].tables[0])[1, 1:5].tolist() == [*"0346"]
