"""Reading many pages in order: here, on this machine's cores or on a cluster, with one code path."""

import io
import math
import os
import signal
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

import cv2

from cifre.cluster import connect, results
from cifre.errors import CifreError, PictureError
from cifre.reader.batches.parts import Part
from cifre.reader.forms.form import Form
from cifre.reader.pictures import Picture
from cifre.reader.pipeline import Layout, Reader
from cifre.reader.recognition.choice import load_recogniser
from cifre.reader.results import Page
from cifre.reader.workspace.images import snapshot

FIELDS_A_TASK = 64  # a cropped field is read in less time than it takes to hand it over
TASKS_FOR_PROCESSES = 12  # fewer take less time than starting processes does
TASKS_AHEAD = 3  # for each worker: results wait in order, so this bounds the memory


@dataclass(frozen=True)
class Settings:
    """All that a worker needs to know. It travels with every task, so a worker may join at any time."""

    model: Path | bytes | None = None
    """A model file, or its content."""
    layout: Layout = "auto"
    pattern: str | None = None
    min_confidence: float | None = None
    form: Form | None = None
    locale: str | None = None
    overlays: bool = False
    workspace: Path | None = None
    """Where the pages will be kept, with their pictures."""

    @property
    def parts_a_task(self) -> int:
        return FIELDS_A_TASK if self.layout == "field" else 1

    @lru_cache(maxsize=2)  # noqa: B019 (a worker serves one batch after another)
    def reader(self) -> Reader:
        if isinstance(self.model, bytes):
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.safetensors")).write_bytes(self.model)
                recogniser = load_recogniser(path)
        else:
            recogniser = load_recogniser(self.model)
        return Reader(
            recogniser,
            layout=self.layout,
            pattern=self.pattern,
            min_confidence=self.min_confidence,
            form=self.form,
            locale=self.locale,
        )


@dataclass
class Outcome:
    """The pages of a part that could be read, and why the others could not."""

    pages: list[Page] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    overlays: list[bytes] = field(default_factory=list)
    """A JPEG for each page, if they were asked for."""
    snapshots: list[bytes] = field(default_factory=list)
    """Each page's picture, if there is a workspace."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., Future[list[Outcome]]]
    count: int
    is_remote: bool = False
    """Whether they may lack this machine's files."""


@contextmanager
def workers_for(
    parts: Sequence[Part], settings: Settings, jobs: int | None = None, cluster: str | None = None
) -> Iterator[Workers | None]:
    """A Dask cluster, some processes, or None for a batch that would be done before processes had started."""
    tasks = math.ceil(len(parts) / settings.parts_a_task)
    count = min(jobs or (_spare_cores() if tasks >= TASKS_FOR_PROCESSES else 1), tasks)
    if cluster:
        with connect(cluster) as client:
            yield Workers(
                partial(client.submit, pure=False), jobs or sum(client.nthreads().values()) or 1, True
            )
    elif count > 1:
        from joblib.externals.loky import ProcessPoolExecutor

        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        pool = ProcessPoolExecutor(count, initializer=_start_worker, env=one_thread)
        try:
            yield Workers(pool.submit, count)
        finally:
            pool.shutdown(kill_workers=True)
    else:
        yield None


def _spare_cores() -> int:
    from joblib import cpu_count  # unlike the system's count, it heeds a container's quota

    return int(cpu_count())


def _start_worker() -> None:
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers
    warnings.filterwarnings("ignore", module="PIL")
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()


def _end_with_parent(parent: int) -> None:
    """A parent that is killed cannot end its workers, which would wait for tasks for ever."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def read_parts(
    parts: Sequence[Part], settings: Settings, workers: Workers | None = None
) -> Generator[Outcome, None, None]:
    """The outcome of each part, in order."""
    if workers is None:
        yield from (_read_part(part, settings) for part in parts)
        return
    if workers.is_remote and isinstance(settings.model, Path):
        settings = replace(settings, model=settings.model.read_bytes())
    for outcomes in results(_submitted(parts, settings, workers)):
        yield from outcomes


def _submitted(
    parts: Sequence[Part], settings: Settings, workers: Workers
) -> Iterator[Future[list[Outcome]]]:
    """The tasks in order, each only once a few more have been set going."""
    waiting: deque[Future[list[Outcome]]] = deque()
    for start in range(0, len(parts), settings.parts_a_task):
        task = parts[start : start + settings.parts_a_task]
        task = [part.packed() for part in task] if workers.is_remote else task
        waiting.append(workers.submit(_read_task, _Task(task, settings)))
        if len(waiting) > TASKS_AHEAD * workers.count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


class _Task:
    """No dataclass or list, which Dask would take apart in search of its own objects."""

    def __init__(self, parts: Iterable[Part], settings: Settings) -> None:
        self.parts, self.settings = parts, settings


def _read_task(task: _Task) -> list[Outcome]:
    return [_read_part(part, task.settings) for part in task.parts]


def _read_part(part: Part, settings: Settings) -> Outcome:
    outcome = Outcome()
    try:
        for picture in part.pictures():
            _read_page(picture, settings, outcome)
    except PictureError as error:
        outcome.errors.append(str(error))
    return outcome


def _read_page(picture: Picture, settings: Settings, outcome: Outcome) -> None:
    reader = settings.reader()
    try:
        page = reader.read_picture(picture)
    except PictureError as error:
        outcome.errors.append(str(error))
        return
    except CifreError:
        raise
    except Exception as error:  # a fault of ours on one picture must not cost the rest of the batch
        outcome.errors.append(f"{picture.file}, page {picture.page}: could not be read ({error!r})")
        return
    outcome.pages.append(replace(page, picture=None))
    if settings.overlays:
        page.overlay().save(jpeg := io.BytesIO(), "JPEG", quality=88)
        outcome.overlays.append(jpeg.getvalue())
    if settings.workspace:
        outcome.snapshots.append(snapshot(page))
