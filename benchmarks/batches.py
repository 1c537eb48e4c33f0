"""Time `cifre read` on 1,000 and on 10,000 small pictures, and take its peak memory. Needs Linux or macOS.

python benchmarks/batches.py [--jobs N] [--format csv|xlsx|jsonl]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import markdown
import numpy as np
from PIL import Image

from cifre.reader.specimens import Pen

COUNTS = (1_000, 10_000)
PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # the units of ru_maxrss


def write_pictures(folder: Path, count: int) -> None:
    folder.mkdir()
    pen = Pen(np.random.default_rng(0), 28, (48, 130))
    for number in range(count):
        pen.ink[:] = 0
        pen.write(pen.number(number % 3 + 1), 8, 24)
        Image.fromarray((235 - 200 * pen.ink).astype(np.uint8)).save(
            folder / f"{number}.png", compress_level=1
        )


def run(*arguments: object) -> tuple[float, float, float]:
    """Seconds on the clock and on the CPU, and the megabytes of the largest process."""
    command = [Path(sys.executable).with_name("cifre"), "read", "--layout", "field", *map(str, arguments)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / PER_MEGABYTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--format", default="csv")
    options = parser.parse_args()
    markdown.heading("Pictures", "Seconds", "CPU seconds", "Peak MB of a process")
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1, *COUNTS):  # the first compiles the engine, if need be
            write_pictures(folder := Path(scratch, str(count)), count)
            figures = run(folder, "-o", folder.with_suffix(f".{options.format}"), "--jobs", options.jobs)
            if count in COUNTS:
                markdown.row(f"{count:,}", *figures)


if __name__ == "__main__":
    main()
