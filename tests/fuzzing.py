"""Seeded damage to files and to plain values, for checking that a parser only ever fails clearly."""

import copy

import numpy as np

from cifre.errors import CifreError

ODD_VALUES = (
    0,
    -1,
    3,
    10**30,
    0.5,
    -1e300,
    float("nan"),
    float("inf"),
    True,
    "",
    "x",
    "relu",
    [],
    [1],
    [[]],
    {},
)


def damaged_bytes(content, count, reach=None):
    """Copies with bytes changed, cut off, dropped or added, within the first `reach`."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        at, noise = rng.integers(reach or len(content)), rng.bytes(rng.integers(1, 5))
        before, after = content[:at], content[at + len(noise) :]
        yield [before + noise + after, before, before + after, before + noise + content[at:]][rng.integers(4)]


def damaged_values(tree, count):
    """Copies of nested lists and dictionaries, each with one entry removed or made odd."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        copied = parent = copy.deepcopy(tree)
        while True:
            keys = list(parent) if isinstance(parent, dict) else range(len(parent))
            key = keys[rng.integers(len(keys))]
            if not (isinstance(parent[key], dict | list) and parent[key]) or rng.random() < 0.25:
                break
            parent = parent[key]
        if rng.random() < 0.15:
            del parent[key]
        else:
            parent[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        yield copied


def count_refusals(use, path, contents):
    """How many of the contents `use(path)` refuses with one of cifre's errors. Any other error is raised."""
    refusals = 0
    for content in contents:
        path.write_bytes(content)
        try:
            use(path)
        except CifreError:
            refusals += 1
    return refusals
