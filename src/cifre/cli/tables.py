"""Plain aligned tables on standard output."""

from collections.abc import Iterable, Sequence

import typer


def print_table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """The first column is set to the left, and the others to the right."""
    lines = [[str(cell) for cell in row] for row in (headings, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        typer.echo("  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip())
