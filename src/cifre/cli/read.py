"""`cifre read`."""

import logging
import shlex
import sys
import warnings
from contextlib import ExitStack
from dataclasses import replace
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cifre.cli.options import ReadingModel, check_output
from cifre.cli.outputs import Format, choose_format
from cifre.errors import SettingError
from cifre.files import replacing


class Layout(StrEnum):
    auto = "auto"
    field = "field"
    table = "table"


class Unit(StrEnum):
    page = "page"
    row = "row"
    cell = "cell"


def read(
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="Pictures, PDFs, folders, or - for standard input.")
    ],
    layout: Annotated[
        Layout, Option(help="field: each picture is one cropped number. table: it holds a grid.")
    ] = Layout.auto,
    format: Annotated[
        Format | None, Option(help="By default text, or what the extension of -o says.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write here. A stopped run resumes when repeated."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the output and overlays if they exist.")
    ] = False,
    model: ReadingModel = None,
    pattern: Annotated[
        str | None, Option(metavar="REGEX", help="integer, decimal, date, time or a regular expression.")
    ] = None,
    form: Annotated[
        Path | None, Option(metavar="FORM.toml", help="Read every page as this form, into one data set.")
    ] = None,
    one_row_per: Annotated[
        Unit | None, Option(help="The shape of a form's data set, in place of the form's own choice.")
    ] = None,
    min_confidence: Annotated[
        float | None, Option(metavar="P", help="Readings below this, from 0 to 1, are unsure.")
    ] = None,
    marks: Annotated[bool, Option(help="End doubtful readings in ?.")] = True,
    locale: Annotated[
        str | None,
        Option(metavar="NAME", help="it, de, en_US...: separator and decimal mark of CSV and XLSX."),
    ] = None,
    overlay: Annotated[
        Path | None, Option(metavar="DIR", help="Save each picture here with its readings drawn on it.")
    ] = None,
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the pages here, to check them in `cifre serve`.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(min=1, max=256, metavar="N", help="Processes. By default all cores, for a large batch."),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Read on the workers of this Dask scheduler.")
    ] = None,
) -> None:
    """Read the handwritten numbers in pictures."""
    is_printed = output is None and (workspace is None or format is not None)
    format = choose_format(format or (Format.csv if one_row_per and not output else None), output)
    if one_row_per and not form:
        raise SettingError("--one-row-per shapes the data set of a form: add --form")
    if output:
        check_output(output, overwrite)

    from cifre.cli.tally import Tally
    from cifre.reader.batches.jobs import Settings, read_parts, workers_for
    from cifre.reader.batches.journal import resumable
    from cifre.reader.forms.form import Form
    from cifre.reader.numbers import Notation
    from cifre.reader.output.records import Style
    from cifre.reader.output.writers import WRITERS
    from cifre.reader.workspace import Workspace

    warnings.filterwarnings("ignore", module="PIL")  # what matters among these becomes an error of ours
    logging.getLogger("distributed.client").disabled = True  # and so does a lost scheduler
    settings = Settings(
        model and model.absolute(),
        layout.value,
        pattern,
        min_confidence,
        Form.load(form) if form else None,
        locale,
        overlay is not None,
        workspace,
    )
    settings.reader()  # a bad model or pattern is reported once, before any work
    if settings.form and one_row_per:
        settings.form.check_unit(one_row_per.value)

    with ExitStack() as stack:
        store = stack.enter_context(Workspace(workspace, create=True)) if workspace else None
        tally = Tally(settings, overlay, overwrite, store)
        parts = tally.parts(paths)
        traced = len(parts) > 1 or len(paths) > 1 or Path(paths[0]).is_dir()
        style = Style(marks, traced, Notation.of(locale), one_row_per.value if one_row_per else None)
        workers = stack.enter_context(workers_for(parts, settings, jobs, cluster))
        if is_printed:
            pages = tally.pages(read_parts(parts, settings, workers), len(parts), not sys.stdout.isatty())
            if first := next(pages, None):
                WRITERS[format](chain([first], pages), sys.stdout.buffer, style)
        else:
            journal = stack.enter_context(resumable(output or Path(workspace or "", "batch"), settings))
            pages = tally.pages(journal.read_parts(parts, workers), len(parts))
            style = replace(style, widest=max((page.widest for page in pages), default=0))
            if output and tally.counts["pages"]:
                with replacing(check_output(output, overwrite)) as file:
                    WRITERS[format](journal.pages(), file, style)

    tally.report(traced or not is_printed)
    if workspace and tally.counts["pages"]:
        typer.echo(f"check them with: cifre serve --workspace {shlex.quote(str(workspace))}", err=True)
    if tally.counts["failed"]:
        raise typer.Exit(1)
