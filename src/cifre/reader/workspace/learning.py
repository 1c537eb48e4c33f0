"""Learning from the checked cells, and reading the others again."""

import logging
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cifre.errors import PictureError
from cifre.files import StrPath
from cifre.reader import adaptation
from cifre.reader.adaptation.labels import can_learn
from cifre.reader.pictures import Picture
from cifre.reader.recognition.choice import load_recogniser
from cifre.reader.recognition.recogniser import Grey
from cifre.reader.workspace.cells import NOT_A_NUMBER
from cifre.reader.workspace.images import decoded
from cifre.reader.workspace.store import Workspace

log = logging.getLogger(__name__)

MODELS = "models"

Progress = Callable[[float], None]
"""Told the share that is done. It may raise, to stop the work."""


class Example(NamedTuple):
    page: int
    cell: int
    crop: Grey
    label: str


def examples(workspace: Workspace) -> Iterator[Example]:
    """Each checked cell that has a crop. A typed word is labelled `?`."""
    for stored in workspace.pages(_page_ids(workspace, "checked"), crops="checked"):
        for cell in stored.cells.values():
            if cell.answer is not None and cell.reading.crop is not None:
                label = cell.answer if can_learn(cell.answer) else NOT_A_NUMBER
                yield Example(stored.id, cell.id, cell.reading.crop, label)


def adapted_model(workspace: Workspace) -> Path | None:
    """The newest model that was adapted in this workspace, unless its file was deleted."""
    with workspace.database.reading() as db:
        [[name]] = db.execute("SELECT adapted FROM state")
    path = workspace.folder / MODELS / Path(name or "").name
    return path if path.is_file() else None


def adapt(
    workspace: Workspace, model: StrPath | None = None, progress: Progress | None = None, seconds: float = 90
) -> tuple[adaptation.Adaptation, list[Example]]:
    """Adapt `model` on all the checked cells. If that makes it better, keep it as the `adapted_model`.

    Also returns the examples whose labels look wrong.
    """
    checked = list(examples(workspace))
    pairs = [(example.crop, example.label) for example in checked]
    result = adaptation.adapt(pairs, model=model, seconds=seconds, progress=progress)
    if result.improved:
        (folder := workspace.folder / MODELS).mkdir(exist_ok=True)
        path = next(path for n in count(1) if not (path := folder / f"adapted-{n}.safetensors").exists())
        result.save(path)
        with workspace.database.writing() as db:
            db.execute("UPDATE state SET adapted = ?", (path.name,))
    return result, [checked[suspect.index] for suspect in result.suspects]


def reread(workspace: Workspace, model: StrPath | None = None, progress: Progress | None = None) -> None:
    """Read the unchecked cells again. Whole pages are read, so that their forms and sums have their say."""
    recogniser = load_recogniser(model)
    ids = _page_ids(workspace, "doubts + words + sure")
    for done, stored in enumerate(workspace.pages(ids)):
        if progress:
            progress(done / len(ids))
        outline, image = stored.outline, decoded(workspace.picture(stored.id))
        picture = Picture(outline["file"], outline["page"], image, tuple(outline["size"]))
        try:
            page = workspace.options(stored.id).reader(recogniser).read_picture(picture)
        except PictureError as error:
            log.warning("kept the earlier reading of %s", error)
        else:
            workspace.refresh(stored.id, page, model)


def _page_ids(workspace: Workspace, having: str) -> list[int]:
    with workspace.database.reading() as db:
        return [
            id for (id,) in db.execute(f"SELECT id FROM pages WHERE NOT removed AND {having} ORDER BY id")
        ]
