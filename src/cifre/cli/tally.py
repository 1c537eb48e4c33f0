"""Following a batch for `cifre read`: its progress and failures, and what is kept of each page."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from cifre.errors import PictureError
from cifre.files import write_atomically
from cifre.reader.batches.jobs import Outcome, Settings
from cifre.reader.batches.parts import OVERLAY_SUFFIX, Part, find_parts, parts_of
from cifre.reader.output.records import printable
from cifre.reader.results import Page
from cifre.reader.workspace import Workspace


class Tally:
    def __init__(
        self, settings: Settings, overlays: Path | None, overwrite: bool, workspace: Workspace | None
    ) -> None:
        self.settings, self.workspace = settings, workspace
        self.overlays, self.overwrite = overlays, overwrite
        self.counts: Counter[str] = Counter()
        self._stems: Counter[str] = Counter()
        if overlays:
            overlays.mkdir(parents=True, exist_ok=True)

    def parts(self, paths: Sequence[str]) -> list[Part]:
        parts: list[Part] = []
        for path in paths:
            try:
                parts += parts_of(path, sys.stdin.buffer.read()) if path == "-" else find_parts(Path(path))
            except PictureError as error:
                self._fail(str(error))
        return parts

    def pages(self, outcomes: Iterable[Outcome], total: int, may_show: bool = True) -> Iterator[Page]:
        """The pages that were read. On the way, count them, keep them and name the failures."""
        if may_show and total > 1 and sys.stderr.isatty():
            outcomes = _with_progress(outcomes, total)
        model = self.settings.model if isinstance(self.settings.model, Path) else None
        for outcome in outcomes:
            for index, page in enumerate(outcome.pages):
                if self.overlays:
                    self._save_overlay(self.overlays, page, outcome.overlays[index : index + 1])
                if self.workspace and outcome.snapshots:
                    self.workspace.add(page, self.settings.reader(), model, outcome.snapshots[index])
                self.counts.update(["pages", *(field.status for field in page.fields)])
                yield page
            for error in outcome.errors:
                self._fail(error)

    def report(self, in_full: bool) -> None:
        counts = self.counts
        if in_full and (counts["pages"] or counts["failed"] > 1):
            fields = ", ".join(f"{counts[status]} {status}" for status in ("ok", "unsure", "other"))
            print(
                f"pages: {counts['pages']} read, {counts['failed']} failed; fields: {fields}", file=sys.stderr
            )
        elif counts["pages"] and not counts["ok"] + counts["unsure"]:
            print("no numbers found", file=sys.stderr)

    def _save_overlay(self, folder: Path, page: Page, jpegs: Sequence[bytes]) -> None:
        """A page from the journal has none, but still takes its turn among pictures of one name."""
        stem = ("input" if page.file == "-" else Path(page.file).stem) + f"-page{page.page}" * (page.page > 1)
        self._stems[stem.casefold()] += 1
        for jpeg in jpegs:
            numbers = count(self._stems[stem.casefold()])
            paths = (folder / f"{stem}{f' ({n})' * (n > 1)}{OVERLAY_SUFFIX}" for n in numbers)
            write_atomically(next(path for path in paths if self.overwrite or not path.exists()), jpeg)

    def _fail(self, error: str) -> None:
        self.counts["failed"] += 1
        print(f"cifre: {printable(error)}", file=sys.stderr)


def _with_progress(outcomes: Iterable[Outcome], total: int) -> Iterator[Outcome]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(outcomes, total, description="Reading")
