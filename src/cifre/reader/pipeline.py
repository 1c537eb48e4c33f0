"""The reader: one call for all the stages."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from cifre.errors import PictureError, SettingError
from cifre.files import StrPath
from cifre.reader.choice import load_recogniser
from cifre.reader.ink import dark_on_light
from cifre.reader.layout import Patch
from cifre.reader.marks import Box
from cifre.reader.orientation import Attempt, find_upright, showing_through
from cifre.reader.patterns import expression_for
from cifre.reader.pictures import Picture, Source, load
from cifre.reader.plan import lay_out
from cifre.reader.recogniser import Grey, Reading, Recogniser
from cifre.reader.results import Field, Page, Table
from cifre.reader.sheet import find_sheet
from cifre.reader.writing import find_writing

Layout = Literal["auto", "field", "table"]

EMPTY = Reading("", "empty", 1.0)


class Reader:
    """Reads pictures with one model and one set of options. Make it once; call it from any thread.

    `model` is a model file, or any object with the `Recogniser` protocol. `layout` is `field` if each
    picture is one cropped number and `table` if it holds a grid. `pattern` is `integer`, `decimal`,
    `date`, `time` or a regular expression. Readings that do not fit it, or whose confidence is below
    `min_confidence`, are `unsure`.
    """

    def __init__(
        self,
        model: StrPath | Recogniser | None = None,
        *,
        layout: Layout = "auto",
        pattern: str | None = None,
        min_confidence: float | None = None,
    ) -> None:
        if layout not in get_args(Layout):
            raise SettingError(f"the layout must be auto, field or table, not {layout!r}")
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise SettingError(f"the least confidence must lie between 0 and 1, not {min_confidence}")
        self.layout = layout
        self.pattern = None if pattern is None else expression_for(pattern)
        self.min_confidence = min_confidence
        self.recogniser = (
            load_recogniser(model) if model is None or isinstance(model, str | os.PathLike) else model
        )

    def read(self, source: Source) -> list[Page]:
        """Read every page of a file, its bytes, a PIL image or an array."""
        return list(self.pages(source))

    def pages(self, source: Source) -> Iterator[Page]:
        """Read page by page, holding only one in memory."""
        for picture in load(source):
            yield from self.read_pictures([picture])

    def read_pictures(self, pictures: Sequence[Picture]) -> list[Page]:
        """Read pages that are already loaded. Cropped fields are quicker when given many at a time."""
        greys = [dark_on_light(picture.grey) for picture in pictures]
        pages = [
            Page(picture.file, picture.page, picture.size, picture=picture.image) for picture in pictures
        ]
        if self.layout == "field":
            return list(map(_as_one_field, pages, greys, self._recognise(greys)))
        for index, (page, grey) in enumerate(zip(pages, greys, strict=True)):
            try:
                pages[index] = self._read_sheet(page, grey)
            except PictureError as error:
                raise PictureError(f"{page.file or 'picture'}: {error}") from error
        return pages

    def _read_sheet(self, page: Page, grey: Grey) -> Page:
        attempt, is_doubtful = find_upright(partial(self._attempt, grey), self._recognise)
        zoom = np.divide(page.size, grey.shape[::-1])
        readings = attempt.readings | dict.fromkeys(showing_through(attempt, self._recognise), EMPTY)

        def field(patch: Patch) -> Field:
            corners = (attempt.sheet.locate(patch.box) * zoom).round().clip(0, page.size).astype(int)
            box = Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
            return _field(readings.get(patch, EMPTY), patch, box, is_doubtful)

        lines = [tuple(f for f in map(field, line) if f.status != "empty") for line in attempt.plan.lines]
        tables = [Table(tuple(tuple(map(field, row)) for row in table)) for table in attempt.plan.tables]
        return replace(page, lines=tuple(filter(None, lines)), tables=tuple(tables))

    def _attempt(self, grey: Grey, quarter_turns: int) -> Attempt:
        sheet = find_sheet(grey, quarter_turns)
        writing = find_writing(sheet)
        plan = lay_out(writing, expect_table=self.layout == "table")
        crops = {patch: patch.crop for patch in plan.patches if patch.crop is not None}
        return Attempt(
            sheet, writing, plan, dict(zip(crops, self._recognise(list(crops.values())), strict=True))
        )

    def _recognise(self, crops: Sequence[Grey]) -> list[Reading]:
        return self.recogniser.recognise(crops, self.pattern, self.min_confidence) if crops else []


def read(
    source: Source,
    model: StrPath | None = None,
    *,
    layout: Layout = "auto",
    pattern: str | None = None,
    min_confidence: float | None = None,
) -> list[Page]:
    """Read every page of a path, bytes, a PIL image or an array. `Reader` describes the options."""
    return Reader(model, layout=layout, pattern=pattern, min_confidence=min_confidence).read(source)


def _as_one_field(page: Page, grey: Grey, reading: Reading) -> Page:
    whole = Box(0, 0, *page.size)
    return replace(page, lines=((_field(reading, Patch(whole, grey), whole),),))


def _field(reading: Reading, patch: Patch, box: Box, is_page_doubtful: bool = False) -> Field:
    """The recogniser's reading, with the layout's doubts added."""
    status = reading.status
    if status == "ok" and (patch.is_doubtful or patch.is_faint or is_page_doubtful):
        status = "unsure"
    elif status == "other" and patch.is_faint:
        status = "empty"
    alternatives = tuple((text, round(float(chance), 4)) for text, chance in reading.alternatives)
    return Field(reading.text, status, round(float(reading.confidence), 4), box, alternatives, patch.crop)
