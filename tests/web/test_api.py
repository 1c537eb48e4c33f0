import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner
from workspaces import field

from cifre import Field
from cifre.cli import app
from cifre.web import reading
from cifre.web.pad import digit_chances
from cifre.web.schemas import FieldSchema, PageSchema

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def _among_the_examples(monkeypatch):
    monkeypatch.chdir(EXAMPLES)


def printed(*arguments):
    return CliRunner().invoke(app, ["read", "--format", "jsonl", *arguments]).stdout


def upload(path):
    return path, Path(path).read_bytes()


def blank_pdf(pages):
    first, *rest = [Image.new("L", (40, 40), 255)] * pages
    first.save(content := io.BytesIO(), "PDF", save_all=True, append_images=rest)
    return content.getvalue()


def test_clients_at_once_get_what_the_command_prints_and_nothing_is_stored(client, workspace):
    options = {"pattern": "integer", "min_confidence": "0.999", "locale": "it"}
    expected = printed("numbers.jpg", *(f"--{k.replace('_', '-')}={v}" for k, v in options.items()))

    def ask(_):
        return client.post("/api/read", data=options, files={"file": upload("numbers.jpg")}).text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [expected] * 4
    assert json.loads(expected)["lines"]
    assert workspace.summary().pages == 0


def test_a_form_travels_with_the_request_and_the_description_fits_the_answer(client):
    photo = "forms/exams/1.jpg"
    parts = {
        "file": photo,
        "form": "forms/exam.toml",
        "reference": "forms/exam.png",
        "roster": "forms/roster.csv",
    }
    answer = client.post("/api/read", files={name: upload(path) for name, path in parts.items()})
    assert answer.text == printed(photo, "--form", "forms/exam.toml")

    page = PageSchema.model_validate_json(answer.text)
    assert (page.lines[0][0].name, page.model_extra, page.lines[0][0].model_extra) == ("student", {}, {})
    assert set(field("1?").doubted("why", "2").to_dict()) <= set(FieldSchema.model_fields)
    description = client.get("/api/openapi.json").json()
    answers = description["paths"]["/api/read"]["post"]["responses"]["200"]["content"]
    assert answers == {
        answer.headers["Content-Type"]: {"schema": {"$ref": "#/components/schemas/PageSchema"}}
    }
    assert list(description["paths"]) == ["/api/read"]
    assert "multipart/form-data" in description["paths"]["/api/read"]["post"]["requestBody"]["content"]


def test_no_request_can_name_a_file_on_the_server(client):
    picture = {"file": upload("numbers.jpg")}
    for name in ("model", "form", "reference", "roster", "output", "workspace", "overlay"):
        answer = client.post("/api/read", data={name: "forms/exam.toml"}, files=picture)
        assert (answer.status_code, answer.json()["detail"].startswith(f"{name}: ")) == (422, True)

    forms = EXAMPLES / "forms"
    text = (forms / "exam.toml").read_text()
    for name, given in [("exam.png", "roster"), ("roster.csv", "reference")]:
        other = {"roster": "forms/roster.csv", "reference": "forms/exam.png"}[given]
        form = text.replace(name, (forms / name).as_posix())
        answer = client.post("/api/read", files=picture | {"form": ("f.toml", form), given: upload(other)})
        assert answer.status_code == 422
        assert "does not fit" not in answer.text  # which it would say had it found the file


def test_bad_input_gets_one_clear_message(client, monkeypatch):
    monkeypatch.setattr(reading, "MOST_PAGES", 3)
    blank = {"file": ("a.pdf", blank_pdf(1))}
    for data, files, message in [
        ({}, {"file": ("é<b>.jpg", b"text")}, "é<b>.jpg: not a JPEG"),
        ({}, {"file": ("a.jpg", b"")}, "a.jpg: "),
        ({}, [("file", ("a.pdf", blank_pdf(2)))] * 2, "limit of 3 pages"),
        ({"layout": "table"}, None, "file: Field required"),
        ({"layout": "grid"}, blank, "layout: "),
        ({"pattern": "("}, blank, "not a regular expression"),
        ({"min_confidence": "nan"}, blank, "between 0 and 1"),
        ({"locale": "../x"}, blank, "unknown locale"),
        ({"model": "adapted"}, blank, "no model has been adapted"),
        ({}, blank | {"form": ("f.toml", b"\xff")}, "UTF-8"),
        ({}, blank | {"reference": ("r.png", b"x")}, "needs its form"),
    ]:
        answer = client.post("/api/read", data=data, files=files)
        assert answer.status_code == 422
        assert message in answer.json()["detail"]


def test_every_page_of_every_file_is_answered_in_order(client):
    files = [("file", ("a.pdf", blank_pdf(2))), ("file", ("b.pdf", blank_pdf(1)))]
    pages = map(json.loads, client.post("/api/read", files=files).text.splitlines())
    assert [(page["file"], page["page"]) for page in pages] == [("a.pdf", 1), ("a.pdf", 2), ("b.pdf", 1)]


def test_the_pad_sums_each_digit_s_chance_over_the_readings():
    alternatives = ("1.1", 0.2), ("77", 0.1), ("117", 0.1), ("", 0.05)
    first, second = digit_chances(Field("1,7", "unsure", 0.5, None, alternatives))
    assert (first[1], first[7], second[1], second[7]) == (0.7, 0.1, 0.2, 0.6)
    assert digit_chances(field("")) == []
