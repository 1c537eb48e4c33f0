"""Measure the reader on generated pictures, and time it beside a peer.

    python benchmarks/reading.py accuracy [--count 5]
    python benchmarks/reading.py speed [--fields DIR] [--pages DIR] [--tables DIR] [--peer COMMAND]

The peer is run as `COMMAND field|auto|table FOLDER`. If it prints `N ms a picture` on standard error, that is
taken as its speed in a warm Python process. Without folders, generated pictures are timed.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from markdown import heading, row
from PIL import Image

import cifre
from cifre.reader import specimens

FIRST_SEED = 1_000_000  # the layout was developed on lower seeds
BULK = 10_000  # fields in one command, start-up included
CIFRE = str(Path(sys.executable).with_name("cifre"))
# A child's peak memory starts at its parent's, so commands are started from this small process.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def accuracy(options: argparse.Namespace) -> None:
    """One row for each kind of trouble, then mixtures and large tables."""
    reader = cifre.Reader(options.model)
    seeds = iter(range(FIRST_SEED, 2 * FIRST_SEED))
    for make, own in ((specimens.page, specimens.PAGE_TROUBLES), (specimens.table, specimens.TABLE_TROUBLES)):
        heading(make.__name__.capitalize(), "Layout right", "Numbers right", "`ok`", "Wrong among `ok`")
        for trouble in ("none", *own, *specimens.PHOTO_TROUBLES):
            row(trouble, *_scores(reader, (make(next(seeds), [trouble]) for _ in range(options.count))))
        rng = np.random.default_rng(FIRST_SEED)
        mixtures = (
            [rng.choice(own), *rng.choice(specimens.PHOTO_TROUBLES, 2)] for _ in range(4 * options.count)
        )
        row("three at once", *_scores(reader, (make(next(seeds), troubles) for troubles in mixtures)))
    large = (specimens.table(next(seeds), [trouble], (60, 30)) for trouble in ("none", "bent", "desk"))
    row("60 rows by 30 columns", *_scores(reader, large))


def _scores(reader: cifre.Reader, samples: Iterable[specimens.Specimen]) -> list[str]:
    """A number counts as right only in its own row and column."""
    laid_out, right, total, verdicts = [], 0, 0, []
    for sample in samples:
        rows = sample.rows_of(reader.read(sample.image)[0])
        laid_out.append(list(map(len, rows)) == list(map(len, sample.rows)))
        truth = {
            (y, x): text for y, row in enumerate(sample.rows) for x, text in enumerate(row) if text.strip("?")
        }
        fields = {(y, x): field for y, row in enumerate(rows) for x, field in enumerate(row)}
        is_right = {
            place: field.text.replace(",", ".") == truth.get(place) for place, field in fields.items()
        }
        total += len(truth)
        right += sum(is_right.values())
        verdicts += [is_right[place] for place, field in fields.items() if field.status == "ok"]
    shares = (
        np.mean(laid_out),
        right / total,
        len(verdicts) / total,
        verdicts.count(False) / max(len(verdicts), 1),
    )
    return [f"{share:.1%}" for share in shares]


def speed(options: argparse.Namespace) -> None:
    """The Python call in a warm process, then the whole command on many pictures and on one."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folders = {
            "field": options.fields or _saved(scratch / "fields", map(_field, range(500))),
            "auto": options.pages or _saved(scratch / "pages", (specimens.page(n).image for n in range(20))),
            "table": options.tables
            or _saved(scratch / "tables", (specimens.table(n).image for n in range(20))),
        }
        page = specimens.page(0, ["desk"]).image
        small = _saved(scratch / "small", [page.resize((800, 600))])
        large = _saved(scratch / "large", [page.resize((4032, 3024))])
        _run(_command(options, "auto", small))  # compiles the kernels if need be

        heading("Work", "cifre", "Peer", "Times as fast")
        for (layout, folder), kind in zip(folders.items(), ("field", "page", "table"), strict=True):
            count = len(list(folder.iterdir()))
            ours, peer = _run(_command(options, layout, folder)), _peer(options, layout, folder)
            _compare(f"a {kind}, in Python", _warm(options, layout, folder), peer and peer.warm, "ms")
            _compare(f"{count} {kind}s, whole command", ours, peer, "s")
            if layout == "field":
                repeats = -(-BULK // count)
                bulk = _run(_command(options, layout, folder) + [str(folder)] * (repeats - 1))
                _compare(
                    "a field, in bulk", 1000 * bulk.seconds / (repeats * count), peer and peer.warm, "ms"
                )
        for work, folder in (("one small page", small), ("one 12-megapixel photo", large)):
            ours = min((_run(_command(options, "auto", folder)) for _ in range(3)), key=float)
            peers = [_peer(options, "auto", folder) for _ in range(3)]
            _compare(f"{work}, whole command", ours, min(filter(None, peers), key=float, default=None), "s")


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """The peak of the largest process."""
    warm: float | None
    """Milliseconds a picture, if the program said."""

    def __float__(self) -> float:
        return self.seconds

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def _command(options: argparse.Namespace, layout: str, folder: Path) -> list[str]:
    model = ["--model", str(options.model)] if options.model else []
    return [CIFRE, "read", str(folder), "--layout", layout, "--format", "jsonl", *model]


def _peer(options: argparse.Namespace, layout: str, folder: Path) -> Run | None:
    return _run([*shlex.split(options.peer), layout, str(folder)]) if options.peer else None


def _run(command: list[str]) -> Run:
    done = subprocess.run([sys.executable, "-S", "-c", STOPWATCH, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stderr}failed: {shlex.join(command)}")
    seconds, peak = map(float, done.stdout.split())
    warm = re.search(r"([\d.]+) ms a picture", done.stderr)
    return Run(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), warm and float(warm[1]))


def _warm(options: argparse.Namespace, layout: str, folder: Path) -> float:
    """Milliseconds from the file to the result, one picture after another."""
    reader, paths = cifre.Reader(options.model, layout=layout), sorted(folder.iterdir())
    reader.read(paths[0])
    start = time.perf_counter()
    for path in paths:
        reader.read(path)
    return (time.perf_counter() - start) / len(paths) * 1000


def _compare(work: str, ours: Run | float, peer: Run | float | None, unit: str) -> None:
    shown = [f"{side:.1f} {unit}" if isinstance(side, float) else side or "" for side in (ours, peer)]
    row(work, *shown, f"{float(peer) / float(ours):.1f}" if peer else "")


def _field(seed: int) -> Image.Image:
    pen = specimens.Pen(np.random.default_rng(seed), 36, (64, 170))
    pen.write(pen.number(1 + seed % 4), 12, 32)
    return Image.fromarray((230 - 190 * pen.ink).astype(np.uint8))


def _saved(folder: Path, images: Iterable[Image.Image]) -> Path:
    folder.mkdir()
    for index, image in enumerate(images):
        image.save(folder / f"{index}.jpg", quality=90)
    return folder


if __name__ == "__main__":
    measures = {"accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--count", type=int, default=5, help="pictures of each kind")
    parser.add_argument("--peer", help="a command to time on the same pictures")
    for option in ("model", "fields", "pages", "tables"):
        parser.add_argument(f"--{option}", type=Path)
    options = parser.parse_args()
    measures[options.measure](options)
