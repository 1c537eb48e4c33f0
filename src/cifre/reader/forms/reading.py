"""Reading a page as a form: find its cells, and read each under its pattern."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cifre.errors import MisfitError
from cifre.reader.forms.alignment import Aligner
from cifre.reader.forms.blueprint import Blueprint, FormTable
from cifre.reader.forms.cutting import cut_out
from cifre.reader.forms.equations import ANY
from cifre.reader.forms.form import Form
from cifre.reader.numbers import Notation
from cifre.reader.recognition.recogniser import EMPTY, Grey, Recogniser
from cifre.reader.results import Page
from cifre.reader.spots import Spot

FEWEST_TO_JUDGE = 6
"""With no picture to compare, a grid is refused if most of its cells, and this many, break their rules."""

SpotGrid = Sequence[Sequence[Spot]]


class FormReader:
    """Its pages are named, but not yet checked: that is for `Form.checked`."""

    def __init__(self, form: Form, recogniser: Recogniser, min_confidence: float | None = None) -> None:
        self.form, self.recogniser, self.min_confidence = form, recogniser, min_confidence
        self.aligner = Aligner(form.printed) if form.printed else None

    def read_aligned(self, page: Page, grey: Grey) -> Page:
        """For a form with a picture."""
        assert self.aligner is not None
        warp, verdict = self.aligner.align(grey)
        spots = list(cut_out(self.aligner.reference, grey, warp, verdict, len(self.form.fields)))
        return self._read(page, grey, self.form.blueprint(), spots)

    def read_grids(self, page: Page, grey: Grey, grids: Sequence[SpotGrid]) -> Page:
        """For a form with none: its tables are the grids of the right size, in reading order."""
        chosen = _matched(self.form.tables, grids)
        blueprint = self.form.blueprint(*map(len, chosen))
        spots = [
            grid[y][x] for table, grid in zip(blueprint.tables, chosen, strict=True) for y, x in table.cells
        ]
        page = self._read(page, grey, blueprint, spots)
        faults = [
            bool(rule.fault(field.text, Notation(".")))
            for field, rule in zip(page.fields, blueprint.rules, strict=True)
            if rule.expression and field.text
        ]
        if sum(faults) >= FEWEST_TO_JUDGE and sum(faults) > len(faults) / 2:
            raise MisfitError(f"{sum(faults)} of its {len(faults)} numbers break the form's rules")
        return page

    def _read(self, page: Page, grey: Grey, blueprint: Blueprint, spots: Sequence[Spot]) -> Page:
        crops = {index: spot.patch.crop for index, spot in enumerate(spots) if spot.patch.crop is not None}
        patterns = [blueprint.rules[index].expression for index in crops]
        found = (
            self.recogniser.recognise(list(crops.values()), patterns, self.min_confidence) if crops else []
        )
        readings, zoom = dict(zip(crops, found, strict=True)), np.divide(page.size, grey.shape[::-1])
        fields = [spot.field(readings.get(index, EMPTY), zoom, page.size) for index, spot in enumerate(spots)]
        return replace(
            blueprint.filled(page, fields), one_row_per=self.form.one_row_per, turns=spots[0].turns
        )


def _matched(tables: Sequence[FormTable], grids: Sequence[SpotGrid]) -> list[SpotGrid]:
    """One grid for each table. A spare grid that suits as well is an error, lest its numbers be lost."""

    def suits(table: FormTable, grid: SpotGrid) -> bool:
        return table.takes(len(grid)) and len(grid[0]) == len(table.columns)

    chosen, left = [], list(grids)
    for table in tables:
        index = next((index for index, grid in enumerate(left) if suits(table, grid)), None)
        if index is None:
            rows = "" if ANY in table.rows else f"{len(table.rows)} rows and "
            found = ", ".join(f"{len(grid)} rows by {len(grid[0])} columns" for grid in left) or "no grid"
            raise MisfitError(
                f"{table.name} has {rows}{len(table.columns)} columns, but the page has {found}"
            )
        chosen.append(left.pop(index))
    if spare := [table.name for table in tables for grid in left if suits(table, grid)]:
        raise MisfitError(f"the page has more than one grid of the size of {spare[0]}")
    return chosen
