"""Every buffer stands between two fences of NaN. A kernel that writes outside one breaks a fence, and
one that reads outside and uses what it finds gives NaN."""

import math
import sys

import numpy as np
import pytest
from random_networks import random_case

from cifre import nn
from cifre.engine import memory

FENCE = 4096
POISON = 0xFF  # NaN as a float, -1 as an integer


@pytest.fixture
def fences(monkeypatch):
    made, real = [], memory.zeros

    def zeros(*shape, dtype=np.float32):
        whole = real(math.prod(shape) * np.dtype(dtype).itemsize + 2 * FENCE, dtype=np.uint8)
        whole[:FENCE] = whole[-FENCE:] = POISON
        made.extend([whole[:FENCE], whole[-FENCE:]])
        return whole[FENCE:-FENCE].view(dtype).reshape(shape)

    for name, module in list(sys.modules.items()):
        if name.startswith("cifre.") and getattr(module, "zeros", None) is real:
            monkeypatch.setattr(module, "zeros", zeros)
    return made


@pytest.mark.parametrize("seed", range(300, 330))
def test_kernels_keep_to_their_buffers(seed, fences):
    case = random_case(seed)
    augment = nn.Augment(shift=30, rotation=180, scale=3, shear=2, elastic=9) if case.x.ndim > 2 else None
    optimizer = nn.Adam() if seed % 2 else nn.SGD(1e-3)
    settings = {"optimizer": optimizer, "augment": augment, "average": 0.5, "threads": case.threads}
    case.network.fit(case.x, case.y, epochs=1, batch_size=9, **settings)
    assert np.isfinite(case.network.outputs(case.x, threads=case.threads)).all()
    assert len(fences) > 20
    assert all((fence == POISON).all() for fence in fences)


def test_ctc_keeps_to_its_buffers_with_the_longest_and_most_spellings(fences):
    network = nn.Network(nn.Conv(3, (2, 1)), loss=nn.CTC("ab"))
    spellings = ("ababab", "bababa", "aaa", "bbb", "aabb", "a", "b", "")
    history = network.fit(np.ones((3, 2, 6), np.uint8), [spellings, "ababab", ""], epochs=2, threads=2)
    assert history[1].cost < history[0].cost
    assert all((fence == POISON).all() for fence in fences)
