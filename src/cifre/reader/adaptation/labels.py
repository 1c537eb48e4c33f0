"""Labelled crops, from a `file,text` table or from memory."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cifre.data.rows import Row, read_rows
from cifre.errors import DataError, PictureError
from cifre.files import StrPath
from cifre.reader.ink.light import dark_on_light, shrink
from cifre.reader.pictures import SUFFIXES, Source, load
from cifre.reader.recognition.decoding import ALPHABET, LETTER, has_digit
from cifre.reader.recognition.recogniser import Grey

Labels = StrPath | Iterable[tuple[Source, str]]
"""The path of a CSV file, or pairs of a picture and its text."""

COLUMNS = ["file", "text"]
LONGEST = 40
"""Characters of a label."""
TALLEST = 400
"""Taller crops are reduced, so that thousands of photographs fit in memory."""

_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{MIDDLE DOT}", "--.")
_AS_TEXT = re.compile(r"""^'|^="(.*)"$""")  # how people stop a spreadsheet from dropping leading zeros


@dataclass(frozen=True)
class Example:
    """A crop and what it says: a number, `?` for a word or mark, or nothing for empty paper."""

    name: str
    """Where the user will find it, such as `line 7 (a.jpg)`."""
    index: int
    crop: Grey
    text: str


def load_examples(labels: Labels) -> list[Example]:
    """Check every label and load its picture. Paths in a CSV file are relative to its folder."""
    if not isinstance(labels, str | os.PathLike):
        return [_example(f"example {i + 1}", i, picture, text) for i, (picture, text) in enumerate(labels)]
    path = Path(labels)
    try:
        return [
            _example(f"line {line} ({file})", index, path.parent / file.replace("\\", "/"), text)
            for index, (line, file, text) in enumerate(_entries(list(read_rows(path))))
        ]
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def is_label_file(path: Path) -> bool:
    """Whether `path` is a table of pictures and texts, rather than one of measurements."""
    try:
        return _columns(next(read_rows(path))) is not None
    except (DataError, OSError):
        return False


def can_learn(text: str) -> bool:
    """Whether `text` may be a label."""
    try:
        _label(text)
    except DataError:
        return False
    return True


def _columns(first: Row) -> list[int] | None:
    headings = [cell.lower() for cell in first.cells]
    if set(COLUMNS) <= set(headings):
        return [headings.index(name) for name in COLUMNS]
    return [0, 1] if len(headings) == 2 and _names_a_picture(first) else None


def _names_a_picture(row: Row) -> bool:
    return any(Path(cell).suffix.lower() in SUFFIXES for cell in row.cells[:1])


def _entries(rows: list[Row]) -> list[tuple[int, str, str]]:
    columns = _columns(rows[0])
    if columns is None:
        raise DataError(f"line {rows[0].line} must name the columns file and text")
    file, text = columns
    entries = [(row.line, row.cells[file], row.cells[text]) for row in rows[not _names_a_picture(rows[0]) :]]
    if not entries:
        raise DataError("it has no rows under its heading")
    return entries


def _example(name: str, index: int, picture: Source, text: str) -> Example:
    try:
        label = _label(text)
        first, *others = load(picture, slice(2))
        if others:
            raise DataError("it has several pages, but an example is one cropped number")
    except (DataError, PictureError) as error:
        raise DataError(f"{name}: {error}") from None
    crop = dark_on_light(first.grey)
    return Example(name, index, shrink(crop, TALLEST / len(crop)) if len(crop) > TALLEST else crop, label)


def _label(text: str) -> str:
    if not isinstance(text, str):
        raise DataError(f"give the label {text!r} as a string, which keeps leading zeros")
    label = " ".join(_AS_TEXT.sub(r"\1", text.strip()).translate(_TYPOGRAPHY).split())
    if label == LETTER:
        return label
    if unknown := [character for character in label if character == LETTER or character not in ALPHABET]:
        raise DataError(
            f"the reader cannot learn {unknown[0]!r} in {text[:LONGEST]!r}: "
            "use digits and . , - + / : or a lone ? for a word or mark"
        )
    if len(label) > LONGEST:
        raise DataError(f"a label may have {LONGEST} characters, not {len(label)}")
    return label if has_digit(label) or not label else LETTER
