"""Measure the reader on generated pictures, and time it on those or on your own.

    python benchmarks/reading.py accuracy [--count 20]     one row for each kind of trouble
    python benchmarks/reading.py speed [--fields DIR] [--pages DIR] [--tables DIR]
    python benchmarks/reading.py process                   start-up, peak memory and long batches
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import cifre
from cifre.reader import batch, specimens

FIRST_SEED = 1_000_000  # the layout was developed on lower seeds


def accuracy(options: argparse.Namespace) -> None:
    reader = cifre.Reader(options.model)
    print("| Picture | Trouble | Layout right | Numbers right | `ok` | Wrong among `ok` |\n|---|---|---|---|---|---|")
    kinds = [("page", specimens.page, specimens.PAGE_TROUBLES), ("table", specimens.table, specimens.TABLE_TROUBLES)]
    seed = FIRST_SEED
    for kind, make, own_troubles in kinds:
        for trouble in ("none", *own_troubles, *specimens.PHOTO_TROUBLES):
            seed += options.count
            samples = (make(seed + n, [trouble]) for n in range(options.count))
            print(f"| {kind} | {trouble} | {_scores(reader, samples, kind == 'table')} |", flush=True)
    large = (specimens.table(FIRST_SEED + n, shape=(60, 30)) for n in range(2))
    print(f"| table | 60 by 30 | {_scores(reader, large, True)} |")


def _scores(reader, samples, is_table: bool) -> str:
    """A field counts as right only in its own row and column."""
    laid_out, right, total, verdicts = [], 0, 0, []
    for sample in samples:
        [page] = reader.read(sample.image)
        if is_table:
            rows = [row for table in page.tables for row in table.rows]
        else:
            rows = [kept for line in page.lines if (kept := [field for field in line if field.text])]
        laid_out.append(list(map(len, rows)) == list(map(len, sample.rows)))
        truth = {(y, x): text for y, row in enumerate(sample.rows) for x, text in enumerate(row) if text.isdigit()}
        fields = {(y, x): field for y, row in enumerate(rows) for x, field in enumerate(row)}
        total += len(truth)
        right += sum(field.text == truth.get(place) for place, field in fields.items())
        verdicts += [field.text == truth.get(place) for place, field in fields.items() if field.status == "ok"]
    shares = np.mean(laid_out), right / total, len(verdicts) / total, verdicts.count(False) / max(len(verdicts), 1)
    return " | ".join(f"{share:.1%}" for share in shares)


def speed(options: argparse.Namespace) -> None:
    """In one warm process, from the file to the result."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = {
            "field": options.fields or _saved(Path(scratch, "fields"), map(_field, range(1000))),
            "page": options.pages or _saved(Path(scratch, "pages"), (specimens.page(n).image for n in range(20))),
            "table": options.tables or _saved(Path(scratch, "tables"), (specimens.table(n).image for n in range(20))),
        }
        for kind, folder in folders.items():
            parts = list(batch.find_parts(folder))
            settings = batch.Settings(options.model, "field" if kind == "field" else "auto")
            list(batch.read_parts(parts[:64], settings))
            wall, cpu = time.perf_counter(), time.process_time()
            pages = sum(len(outcome.pages) for outcome in batch.read_parts(parts, settings))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"a {kind}: {wall / pages * 1000:.1f} ms ({cpu / pages * 1000:.1f} ms of CPU), over {pages}")


def process(options: argparse.Namespace) -> None:
    """The whole `cifre read` command, with the kernels already compiled."""
    model = ["--model", options.model] if options.model else []
    with tempfile.TemporaryDirectory() as scratch:
        page = specimens.page(0, ["desk"]).image
        page.save(small := Path(scratch, "page.jpg"))
        page.resize((4032, 3024)).save(photo := Path(scratch, "photo.jpg"))
        fields = [_field(n) for n in range(100)]
        calls = {"warming up": [small], "one page": [small], "a 12-megapixel photo": [photo]}
        for count in (1000, 10_000):
            folder = _saved(Path(scratch, str(count)), fields * (count // len(fields)))
            calls[f"{count} fields"] = [folder, "--layout", "field", "--jobs", "1"]
        for name, arguments in calls.items():
            start = time.perf_counter()
            command = [Path(sys.executable).with_name("cifre"), "read", *arguments, *model]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"{name}: the command failed")
            megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            print(f"{name}: {time.perf_counter() - start:.2f} s, {megabytes:.0f} MB")


def _field(seed: int) -> Image.Image:
    pen = specimens.Pen(np.random.default_rng(seed), 36, (64, 170))
    pen.write(pen.number(1 + seed % 4), 12, 32)
    return Image.fromarray((230 - 190 * pen.ink).astype(np.uint8))


def _saved(folder: Path, images) -> Path:
    folder.mkdir()
    for index, image in enumerate(images):
        image.save(folder / f"{index}.jpg", quality=90)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["accuracy", "speed", "process"])
    parser.add_argument("--count", type=int, default=20, help="pictures of each kind")
    for name in ("model", "fields", "pages", "tables"):
        parser.add_argument(f"--{name}", type=Path)
    options = parser.parse_args()
    {"accuracy": accuracy, "speed": speed, "process": process}[options.measure](options)
