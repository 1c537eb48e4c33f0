import numpy as np
import pytest
from fuzzing import count_refusals, damaged_bytes
from PIL import Image

from cifre.errors import DataError
from cifre.reader.adaptation.labels import can_learn, is_label_file, load_examples


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "crops").mkdir()
    for name, width in (("a", 30), ("b", 40)):
        Image.new("L", (width, 20), 230).save(tmp_path / f"crops/{name}.png")

    def write(content):
        (tmp_path / "labels.csv").write_bytes(content.encode())
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize(
    "content",
    [
        'file,text\ncrops/a.png,007\ncrops/b.png,"-2,5"\n',
        "\ufeffFile;Text\r\ncrops\\a.png;007\r\n;\r\ncrops\\b.png;-2,5\r\n",
        "text\tnote\tfile\n'007\tsmudged\tcrops/a.png\n\N{MINUS SIGN}2,5\t\tcrops/b.png",
        'My labels\nfile;text\ncrops/a.png;="007"\n crops/b.png ; -2,5 \n',
        "crops/a.png;007\ncrops/b.png;-2,5\n",
    ],
)
def test_the_table_is_read_as_spreadsheets_save_it(labels, content):
    assert is_label_file(labels(content))
    assert [(e.crop.shape[1], e.text) for e in load_examples(labels(content))] == [(30, "007"), (40, "-2,5")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,text\ncrops/a.png,1\ncrops/c.png,2\n", r"line 3 \(crops/c.png\).*No such file"),
        ("file,text\ncrops/a.png,5kg\n", "line 2 .*cannot learn 'k'"),
        ("file,text\ncrops/a.png,12?\n", r"line 2 .*cannot learn '\?'"),
        ("file,text\ncrops/a.png,12,5\n", "line 2 has 3 cells"),
        ("picture,number\ncrops/a.png,1\n", "must name the columns file and text"),
        ("file,text\n", "no rows"),
    ],
)
def test_a_bad_row_is_named(labels, content, cause):
    with pytest.raises(DataError, match=cause):
        load_examples(labels(content))


def test_measurements_are_no_label_file(labels):
    assert not is_label_file(labels("length,width,label\n1,2,a\n"))


def test_a_label_in_memory_must_be_text():
    with pytest.raises(DataError, match=r"example 1: .*leading zeros"):
        load_examples([(np.zeros((9, 9), np.uint8), 7)])


def test_what_can_be_learnt():
    assert all(map(can_learn, ["", "?", "1 200,5", "12:05", "-"]))
    assert not any(map(can_learn, ["Total", "5kg", "1" * 41]))


def test_damaged_files_give_only_our_errors(labels):
    path = labels('file,text\ncrops/a.png,007\ncrops/b.png,"-2,5"\n')
    assert count_refusals(load_examples, path, damaged_bytes(path.read_bytes(), 300)) > 150
