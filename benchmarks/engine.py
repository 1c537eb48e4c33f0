"""Time the engine beside its peers, in one run, and print Markdown tables. Use an idle machine.

    python benchmarks/engine.py [training] [prediction] [random] [quick]

Needs the `bench` extra. Each figure is the best of three, after a run that compiles.
"""

import functools
import statistics
import sys
import time

import numpy as np
import peers
import workloads
from markdown import heading, row
from peak import peak_flops
from workloads import Workload

from cifre import nn
from cifre.data import mnist
from cifre.engine.host import cores
from cifre.nn.export import to_onnx

RANDOM_SEEDS = range(1000, 1012)
PREDICTIONS = (1, "Microseconds for one picture", 1e6), (10_000, "Milliseconds for 10,000", 1e3)
TRIAL_FLOPS = 1.5e10
"""How much work one timing gets: enough to drown the clock, little enough for the slowest peer."""


def fastest(ways: peers.Ways, repeat: int = 1) -> dict[str, float]:
    """Each library's best seconds for one call."""
    best: dict[str, float] = {}
    for name, work in ways.items():
        library = name.split("/")[0]
        time.sleep(0.2)  # let the last library's threads stop spinning
        work()
        for _ in range(3):
            start = time.perf_counter()
            for _ in range(repeat):
                work()
            best[library] = min(best.get(library, np.inf), (time.perf_counter() - start) / repeat)
    return best


def time_training(load: Workload, count: int | None = None) -> dict[str, float]:
    """Seconds a sample. Ours include shuffling and scaling the bytes; the peers' batches are made ahead."""
    steps = int(np.clip(TRIAL_FLOPS / load.flops(True) / load.batch, 2, min(2000, 60_000 // load.batch)))
    count = count or steps * load.batch
    x, y = mnist().x_train[:count].reshape(-1, *load.shape), mnist().y_train[:count]
    task = load.network, load.optimizer, x, y, load.batch
    seconds = fastest(peers.torch_training(*task) | peers.jax_training(*task))
    history = load.network.fit(
        x, y, optimizer=load.optimizer, epochs=4, batch_size=load.batch, progress=False
    )
    ours = min(epoch.seconds for epoch in history.epochs[1:])
    return {name: total / count for name, total in {"cifre": ours, **seconds}.items()}


def lead(seconds: dict[str, float]) -> float:
    return min(seconds["PyTorch"], seconds["JAX"]) / seconds["cifre"]


def share_of_peak(flops: float, seconds: float) -> str:
    return f"{flops / seconds / machine_peak():.0%}"


@functools.cache
def machine_peak() -> float:
    return peak_flops() * cores()


def training() -> None:
    heading("Seconds for 50,000 samples", "cifre", "PyTorch", "JAX", "Lead", "Of peak")
    for name in "mlp30", "mlp100", "conv2", "bn3x3":
        load = workloads.named(name)
        seconds = time_training(load, {"conv2": 5000, "bn3x3": 640}.get(name, 50_000))
        peak = share_of_peak(load.flops(True), seconds["cifre"])
        row(name, *(50_000 * s for s in seconds.values()), f"{lead(seconds):.1f}x", peak)


def prediction() -> None:
    for count, unit, scale in PREDICTIONS:
        heading(unit, "cifre", "PyTorch", "JAX", "onnxruntime", "Lead", "Over onnxruntime", "Of peak")
        for name in "mlp30", "mlp100", "conv2":
            load = workloads.named(name)
            network, x = load.network, mnist().x_test[:count].reshape(-1, *load.shape)
            onnx = peers.onnx_prediction(network, x, to_onnx(network).SerializeToString())
            ours = {"cifre": functools.partial(network.outputs, x)}
            ways = ours | peers.torch_prediction(network, x) | peers.jax_prediction(network, x) | onnx
            seconds = fastest(ways, 500 if count == 1 else 1)
            leads = (f"{ratio:.1f}x" for ratio in (lead(seconds), seconds["onnxruntime"] / seconds["cifre"]))
            peak = share_of_peak(count * load.flops(False), seconds["cifre"])
            row(name, *(scale * s for s in seconds.values()), *leads, peak)


def random(seeds: range = RANDOM_SEEDS) -> None:
    heading("Microseconds a sample", "cifre", "PyTorch", "JAX", "Lead", "Of peak")
    leads = []
    for load in map(workloads.drawn, seeds):
        seconds = time_training(load)
        leads.append(lead(seconds))
        peak = share_of_peak(load.flops(True), seconds["cifre"])
        row(load, *(1e6 * s for s in seconds.values()), f"{leads[-1]:.1f}x", peak)
    print(f"\nGeometric mean {statistics.geometric_mean(leads):.1f}x, least {min(leads):.1f}x.")


def quick() -> None:
    data, recipe, record = mnist(), nn.Recipe.load("quick"), workloads.named("record")
    x, y = data.x_train, data.y_train
    theirs = fastest(peers.torch_training(record.network, record.optimizer, x, y, record.batch))["PyTorch"]
    runs = [recipe.train(x, y, seed=seed, progress=False) for seed in range(10)]
    scores = [np.mean(model.predict(data.x_test) == data.y_test) for model, _ in runs]
    ours = statistics.median(history.train_seconds for _, [history] in runs)
    heading("Mean test accuracy", "Range", "Median seconds", "The record recipe", "Lead", "Of peak")
    peak = share_of_peak(len(x) * workloads.named("quick").flops(True), ours)
    spread = f"{min(scores):.2%} to {max(scores):.2%}"
    row(f"{np.mean(scores):.2%}", spread, ours, theirs, f"{theirs / ours:.1f}x", peak)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, prediction, random, quick)}
    print(f"Peak: {machine_peak() / 1e9:.0f} GFLOP/s on {cores()} cores.")
    for name in sys.argv[1:] or parts:
        parts[name]()
