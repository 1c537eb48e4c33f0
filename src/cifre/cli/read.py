"""`cifre read`."""

from __future__ import annotations

import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from enum import StrEnum
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cifre.errors import PictureError, SettingError
from cifre.files import replacing, write_atomically

if TYPE_CHECKING:
    from cifre.reader.batch import Outcome, Part
    from cifre.reader.results import Page


class Layout(StrEnum):
    auto = "auto"
    field = "field"
    table = "table"


class Format(StrEnum):
    text = "text"
    csv = "csv"
    xlsx = "xlsx"
    jsonl = "jsonl"


FORMAT_OF_SUFFIX = {".txt": Format.text, ".csv": Format.csv, ".xlsx": Format.xlsx, ".jsonl": Format.jsonl}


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
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A line model, or any MNIST classifier from `cifre train`.")
    ] = None,
    pattern: Annotated[
        str | None, Option(metavar="REGEX", help="integer, decimal, date, time or a regular expression.")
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
    jobs: Annotated[
        int | None,
        Option(min=1, max=256, metavar="N", help="Processes. By default all cores, for a large batch."),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Read on the workers of this Dask scheduler.")
    ] = None,
) -> None:
    """Read the handwritten numbers in pictures."""
    format = _format(format, output)
    if output and output.exists() and not (overwrite and output.is_file()):
        raise SettingError(
            f"{output} exists: add --overwrite to replace it"
            if output.is_file()
            else f"{output} is not a file"
        )

    from cifre.reader import batch
    from cifre.reader.journal import resumable
    from cifre.reader.numbers import Notation
    from cifre.reader.writers import WRITERS, Style

    warnings.filterwarnings("ignore", module="PIL")  # what matters among these becomes an error of ours
    notation = Notation.of(locale)
    settings = batch.Settings(
        model and model.absolute(), layout.value, pattern, min_confidence, overlay is not None
    )
    settings.reader()  # a bad model or pattern is reported once, before any work
    tally: Counter[str] = Counter()
    parts = list(_parts(paths, tally))

    with ExitStack() as stack:
        workers = stack.enter_context(batch.workers_for(parts, settings, jobs, cluster))
        journal = stack.enter_context(resumable(output, settings)) if output else None
        outcomes = (
            journal.read_parts(parts, workers) if journal else batch.read_parts(parts, settings, workers)
        )
        pages = _pages(_with_progress(outcomes, len(parts), output), tally, overlay, overwrite)
        first = list(islice(pages, 2))
        if not first:
            raise typer.Exit(1)
        traced = len(first) > 1 or len(paths) > 1 or Path(paths[0]).is_dir()
        file = stack.enter_context(replacing(output)) if output else sys.stdout.buffer
        WRITERS[format](chain(first, pages), file, Style(marks, traced, notation))

    if traced:
        counts = ", ".join(f"{tally[status]} {status}" for status in ("ok", "unsure", "other"))
        typer.echo(f"pages: {tally['pages']} read, {tally['failed']} failed; fields: {counts}", err=True)
    elif not tally["ok"] + tally["unsure"]:
        typer.echo("no numbers found", err=True)
    if tally["failed"]:
        raise typer.Exit(1)


def _format(chosen: Format | None, output: Path | None) -> Format:
    if output is None:
        if chosen is Format.xlsx:
            raise SettingError("XLSX needs a file: add -o FILE.xlsx")
        return chosen or Format.text
    implied = FORMAT_OF_SUFFIX.get(output.suffix.lower())
    if chosen and implied and chosen is not implied:
        raise SettingError(f"--format {chosen} contradicts the extension of {output}")
    if not (format := chosen or implied):
        raise SettingError(f"end {output} in {', '.join(FORMAT_OF_SUFFIX)}, or add --format")
    return format


def _parts(paths: Sequence[str], tally: Counter[str]) -> Iterator[Part]:
    from cifre.reader.batch import Part, find_parts

    for path in paths:
        try:
            yield from [Part(path, sys.stdin.buffer.read())] if path == "-" else find_parts(Path(path))
        except PictureError as error:
            _report(str(error), tally)


def _with_progress(outcomes: Iterable[Outcome], total: int, output: Path | None) -> Iterable[Outcome]:
    if total == 1 or not sys.stderr.isatty() or (output is None and sys.stdout.isatty()):
        return outcomes
    from rich.console import Console
    from rich.progress import track

    return track(outcomes, "Reading", total, console=Console(stderr=True), transient=True)


def _pages(
    outcomes: Iterable[Outcome], tally: Counter[str], overlays: Path | None, overwrite: bool
) -> Iterator[Page]:
    """The pages that were read. On the way, count them, save their overlays and report the failures."""
    saved: set[Path] = set()
    for outcome in outcomes:
        for page, jpeg in zip(outcome.pages, outcome.overlays, strict=False):
            assert overlays is not None
            overlays.mkdir(parents=True, exist_ok=True)
            path = next(
                p for p in _overlay_paths(overlays, page) if p not in saved and (overwrite or not p.exists())
            )
            write_atomically(path, jpeg)
            saved.add(path)
        for page in outcome.pages:
            tally.update(["pages", *(field.status for field in page.fields)])
            yield page
        if outcome.error:
            _report(outcome.error, tally)


def _overlay_paths(folder: Path, page: Page) -> Iterator[Path]:
    from cifre.reader.batch import OVERLAY_SUFFIX

    stem = ("input" if page.file == "-" else Path(page.file).stem) + (
        f"-page{page.page}" if page.page > 1 else ""
    )
    return (folder / f"{stem}{f'-{n}' if n > 1 else ''}{OVERLAY_SUFFIX}" for n in count(1))


def _report(error: str, tally: Counter[str]) -> None:
    from cifre.reader.writers import printable

    tally["failed"] += 1
    print(f"cifre: {printable(error)}", file=sys.stderr)
