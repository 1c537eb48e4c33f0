import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageColor

import cifre
from cifre.reader import specimens
from cifre.reader.output.overlay import COLOURS
from cifre.reader.recognition.patterns import expression_for

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["numbers", "desk", "table"])
def test_the_examples_read_as_their_texts(name):
    [page] = cifre.read(EXAMPLES / f"{name}.jpg")
    assert page.to_text(marks=False) + "\n" == (EXAMPLES / f"{name}.txt").read_text()
    assert cifre.Page.from_dict(json.loads(json.dumps(page.to_dict()))) == page


def test_one_reader_serves_many_threads():
    reader, pictures = cifre.Reader(), [specimens.page(seed, lines=2).image for seed in range(4)] * 2
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(reader.read, pictures))
    assert together == list(map(reader.read, pictures))


@pytest.mark.parametrize("doubt", [{"min_confidence": 1}, {"pattern": "time"}])
def test_doubt_shows_in_the_text_and_the_overlay(doubt):
    [page] = cifre.read(EXAMPLES / "numbers.jpg", **doubt)
    assert all(word.endswith("?") for word in page.text.split())
    drawn = {colour for _, colour in page.overlay().getcolors(2**24)}
    assert [ImageColor.getrgb(COLOURS[status]) in drawn for status in ("ok", "unsure")] == [False, True]


def test_a_field_keeps_the_crop_that_was_read():
    field = next(cifre.read(EXAMPLES / "numbers.jpg")[0].fields)
    assert next(cifre.read(field.crop, layout="field")[0].fields).text == field.text


def test_a_table_becomes_a_dataframe_of_texts():
    frame = cifre.read(EXAMPLES / "table.jpg")[0].tables[0].to_dataframe(marks=False)
    assert (
        frame.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
        == (EXAMPLES / "table.txt").read_text()
    )


@pytest.mark.parametrize(
    ("name", "fitting", "others"),
    [
        ("integer", "0 007 -12 +3", "1.5 1- -"),
        ("decimal", "12 12,5 -0.25 .86", "1.2.3 12. 1/2"),
        ("date", "31/12/2024 12/31/24 1.2.2025 2024-02-29", "31/13/2024 1/2-2025 32.1.25 2024"),
        ("time", "9:05 23:59:59 18.30", "25:00 9:60 905"),
    ],
)
def test_ready_patterns(name, fitting, others):
    fits = [text for text in f"{fitting} {others}".split() if re.fullmatch(expression_for(name), text)]
    assert fits == fitting.split()


@pytest.mark.parametrize(
    "options",
    [
        {"layout": "grid"},
        {"pattern": "("},
        {"pattern": "dates"},
        {"min_confidence": 90},
        {"min_confidence": np.nan},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(cifre.SettingError):
        cifre.Reader(**options)
