"""Time small networks against scikit-learn and PyTorch, with the same settings on both sides.

    python benchmarks/small_networks.py [--threads N] [--repeats 3]

Each time is the best of the repeats, and covers making the network and training it. A short run beforehand
takes compiling and importing out of it. The scores show that both sides did the same work. Every network
has 100 hidden units. scikit-learn computes in the precision of its input, and cifre always in float32.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from cifre import data, nn
from cifre.nn.estimators import NetworkClassifier

Run = Callable[[int], Callable[[], str]]
"""Trains for some epochs, and returns a function that scores the result, off the clock."""


def estimator(kind, x, x_test, y, y_test, epochs: int):
    model = kind(max_iter=epochs, n_iter_no_change=epochs, random_state=0).fit(x, y)
    assert model.n_iter_ == epochs
    return lambda: f"{model.score(x_test, y_test):.1%}"


def lesson_in_cifre(x, y, unit, threads: int | None, epochs: int):
    classes = y.dtype.kind == "i"
    layers = nn.Dense(100, init="uniform"), *unit, nn.Dense(3 if classes else 1, init="uniform")
    network = nn.Network(*layers, loss=nn.LogLikelihood() if classes else nn.Quadratic())
    optimizer = (nn.Adam if unit else nn.SGD)(0.001, weight_decay=1e-5)
    network.fit(x, y, optimizer=optimizer, epochs=epochs, batch_size=None, threads=threads, progress=False)
    return lambda: _score(network.outputs(x), y)


def lesson_in_pytorch(x, y, unit, epochs: int):
    torch.manual_seed(0)
    classes, twins = y.dtype.kind == "i", [getattr(torch.nn, type(each).__name__)() for each in unit]
    model = torch.nn.Sequential(
        torch.nn.Linear(x.shape[1], 100), *twins, torch.nn.Linear(100, 3 if classes else 1)
    )
    optimizer = (torch.optim.Adam if unit else torch.optim.SGD)(model.parameters(), 0.001, weight_decay=1e-5)
    cost = torch.nn.CrossEntropyLoss() if classes else torch.nn.MSELoss()
    inputs, targets = torch.tensor(x), torch.tensor(y if classes else y[:, None])
    for _ in range(epochs):
        optimizer.zero_grad()
        cost(model(inputs), targets).backward()
        optimizer.step()
    return lambda: _score(model(inputs).detach().numpy(), y)


def _score(outputs: np.ndarray, y: np.ndarray) -> str:
    if y.dtype.kind == "i":
        return f"{np.mean(outputs.argmax(1) == y):.1%}"
    return f"squared error {np.mean((outputs[:, 0] - y) ** 2):.4f}"


def contests(threads: int | None) -> list[tuple[str, int, Run, str, Run]]:
    mnist, (table, diagnoses) = data.mnist(), load_breast_cancer(return_X_y=True)
    doubles = [x.reshape(-1, 784) / 255 for x in (mnist.x_train, mnist.x_test)]
    splits = [
        ("MNIST as float64", 10, (*doubles, mnist.y_train, mnist.y_test)),
        ("MNIST as float32", 10, (*map(np.float32, doubles), mnist.y_train, mnist.y_test)),
        ("Table of 426 x 30", 200, train_test_split(np.float32(scale(table)), diagnoses, random_state=0)),
    ]
    lessons = [
        ("Spirals, linear", *data.spirals(), []),
        ("Spirals, ReLU", *data.spirals(), [nn.ReLU()]),
        ("Regression, ReLU", *data.cubic(), [nn.ReLU()]),
        ("Regression, tanh", *data.cubic(), [nn.Tanh()]),
    ]
    ours = partial(NetworkClassifier, n_threads=threads)
    return [
        (
            name,
            epochs,
            partial(estimator, ours, *split),
            "scikit-learn",
            partial(estimator, MLPClassifier, *split),
        )
        for name, epochs, split in splits
    ] + [
        (
            name,
            1000,
            partial(lesson_in_cifre, *lesson, threads),
            "PyTorch",
            partial(lesson_in_pytorch, *lesson),
        )
        for name, *lesson in lessons
    ]


def measure(run: Run, epochs: int, repeats: int, clock: Callable[[], float]) -> tuple[float, str]:
    run(1)
    seconds = []
    for _ in range(repeats):
        start = clock()
        score = run(epochs)
        seconds.append(clock() - start)
    return min(seconds), score()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--threads", type=int, help="for every library; by default each takes all cores")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with --threads 1")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    if options.threads:
        threadpool_limits(options.threads)
        torch.set_num_threads(options.threads)
    clock = time.process_time if options.cpu_time else time.perf_counter
    print("| Work | Epochs | cifre | Peer | Times faster |\n|---|---|---|---|---|")
    for name, epochs, ours, peer, theirs in contests(options.threads):
        (a, a_score), (b, b_score) = (measure(run, epochs, options.repeats, clock) for run in (ours, theirs))
        sides = f"{a:.3g} s ({a_score}) | {peer} {b:.3g} s ({b_score})"
        print(f"| {name} | {epochs:,} | {sides} | {b / a:.1f} |", flush=True)


if __name__ == "__main__":
    main()
