"""Rerun a sigmoid experiment in plain double-precision NumPy, to tell the method's faults from the engine's.

    python benchmarks/plain_numpy.py mlp100|mlp30|rate-too-high|rate-too-low [--seeds 5]

Each run takes the starting weights and the batches of the same seed in `cifre reproduce`.
"""

import argparse

import numpy as np
from scipy.special import expit as sigmoid

from cifre import data, nn
from cifre.experiments import EXPERIMENTS

TRAINING = 50_000


def answers_after_training(recipe: nn.Recipe, seed: int) -> np.ndarray:
    mnist, rate = data.mnist(), recipe.optimizer["rate"] / recipe.batch_size
    x, y = mnist.x_train.reshape(-1, 784), np.eye(10)[mnist.y_train]
    w1, b1, w2, b2 = (w.astype(float) for w in recipe.network(seed=seed).build([784]).get_weights().values())
    for epoch in range(1, recipe.epochs + 1):
        for batch in (
            np.random.default_rng([seed, 0, epoch]).permutation(TRAINING).reshape(-1, recipe.batch_size)
        ):
            a0 = x[batch] / 255
            a1 = sigmoid(a0 @ w1 + b1)
            a2 = sigmoid(a1 @ w2 + b2)
            delta2 = (a2 - y[batch]) * a2 * (1 - a2)
            delta1 = delta2 @ w2.T * a1 * (1 - a1)
            for w, b, a, delta in (w1, b1, a0, delta1), (w2, b2, a1, delta2):
                w -= a.T @ (rate * delta)
                b -= rate * delta.sum(0)
    return sigmoid(sigmoid(mnist.x_test.reshape(-1, 784) / 255 @ w1 + b1) @ w2 + b2).argmax(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=["mlp100", "mlp30", "rate-too-high", "rate-too-low"])
    parser.add_argument("--seeds", type=int, default=5)
    options, truth = parser.parse_args(), data.mnist().y_test
    for seed in range(options.seeds):
        right = answers_after_training(EXPERIMENTS[options.name].run.recipe, seed) == truth
        lost = [digit for digit in range(10) if right[truth == digit].mean() < 0.5]
        print(f"seed {seed}: {right.mean():.2%}; digits that it mostly gets wrong: {lost}", flush=True)


if __name__ == "__main__":
    main()
