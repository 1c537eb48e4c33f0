"""A progress bar, on a terminal's standard error or inline in a notebook."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from cifre.nn.history import Epoch

if TYPE_CHECKING:
    from rich.progress import Progress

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
    bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False)
    task, shown = bar.add_task("", total=epochs), 0.0
    with _on_screen(bar) as refresh:

        def show(done: float, epoch: Epoch | None = None) -> None:
            nonlocal shown
            bar.update(task, completed=done, description=str(epoch) if epoch else None)
            if time.monotonic() - shown > FRAME_SECONDS:
                refresh()
                shown = time.monotonic()

        yield show


@contextlib.contextmanager
def _on_screen(bar: "Progress") -> Iterator[Callable[[], None]]:
    """Yields a function that redraws the bar. Rich's own way in a notebook would need ipywidgets."""
    if bar.console.is_jupyter:
        from IPython.display import display

        place = display(bar, display_id=True)
        yield lambda: place.update(bar)
        place.update(bar)
    else:
        with bar:
            yield bar.refresh
