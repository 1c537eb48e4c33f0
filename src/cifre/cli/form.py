"""`cifre form`."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cifre.cli.options import Overwrite, check_output
from cifre.errors import SettingError
from cifre.files import write_atomically

if TYPE_CHECKING:
    from PIL import Image

    from cifre.reader.forms.form import Form

form = typer.Typer(help="Draft and check the form files of `cifre read --form`.", no_args_is_help=True)


@form.command()
def draft(
    sample: Annotated[
        Path, Argument(metavar="SAMPLE", help="A picture or PDF of the form, best left blank.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FORM.toml", help="The form file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a form file for a sample page, with its reference picture and an overlay of the names."""
    from cifre.reader.batches.parts import OVERLAY_SUFFIX, REFERENCE_SUFFIX
    from cifre.reader.forms import drafting

    if output.suffix.lower() != ".toml":
        raise SettingError(f"end {output} in .toml")
    reference, overlay = (output.with_suffix(suffix) for suffix in (REFERENCE_SUFFIX, OVERLAY_SUFFIX))
    for path in (output, reference, overlay):
        check_output(path, overwrite)
    result = drafting.draft(sample, reference.name)
    if result.form.reference:
        write_atomically(reference, result.form.reference)
    write_atomically(output, result.form.text.encode())
    _describe(result.form)
    _save(result.chart, overlay)
    typer.echo(f"put your own names and rules in {output}, then run: cifre form check {output}", err=True)


@form.command()
def check(path: Annotated[Path, Argument(metavar="FORM.toml", help="A form file.")]) -> None:
    """Check a form file, say what it reads, and draw its overlay afresh."""
    from cifre.reader.batches.parts import OVERLAY_SUFFIX
    from cifre.reader.forms.chart import chart
    from cifre.reader.forms.form import Form

    _describe(loaded := Form.load(path))
    if loaded.reference:
        _save(chart(loaded), path.with_suffix(OVERLAY_SUFFIX))


def _describe(form: "Form") -> None:
    from cifre.reader.output.records import printable

    lines = [f"field {field.name}" for field in form.fields]
    for table in form.tables:
        lines += [f"table {table.name}", f"  columns: {', '.join(table.read_columns)}"]
        lines += [f"  rows: {', '.join(table.read_rows)}", *(f"  sum: {e.text}" for e in table.equations)]
    lines += [*(f"sum: {equation.text}" for equation in form.equations), f"one row per {form.one_row_per}"]
    typer.echo("\n".join(map(printable, lines)))


def _save(overlay: "Image.Image", path: Path) -> None:
    overlay.save(jpeg := io.BytesIO(), "JPEG", quality=90)
    write_atomically(path, jpeg.getvalue())
    typer.echo(f"the names are drawn on {path}", err=True)
