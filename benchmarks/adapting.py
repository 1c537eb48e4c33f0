"""What adapting gains with each number of examples: `python -m benchmarks.adapting DATA`.

It adapts on DATA/adapt/SET and scores on DATA/measure/SET. The last column shows what was forgotten: it is
the accuracy on another kind of handwriting.
"""

import argparse
import random
import time
from pathlib import Path

import cifre
from cifre.reader.adaptation.scoring import Scores
from cifre.reader.recognition.choice import load_recogniser
from training.crops import load_crops
from training.measure import as_cells, read_set

OTHER_SET = "ballpoint"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["clinic", "cheques"])
    parser.add_argument("--counts", nargs="+", type=int, default=[0, 50, 200, 1000, 2000])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seconds", type=float, default=90, help="raise it on a busy machine")
    options = parser.parse_args()

    print(f"| Set | Examples | Seconds | Core-seconds | Right | `ok` | Wrong among `ok` | {OTHER_SET} |")
    print("|---" * 8 + "|")
    for name in options.sets:
        pairs = [(crop.pixels, crop.text) for crop in load_crops(options.data / "adapt" / name)]
        random.Random(0).shuffle(pairs)
        for count in options.counts:
            wall, cpu, recogniser = time.perf_counter(), time.process_time(), load_recogniser()
            if count:
                recogniser = cifre.adapt(
                    pairs[:count], threads=options.threads, seconds=options.seconds
                ).recogniser
            times = f"{time.perf_counter() - wall:.0f} | {time.process_time() - cpu:.0f}"
            own, other = (
                Scores.of(*read_set(recogniser, options.data / "measure" / s)) for s in (name, OTHER_SET)
            )
            cells = f"{len(pairs[:count]):,} | {times} | {as_cells(own)} | {other.accuracy:.1%}"
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
