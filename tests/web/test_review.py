import csv
import io
import threading
import time
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import openpyxl
from form_pages import EXAMPLES
from PIL import Image
from workspaces import add

import cifre
from cifre.reader import adaptation, specimens
from cifre.reader.recognition.shipped import LINE_MODEL


def finished(client):
    while (status := client.get("/api/status").json())["learning"]["stage"] in ("adapting", "rereading"):
        time.sleep(0.05)
    return status


def test_refusals_have_their_own_status(client, workspace):
    _, [cell] = add(workspace, lines=[["1?"]])

    def answer(text, cell=cell, **headers):
        return client.put(f"/api/cells/{cell}/answer", json={"text": text}, headers=headers).status_code

    assert answer("2", **{"Cifre-Workspace": "another"}) == 412
    assert [answer("2"), answer("3"), answer("\0"), answer("2", 99), answer("2", 2**70)] == [
        200,
        409,
        422,
        404,
        422,
    ]


def test_typed_text_and_file_names_never_become_formulas(client, workspace):
    _, cells = add(workspace, "=1+1.jpg", table=[["1?", "2?", "3?"]])
    add(workspace, "b.jpg", lines=[["4"]])
    client.put(f"/api/cells/{cells[0]}/answer", json={"text": "=SUM(A1)"})
    client.put(f"/api/cells/{cells[1]}/answer", json={"text": "1,5"})

    rows = list(csv.reader(io.StringIO(client.get("/api/downloads/csv").content.decode("utf-8-sig"))))
    assert rows[1] == ["'=1+1.jpg", "1", "1", "1", "'=SUM(A1)", "1,5", "3?"]
    assert ",=" not in client.get("/api/downloads/audit").text
    sheet = openpyxl.load_workbook(io.BytesIO(client.get("/api/downloads/xlsx?page=1").content)).active
    assert [(cell.value, cell.data_type) for cell in sheet[1]] == [("=SUM(A1)", "s"), (1.5, "n"), ("3?", "s")]

    with ZipFile(io.BytesIO(client.get("/api/downloads/labels").content)) as archive:
        labels = list(csv.DictReader(io.StringIO(archive.read("LABELS.csv").decode())))
        assert [row["text"] for row in labels] == ["?", "1,5"]
        assert np.asarray(Image.open(archive.open(labels[1]["file"]))).tolist() == [[1] * 8] * 8
    assert client.get("/api/downloads/csv?locale=nowhere").status_code == 422


def test_learning_rereads_the_unchecked_cells_with_the_new_model(client, workspace, monkeypatch):
    """The verdict is forced, as a second of training need not beat the shipped model."""
    adapt = adaptation.adapt

    def adapt_briefly(examples, **options):
        result = adapt(examples, **options | {"seconds": 0.3, "threads": 1})
        return SimpleNamespace(**vars(result) | {"improved": True, "save": result.save})

    monkeypatch.setattr(adaptation, "adapt", adapt_briefly)
    specimen = specimens.table(1, shape=(7, 5))
    specimen.image.save(photo := io.BytesIO(), "PNG")
    [id] = client.post("/api/pages", files={"file": ("a.png", photo.getvalue())}).json()["pages"]

    client.post("/api/learning", json={"adapt": True})
    assert "at least 20" in finished(client)["learning"]["error"]

    cells = [cell for cell in client.get(f"/api/pages/{id}").json()["cells"] if cell["text"]]
    answers = {cell["id"]: cell["text"] for cell in cells[:-3]} | {cells[0]["id"]: "424242"}
    for cell, text in answers.items():
        client.put(f"/api/cells/{cell}/answer", json={"text": text})
    client.post("/api/learning", json={"adapt": True})
    status = finished(client)
    assert (status["learning"]["stage"], status["model"].partition("@")[0]) == (
        "done",
        "adapted-1.safetensors",
    )

    after = workspace.load(id).cells
    assert {cell: after[cell].answer for cell in answers} == answers
    assert {after[cell].model.partition("@")[0] for cell in answers} == {LINE_MODEL.name}
    assert {after[cell["id"]].model for cell in cells[-3:]} == {status["model"]}
    model = workspace.folder / "models" / "adapted-1.safetensors"
    assert client.get("/api/downloads/model").content == model.read_bytes()
    assert client.post("/api/read", data={"model": "adapted"}, files={"file": photo.getvalue()}).is_success


def test_learning_runs_once_at_a_time_and_can_be_stopped(client, monkeypatch):
    released = threading.Event()

    def slow(examples, progress, **options):
        released.wait(60)
        progress(0.5)

    monkeypatch.setattr(adaptation, "adapt", slow)
    assert [client.post("/api/learning", json={"adapt": True}).status_code for _ in range(2)] == [200, 409]
    client.delete("/api/learning")
    released.set()
    status = finished(client)
    assert (status["learning"]["stage"], status["has_adapted"]) == ("stopped", False)


def test_a_late_page_takes_the_workspaces_form_and_a_slip_is_pointed_out(client, workspace):
    reader = cifre.Reader(form=EXAMPLES / "exam.toml")
    workspace.add(reader.read(EXAMPLES / "exams/1.jpg")[0], reader)
    late = {"file": ("late.jpg", (EXAMPLES / "exams/2.jpg").read_bytes())}
    [id] = client.post("/api/pages", files=late, data={"layout": "auto"}).json()["pages"]
    assert len(client.get("/api/downloads/csv").text.splitlines()) == 3

    def q2():
        return next(cell for cell in client.get(f"/api/pages/{id}").json()["cells"] if cell["name"] == "q2")

    edit = client.put(f"/api/cells/{q2()['id']}/answer", json={"text": "155"}).json()
    assert edit["findings"][str(q2()["id"])] == q2()["finding"] == "q2: 155 is outside the range 0 to 20"
