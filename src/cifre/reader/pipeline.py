"""The reader: one call for all the stages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from cifre.errors import MisfitError, PictureError, SettingError
from cifre.files import StrPath
from cifre.reader.columns import with_column_doubts
from cifre.reader.forms.form import Form
from cifre.reader.forms.reading import FormReader
from cifre.reader.ink.light import dark_on_light
from cifre.reader.ink.marks import Box
from cifre.reader.ink.sheet import find_sheet
from cifre.reader.ink.writing import find_writing
from cifre.reader.layout.lines import Patch
from cifre.reader.layout.plan import lay_out
from cifre.reader.numbers import Notation
from cifre.reader.orientation import Attempt, find_upright
from cifre.reader.pictures import Picture, Source, load
from cifre.reader.recognition.choice import Choice, load_recogniser
from cifre.reader.recognition.patterns import READY, expression_for
from cifre.reader.recognition.recogniser import WORD, Grey, Reading
from cifre.reader.results import Field, Page, Table
from cifre.reader.scrutiny import scrutinise
from cifre.reader.spots import Spot

Layout = Literal["auto", "field", "table"]

_NO_VALUES = READY["date"], READY["time"]  # 18.30 is no number if it is a time


class Reader:
    """Reads pictures with one model and one set of options. Make it once; call it from any thread.

    `model` is a model, its file, or any object with the `Recogniser` protocol. `layout` is `field` if each
    picture is one cropped number and `table` if it holds a grid. `pattern` is `integer`, `decimal`,
    `date`, `time` or a regular expression. Readings that do not fit it, or whose confidence is below
    `min_confidence`, are `unsure`. `form` is a form file, which names the fields and gives them rules.
    `locale`, such as `it` or `en_US`, settles the value of 1.250.
    """

    def __init__(
        self,
        model: Choice = None,
        *,
        layout: Layout = "auto",
        pattern: str | None = None,
        min_confidence: float | None = None,
        form: StrPath | Form | None = None,
        locale: str | None = None,
    ) -> None:
        if layout not in get_args(Layout):
            raise SettingError(f"the layout must be auto, field or table, not {layout!r}")
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise SettingError(f"the least confidence must lie between 0 and 1, not {min_confidence}")
        if form is not None and (pattern is not None or layout == "field"):
            raise SettingError("a form sets the layout and the patterns itself: put the pattern in the form")
        self.layout, self.locale, self._notation = layout, locale, Notation.of(locale)
        self.form = form if form is None or isinstance(form, Form) else Form.load(form)
        self.pattern = None if pattern is None else expression_for(pattern)
        self.min_confidence = min_confidence
        self.recogniser = load_recogniser(model)
        self._forms = self.form and FormReader(self.form, self.recogniser, min_confidence)

    def read(self, source: Source) -> list[Page]:
        """Read every page of a file, its bytes, a PIL image or an array."""
        return list(self.pages(source))

    def pages(
        self, source: Source, on_error: Callable[[PictureError], object] | None = None
    ) -> Iterator[Page]:
        """Read page by page, holding only one in memory.

        A page that cannot be read, or does not fit the form, raises its error or else goes to `on_error`.
        """
        for picture in load(source):
            try:
                page = self.read_picture(picture)
            except PictureError as error:
                if on_error is None:
                    raise
                on_error(error)
            else:
                yield page

    def read_picture(self, picture: Picture) -> Page:
        """Read a page that is already loaded."""
        page = Page(picture.file, picture.page, picture.size, picture=picture.image)
        grey = dark_on_light(picture.grey)
        try:
            if self._forms and self._forms.aligner:
                page = self._forms.read_aligned(page, grey)
            else:
                page = (self._read_field if self.layout == "field" else self._read_sheet)(page, grey)
        except PictureError as error:
            misfit = "does not fit the form: " if isinstance(error, MisfitError) else ""
            raise type(error)(f"{page.file or 'picture'}, page {page.page}: {misfit}{error}") from error
        return self.form.checked(page, self.locale, self.min_confidence) if self.form else self.valued(page)

    def survey(self, grey: Grey) -> tuple[Attempt, bool]:
        """The upright sheet with its layout and readings, and whether it may belong another way up."""
        return find_upright(partial(self._attempt, grey), self._recognise)

    def valued(self, page: Page) -> Page:
        """The page with its values, and its form's names, worked out again, as after corrections."""
        if self.form:
            return self.form.valued(page, self.locale)
        return page.with_fields(map(self._valued, page.fields))

    def _read_field(self, page: Page, grey: Grey) -> Page:
        whole = Box(0, 0, *page.size)
        spot = Spot(Patch(whole, grey), whole.corners)
        field = spot.field(self._recognise([grey])[0], np.ones(2), page.size)
        return replace(page, lines=((field,),))

    def _read_sheet(self, page: Page, grey: Grey) -> Page:
        attempt, is_doubtful = self.survey(grey)
        if not self._forms:
            attempt = scrutinise(attempt, grey, self._recognise, self.layout == "table")
        zoom = np.divide(page.size, grey.shape[::-1])

        def spot(patch: Patch) -> Spot:
            doubted = replace(patch, is_doubtful=True) if is_doubtful else patch
            return Spot(doubted, attempt.sheet.locate(patch.box))

        def field(patch: Patch) -> Field:
            return spot(patch).field(attempt.reading_of(patch), zoom, page.size)

        if self._forms:
            grids = [[list(map(spot, row)) for row in table] for table in attempt.plan.tables]
            return self._forms.read_grids(page, grey, grids)
        lines = [tuple(f for f in map(field, line) if f.status != "empty") for line in attempt.plan.lines]
        tables = [Table(tuple(tuple(map(field, row)) for row in table)) for table in attempt.plan.tables]
        return replace(
            page,
            lines=tuple(filter(None, lines)),
            tables=tuple(map(with_column_doubts, tables)),
            turns=spot(Patch(Box(0, 0, 1, 1), None)).turns,
        )

    def _valued(self, field: Field) -> Field:
        return field if self.pattern in _NO_VALUES else replace(field, value=self._notation.value(field.text))

    def _attempt(self, grey: Grey, quarter_turns: int) -> Attempt:
        sheet = find_sheet(grey, quarter_turns)
        writing = find_writing(sheet)
        plan = lay_out(writing, self.layout == "table" or self.form is not None, self.form is None)
        crops = {patch: patch.crop for patch in plan.patches if patch.crop is not None}
        readings = dict(zip(crops, self._recognise(list(crops.values())), strict=True))
        prose = {patch: WORD for patch in plan.patches if patch.is_prose}
        return Attempt(sheet, writing, plan, readings | prose)

    def _recognise(self, crops: Sequence[Grey]) -> list[Reading]:
        return self.recogniser.recognise(crops, self.pattern, self.min_confidence) if crops else []


def read(
    source: Source,
    model: Choice = None,
    *,
    layout: Layout = "auto",
    pattern: str | None = None,
    min_confidence: float | None = None,
    form: StrPath | Form | None = None,
    locale: str | None = None,
) -> list[Page]:
    """Read every page of a path, bytes, a PIL image or an array. `Reader` describes the options."""
    reader = Reader(
        model, layout=layout, pattern=pattern, min_confidence=min_confidence, form=form, locale=locale
    )
    return reader.read(source)
