"""A progress bar on standard error, for terminals and notebooks."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from cifre.nn.history import Epoch

FRAME_SECONDS = 0.1


@contextlib.contextmanager
def progress_bar(epochs: int, wanted: bool) -> Iterator[Callable[..., None]]:
    """Yields a function to call with the epochs done so far, and with each epoch's result."""
    if not wanted or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda done, epoch=None: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("epoch {task.completed:.0f}/{task.total}"),
        BarColumn(bar_width=24),
        TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        TextColumn("{task.description}"),
    )
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bar:
        task, shown = bar.add_task("", total=epochs), 0.0

        def show(done: float, epoch: Epoch | None = None) -> None:
            nonlocal shown
            bar.update(task, completed=done, description=str(epoch) if epoch else None)
            if time.monotonic() - shown > FRAME_SECONDS:
                bar.refresh()
                shown = time.monotonic()

        yield show
