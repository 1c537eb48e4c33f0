"""Finding the pages of a batch, in order, without reading them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cifre.errors import PictureError
from cifre.reader.pictures import SUFFIXES, Picture, count_pages, load

OVERLAY_SUFFIX = ".overlay.jpg"
REFERENCE_SUFFIX = ".reference.png"
"""Cifre's own pictures end so, and are passed over in a folder."""
PAGED_SUFFIXES = (".pdf", ".tif", ".tiff")


@dataclass(frozen=True, slots=True)
class Part:
    """A file, or one page of a document."""

    name: str
    source: str | bytes | Picture | PictureError
    """An absolute path, or what `packed` made of it."""
    index: int | None = None

    def pictures(self) -> Iterator[Picture]:
        if isinstance(self.source, PictureError):
            raise self.source
        if isinstance(self.source, Picture):
            yield self.source
            return
        pages = slice(None) if self.index is None else slice(self.index, self.index + 1)
        name = self.name if self.index is None else f"{self.name}, page {self.index + 1}"
        yield from (replace(picture, file=self.name) for picture in load(self.source, pages, name))

    def packed(self) -> "Part":
        """With all that another machine needs: a file's bytes, or a document's page without the document."""
        try:
            if self.index is not None:
                return replace(self, source=next(self.pictures()))
            if isinstance(self.source, str):
                count_pages(self.name)  # what is no picture, or is missing, is not worth sending
                return replace(self, source=Path(self.source).read_bytes())
        except PictureError as error:
            return replace(self, source=error)
        return self


def find_parts(path: Path) -> Iterator[Part]:
    """The parts of a file, or of every picture in a folder and its subfolders, in natural order."""
    if not path.is_dir():
        yield from parts_of(str(path), str(path.absolute()))
        return
    names = sorted(map(str, _pictures_in(path)), key=_natural)
    if not names:
        raise PictureError(f"{path}: no pictures in this folder")
    for name in names:
        source = str(Path(name).absolute())
        yield from parts_of(name, source) if name.lower().endswith(PAGED_SUFFIXES) else [Part(name, source)]


def parts_of(name: str, source: str | bytes) -> list[Part]:
    """A part for each page of what may be a document."""
    try:
        count = count_pages(source)
    except PictureError:
        count = 1  # the error is reported in its turn, when the part is read
    return [Part(name, source, index) for index in range(count)] if count > 1 else [Part(name, source)]


def _pictures_in(folder: Path) -> Iterator[Path]:
    """A subfolder that cannot be listed counts as a picture, so that it is named as a failure."""
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    except OSError:
        entries = []
        yield folder
    for entry in entries:
        if entry.is_dir():
            yield from () if entry.is_symlink() else _pictures_in(entry)
        elif entry.suffix.lower() in SUFFIXES and not entry.name.endswith((OVERLAY_SUFFIX, REFERENCE_SUFFIX)):
            yield entry


def _natural(name: str) -> list[str | int]:
    """Puts page2 before page10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split("([0-9]+)", name))]
