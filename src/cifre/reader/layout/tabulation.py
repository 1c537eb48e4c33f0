"""Tabulation: lines whose numbers stand under one another are a table, though no rule says so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cifre.reader.ink.marks import Box
from cifre.reader.layout.lines import Patch

WIDEST_LEAD = 3.0  # digit heights of blank between two rows of one table
GUTTER = 0.3  # digit heights: the least blank that runs down between two columns
FILLED = 0.5  # of the cells: fewer are scattered numbers that happen to miss each other


@dataclass(frozen=True)
class Tabulation:
    lines: Sequence[list[Patch]]
    columns: NDArray[np.int_]
    """(count, 2): where the writing of each starts and ends."""

    @property
    def box(self) -> Box:
        return Box(
            int(self.columns[0, 0]), _top(self.lines[0]), int(self.columns[-1, 1]), _bottom(self.lines[-1])
        )

    @property
    def filled(self) -> NDArray[np.bool_]:
        return np.array([[patch.crop is not None or patch.is_prose for patch in row] for row in self.cells()])

    def cells(self) -> list[list[Patch]]:
        """The rows, with an empty patch wherever a line skips a column."""
        rows = []
        for line in self.lines:
            row = [
                Patch(Box(left, _top(line), right, _bottom(line)), None)
                for left, right in self.columns.tolist()
            ]
            for patch, column in zip(line, _places(line, self.columns), strict=True):
                row[column] = patch
            rows.append(row)
        return rows


def tabulate(lines: Sequence[list[Patch]], digit_height: float) -> Iterator[Tabulation]:
    """The runs of lines, from the top, that keep to two columns or more."""
    first = 0
    while first < len(lines):
        last = first + 1
        while (
            last < len(lines)
            and len(lines[first]) > 1
            and _top(lines[last]) - _bottom(lines[last - 1]) < WIDEST_LEAD * digit_height
            and _keep_to_columns(lines[first : last + 1], digit_height)
        ):
            last += 1
        found = Tabulation(lines[first:last], _columns(lines[first:last], digit_height))
        if (
            last - first > 1
            and found.filled.mean() > FILLED
            and (found.filled.sum(axis=0) > 1).mean() > FILLED
        ):
            yield found
            first = last
        else:
            first += 1


def _top(line: Sequence[Patch]) -> int:
    return min(patch.box.top for patch in line)


def _bottom(line: Sequence[Patch]) -> int:
    return max(patch.box.bottom for patch in line)


def _columns(lines: Sequence[list[Patch]], digit_height: float) -> NDArray[np.int_]:
    left, right = np.array(sorted((patch.box.left, patch.box.right) for line in lines for patch in line)).T
    reached = np.maximum.accumulate(right)
    starts = np.flatnonzero(left[1:] - reached[:-1] > GUTTER * digit_height) + 1
    return np.column_stack([left[[0, *starts]], reached[[*starts - 1, -1]]])


def _places(line: Sequence[Patch], columns: NDArray[np.int_]) -> list[int]:
    return np.searchsorted(columns[:, 1], [patch.box.right for patch in line]).tolist()


def _keep_to_columns(lines: Sequence[list[Patch]], digit_height: float) -> bool:
    columns = _columns(lines, digit_height)
    return all(a < b for line in lines for a, b in pairwise(_places(line, columns)))
