"""How `cifre train` bears more data and a rival for the cores. Use an idle machine, Linux or macOS.

python benchmarks/scaling.py
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from markdown import heading, row

from cifre.data import mnist

CIFRE = Path(sys.executable).with_name("cifre")
RECIPES = {"mlp30": 20, "mlp100": 10, "conv2": 1, "quick": 2}
"""With enough epochs for two runs to overlap for seconds."""


def train(recipe: str, *options: object) -> tuple[float, float]:
    """The seconds of training, and the process's peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [CIFRE, "train", recipe, "--json", *map(str, options)]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        result = json.loads(process.stdout.read())
        peak = os.wait4(process.pid, 0)[2].ru_maxrss
    return result["train_seconds"], peak / (1e6 if sys.platform == "darwin" else 1e3)


def rivals() -> None:
    heading("Recipe", "Epochs", "Seconds alone", "The slower of two at once", "Ratio", "Peak MB")
    for recipe, epochs in RECIPES.items():
        alone, peak = train(recipe, "--epochs", epochs)
        with ThreadPoolExecutor(2) as pool:
            runs = [pool.submit(train, recipe, "--epochs", epochs) for _ in range(2)]
        slower = max(run.result()[0] for run in runs)
        row(recipe, epochs, alone, slower, f"{slower / alone:.1f}x", peak)


def more_data() -> None:
    heading("Pictures", "Their MB", "Seconds, `mlp100`", "Seconds, `quick`", "Peak MB")
    for count in 60_000, 600_000:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "data.npz")
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
                pool.submit(write_copies, path, count).result()
            (dense, _), (conv, peak) = (
                train(name, "--data", path, "--epochs", 1) for name in ("mlp100", "quick")
            )
        row(f"{count:,}", count * 784 / 1e6, dense, conv, peak)


def write_copies(path: Path, count: int) -> None:
    data = mnist()
    x, y = np.resize(data.x_train, (count, 28, 28)), np.resize(data.y_train, count)
    np.savez(path, x_train=x, y_train=y, x_test=data.x_test, y_test=data.y_test)


if __name__ == "__main__":
    rivals()
    more_data()
