"""`cifre export`."""

from pathlib import Path
from typing import Annotated

import typer

from cifre.cli import options
from cifre.errors import SettingError
from cifre.extras import require


def export(
    file: options.ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.onnx", help="Where to write it.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model as ONNX, to run in other programs."""
    if options.check_output(output, overwrite).suffix.lower() != ".onnx":
        raise SettingError(f"end {output} in .onnx")
    require("onnx", "exporting")

    from cifre import nn
    from cifre.nn.export import export

    export(nn.load(file), output)
    typer.echo(f"Saved {output}", err=True)
