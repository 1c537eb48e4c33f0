"""`cifre predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cifre.cli import options
from cifre.files import replacing


def predict(
    file: options.ModelFile,
    table: Annotated[
        Path, Argument(metavar="ROWS.csv", help="With the columns that the model learned from.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="By default standard output.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a table again with the model's answer for each row."""
    if output:
        options.check_output(output, overwrite)

    from cifre import data, nn
    from cifre.data.columns import headings
    from cifre.data.rows import read_rows
    from cifre.nn.assessment import confidences
    from cifre.reader.numbers import Notation
    from cifre.reader.output.writers import write_rows

    model = nn.load(file)
    x = data.inputs(table, like=model)
    predicted = model.predict(x)
    if model.classes is None:
        added = {"predicted": [float(f"{value:.7g}") for value in predicted]}
    else:
        added = {
            "predicted": predicted.tolist(),
            "confidence": confidences(model, x, predicted).astype(float).round(4).tolist(),
        }

    notation = Notation("," if next(read_rows(table)).separator == ";" else ".")
    names, rows = headings(read_rows(table))
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as answers:
        write_rows([[*names, *added]], answers, notation)
        answered = zip(rows, *added.values(), strict=True)
        write_rows(([*row.cells, *answer] for row, *answer in answered), answers, notation)
