"""Time `cifre serve`, and hold its readings under load to the command's: python benchmarks/serving.py

Needs the `test` extra. Exits with 1 if any request fails or differs.
"""

import argparse
import io
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from markdown import heading, row
from PIL import Image, ImageDraw

from cifre.reader import specimens

CIFRE = [sys.executable, "-c", "from cifre.cli import main; main()"]
EXAMPLES = Path(__file__).parents[1] / "examples"
CLIENTS = 8
PAD_SIZE = (360, 128)  # as the page sends it
PAD_PAUSE = 0.1  # seconds between drawings while the clients read
STROKES = [
    [(90, 28), (128, 26), (104, 96)],
    [(150, 34), (164, 24), (178, 36), (148, 92), (184, 90)],
    [(214, 28), (200, 68), (236, 66)],
    [(226, 42), (222, 98)],
]


def drawings() -> Iterator[bytes]:
    """The number 724 at each stage of being written, so that half-made digits are timed too."""
    pad = Image.new("RGBA", PAD_SIZE, "white")
    for stroke in STROKES:
        for segment in itertools.pairwise(stroke):
            ImageDraw.Draw(pad).line(segment, "black", 4)
            pad.save(content := io.BytesIO(), "PNG")
            yield content.getvalue()


@contextmanager
def served(workspace: Path) -> Iterator[httpx.Client]:
    call = [*CIFRE, "serve", "--port", "0", "--workspace", str(workspace)]
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def milliseconds(request: Callable[[], httpx.Response]) -> float:
    start = time.perf_counter()
    request().raise_for_status()
    return 1000 * (time.perf_counter() - start)


def report(name: str, times: list[float]) -> None:
    row(name, len(times), *np.percentile(times, [50, 95]).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long the clients keep asking")
    parser.add_argument("--repeats", type=int, default=5, help="of the large page; the rest get more")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, served(Path(scratch) / "workspace") as client:
        small, large = EXAMPLES / "numbers.jpg", Path(scratch) / "large.jpg"
        specimens.table(0, shape=(60, 30)).image.save(large, quality=85)
        pictures, strokes = sorted(EXAMPLES.glob("*.jpg")), itertools.cycle(drawings())
        call = [*CIFRE, "read", "--format", "jsonl", "--jobs", "1", *map(str, pictures)]
        lines = subprocess.run(call, capture_output=True, check=True).stdout.splitlines(keepends=True)
        expected = dict(zip(pictures, lines, strict=True))

        def draw() -> httpx.Response:
            return client.post("/api/pad", content=next(strokes))

        def read(path: Path) -> httpx.Response:
            return client.post("/api/read", files={"file": (str(path), path.read_bytes())})

        def keep_asking(first: int) -> Counter[str]:
            outcomes: Counter[str] = Counter()
            for path in itertools.islice(itertools.cycle(pictures), first, None):
                if time.monotonic() > end:
                    break
                try:
                    outcomes[
                        "same" if read(path).raise_for_status().content == expected[path] else "different"
                    ] += 1
                except httpx.HTTPError:
                    outcomes["failed"] += 1
            return outcomes

        heading("Request", "Count", "Median, ms", "95th percentile, ms")
        report("The pad", [milliseconds(draw) for _ in range(40 * options.repeats)])
        for path, repeats in ((small, 4 * options.repeats), (large, options.repeats)):
            page = json.loads(read(path).raise_for_status().content)
            fields = sum(sum(map(len, rows)) for rows in (page["lines"], *page["tables"]))
            name = f"A page of {page['size'][0]} x {page['size'][1]} pixels with {fields} fields"
            report(name, [milliseconds(lambda path=path: read(path)) for _ in range(repeats)])

        end, times = time.monotonic() + options.seconds, []
        with ThreadPoolExecutor(CLIENTS) as pool:
            tallies = pool.map(keep_asking, range(CLIENTS))
            while time.monotonic() < end:
                times.append(milliseconds(draw))
                time.sleep(PAD_PAUSE)
        report(f"The pad, while {CLIENTS} clients send pages", times)

    total = sum(tallies, Counter())
    print(
        f"\n{CLIENTS} clients for {options.seconds:g} s: {total.total()} requests, {total['failed']} failed, "
        f"{total['different']} differed from `cifre read`."
    )
    sys.exit(not 0 < total["same"] == total.total())


if __name__ == "__main__":
    main()
