"""Reading many files in order: here, on this machine's cores or on a cluster, with one code path."""

import io
import math
import re
import signal
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2

from cifre.engine.host import cores
from cifre.errors import CifreError, PictureError, SettingError
from cifre.reader.pictures import SUFFIXES, Picture, count_pages, load
from cifre.reader.pipeline import Layout, Reader
from cifre.reader.results import Page

OVERLAY_SUFFIX = ".overlay.jpg"
PAGED_SUFFIXES = (".pdf", ".tif", ".tiff")
PAGES_A_PART = 4  # of a long document: few enough to share it among workers
FIELDS_A_TASK = 64  # cropped fields are recognised together
PIXELS_A_BATCH = 4_000_000  # unless they are so large that holding them would cost too much memory
TASKS_FOR_PROCESSES = 24  # fewer take less time than starting processes does
CONNECTING_SECONDS = 10
TASKS_AHEAD = 3  # for each worker: results wait in order, so this bounds the memory


@dataclass(frozen=True)
class Settings:
    """All that a worker needs to know. It is small, and so travels with every task."""

    model: Path | None = None
    layout: Layout = "auto"
    pattern: str | None = None
    min_confidence: float | None = None
    overlays: bool = False

    @property
    def parts_a_task(self) -> int:
        return FIELDS_A_TASK if self.layout == "field" else 1

    @cache  # noqa: B019 (a process sees one or two of these)
    def reader(self) -> Reader:
        return Reader(
            self.model, layout=self.layout, pattern=self.pattern, min_confidence=self.min_confidence
        )


@dataclass(frozen=True)
class Part:
    """A file, or some pages of a long one."""

    name: str
    source: Path | bytes
    start: int = 0
    stop: int | None = None


@dataclass
class Outcome:
    """The pages of a part that could be read, and why the rest could not."""

    part: Part
    pages: list[Page] = field(default_factory=list)
    overlays: list[bytes] = field(default_factory=list)
    """A JPEG for each page, if they were asked for."""
    error: str = ""


def find_parts(path: Path) -> Iterator[Part]:
    """The parts of a file, or of every picture in a folder and its subfolders, in natural order."""
    files = sorted(_pictures_in(path), key=_natural) if path.is_dir() else [path]
    if not files:
        raise PictureError(f"{path}: no pictures in this folder")
    for file in files:
        try:
            count = count_pages(file) if file.suffix.lower() in PAGED_SUFFIXES else 1
        except PictureError:
            count = 1  # the error is reported in its turn, when the part is read
        for start in range(0, count, PAGES_A_PART):
            yield Part(
                str(file),
                file.absolute(),
                start,
                start + PAGES_A_PART if start + PAGES_A_PART < count else None,
            )


def _pictures_in(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        is_hidden = any(name.startswith(".") for name in file.relative_to(folder).parts)
        if (
            file.suffix.lower() in SUFFIXES
            and not is_hidden
            and not file.name.endswith(OVERLAY_SUFFIX)
            and not file.is_dir()
        ):
            yield file


def _natural(path: Path) -> list[str | int]:
    """Puts page2 before page10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split("([0-9]+)", str(path)))]


@dataclass(frozen=True)
class Workers:
    pool: Executor
    count: int


@contextmanager
def workers_for(
    parts: Sequence[Part], settings: Settings, jobs: int | None = None, cluster: str | None = None
) -> Iterator[Workers | None]:
    """A Dask cluster, some processes, or None for a batch that would be done before processes had started."""
    tasks = math.ceil(len(parts) / settings.parts_a_task)
    count = min(jobs or (cores() if tasks >= TASKS_FOR_PROCESSES else 1), tasks)
    if cluster:
        with _connected(cluster) as client:
            yield Workers(client.get_executor(pure=False), jobs or max(sum(client.nthreads().values()), 1))
    elif count > 1:
        from joblib.externals.loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(count, initializer=_start_worker)
        try:
            yield Workers(pool, count)
        finally:
            pool.shutdown(kill_workers=True)
    else:
        yield None


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingError("a cluster needs Dask: pip install 'cifre[cluster]'") from error
    try:
        return Client(address, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise CifreError(f"no Dask scheduler answers at {address}: {error}") from error


def _start_worker() -> None:
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers
    warnings.filterwarnings("ignore", module="PIL")


def read_parts(
    parts: Sequence[Part], settings: Settings, workers: Workers | None = None
) -> Generator[Outcome, None, None]:
    """The outcome of each part, in order."""
    size = settings.parts_a_task
    tasks = (parts[start : start + size] for start in range(0, len(parts), size))
    if workers is None:
        for task in tasks:
            yield from _read_task(task, settings)
        return
    waiting: deque[Future[list[Outcome]]] = deque()
    try:
        for task in tasks:
            waiting.append(workers.pool.submit(_read_task, task, settings))
            if len(waiting) > TASKS_AHEAD * workers.count:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenExecutor as error:
        raise CifreError("a worker process died, perhaps for lack of memory: try fewer --jobs") from error
    finally:
        for future in waiting:
            future.cancel()


def _read_task(parts: Iterable[Part], settings: Settings) -> list[Outcome]:
    outcomes = []
    loaded: list[tuple[Outcome, Picture]] = []

    def read_loaded() -> None:
        batch = loaded.copy()
        loaded.clear()
        pages = settings.reader().read_pictures([picture for _, picture in batch])
        for (outcome, _), page in zip(batch, pages, strict=True):
            outcome.pages.append(replace(page, picture=None))
            if settings.overlays:
                page.overlay().save(jpeg := io.BytesIO(), "JPEG", quality=88)
                outcome.overlays.append(jpeg.getvalue())

    for part in parts:
        outcomes.append(outcome := Outcome(part))
        try:
            for picture in load(part.source, slice(part.start, part.stop), part.name):
                loaded.append((outcome, picture))
                if (
                    settings.layout != "field"
                    or sum(p.image.width * p.image.height for _, p in loaded) > PIXELS_A_BATCH
                ):
                    read_loaded()
        except PictureError as error:
            outcome.error = str(error)
    read_loaded()
    return outcomes
