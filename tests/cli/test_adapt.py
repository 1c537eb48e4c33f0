import json

import pytest
from PIL import Image, ImageDraw, ImageFont
from typer.testing import CliRunner

from cifre.cli import app
from cifre.errors import SettingError
from cifre.reader.adaptation import tuning


@pytest.fixture
def labels(tmp_path):
    """25 printed numbers. The one on line 2 is mislabelled."""
    texts = [f"{37 * n:03}" for n in range(25)]
    for text in texts:
        picture = Image.new("L", (90, 50), 240)
        ImageDraw.Draw(picture).text((14, 6), text, 20, ImageFont.load_default(32))
        picture.save(tmp_path / f"{text}.png")
    rows = "".join(f"{text}.png,{text.replace('000', '555')}\n" for text in texts)
    (tmp_path / "labels.csv").write_text("file,text\n" + rows)
    return tmp_path / "labels.csv"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_shipped_reader_is_scored(labels):
    printed = run("evaluate", labels, "-o", labels.with_name("mistakes.png"))
    assert "96.0% of 25 right" in printed
    assert "line 2 (000.png): labelled 555, read as 000" in printed
    assert Image.open(labels.with_name("mistakes.png")).width > 500


def test_an_adapted_model_is_written_and_scored(labels, monkeypatch):
    monkeypatch.setattr(tuning, "FEWEST_STEPS", 1)
    monkeypatch.setattr(tuning, "SHOWINGS", 1)
    model = labels.with_name("mine.safetensors")
    report = json.loads(run("adapt", labels, "-o", model, "--threads", 1, "--json"))
    assert [suspect["name"] for suspect in report["suspects"]] == ["line 2 (000.png)"]
    assert json.loads(run("evaluate", model, "--data", labels, "--json"))["accuracy"] == 0.96


def test_nothing_is_replaced_unasked(labels):
    with pytest.raises(SettingError, match="exists"):
        run("adapt", labels, "-o", labels.with_name("000.png"))
    with pytest.raises(SettingError, match="would replace the labels"):
        run("adapt", labels, "-o", labels, "--overwrite")
