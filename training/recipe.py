"""The line network, and the schedule that trains it."""

import copy
import logging
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import safetensors.numpy

from cifre import nn
from cifre.files import write_atomically
from cifre.reader.adaptation.lessons import ROW_WIDTH, Lesson, batch_of, rows_of
from cifre.reader.recognition.decoding import ALPHABET
from cifre.reader.recognition.strips import HEIGHT
from training.muon import Muon
from training.revision import to_revise
from training.samples import Sources
from training.supply import supply

ROUNDS = 200
SAMPLES_A_ROUND = 12_000
BATCH_ROWS = 20
PEAK_RATE = 1.4e-3
DROPPED = 0.1
WARM_UP_STEPS = 100
COOLING = 0.85
"""The last share of the run, in which the rate falls in a straight line to zero."""

log = logging.getLogger(__name__)


def line_network() -> nn.Network:
    """Four columns to an output step, each of which sees about four digit heights of the strip."""
    return nn.Network(
        *_block(16, pool=(2, 2)),
        *_block(48, pool=(2, 2)),
        *_block(64),
        nn.Residual(*_block(64)),
        *_block(96, pool=(2, 1)),
        nn.Residual(*_block(96)),
        *_block(128, pool=(2, 1)),
        nn.Dropout(DROPPED),
        *_block(160, (2, 3)),
        nn.Residual(*_block(160, (1, 3))),
        nn.Residual(*_block(160, (1, 5))),
        nn.Residual(*_block(160, (1, 3))),
        nn.Residual(*_block(160, (1, 5))),
        nn.Dropout(DROPPED),
        nn.Conv(len(ALPHABET) + 1, 1),
        loss=nn.CTC(ALPHABET),
    ).build((HEIGHT, ROW_WIDTH))


def train(
    network: nn.Network, sources: Sources, work: Path, rounds: int, threads: int, rate: float = PEAK_RATE
) -> Path:
    """Train, carrying on from the checkpoint in `work` if there is one. Returns the uncalibrated model."""
    checkpoint, model = work / "checkpoint.safetensors", work / "uncalibrated.safetensors"
    optimizer, loop = Muon(network), nn.Loop(network, threads=threads)
    done = 0
    if checkpoint.exists():
        state = safetensors.numpy.load_file(checkpoint)
        done = int(state.pop("rounds")[0])
        network.set_weights({name: state.pop(name) for name in network.parameters})
        optimizer.state = state

    revision: list[Lesson] = []
    seeds = range(network.seed + done, network.seed + rounds)
    for number, lessons in enumerate(supply(sources, seeds, SAMPLES_A_ROUND), done):
        random = Random(f"order {network.seed + number}")
        lessons += [lesson.warped(random) for lesson in revision]
        rows = list(rows_of(random.sample(lessons, len(lessons)), random))
        random.shuffle(rows)
        losses, revision = [], []
        for start in range(0, len(rows) - BATCH_ROWS + 1, BATCH_ROWS):
            batch = rows[start : start + BATCH_ROWS]
            pixels, spellings = batch_of(batch)
            revision += to_revise(batch, loop.forward(pixels))
            losses.append(loop.loss(spellings))
            loop.zero_grad()
            loop.backward()
            optimizer.step(
                loop.gradients, rate * _pace(optimizer.steps, (number + start / len(rows)) / rounds)
            )

        averaged = copy.deepcopy(network)
        averaged.set_weights(optimizer.averaged())
        averaged.seed += rounds  # so that a run that starts from this model draws new samples
        averaged.save(model)
        state = network.get_weights() | optimizer.state | {"rounds": np.array([number + 1])}
        write_atomically(checkpoint, safetensors.numpy.save(state))
        hard = len(revision) / SAMPLES_A_ROUND
        log.info("Round %d of %d: loss %.3f, %.1f%% hard", number + 1, rounds, fmean(losses), 100 * hard)
    return model


def _block(
    filters: int, kernel: tuple[int, int] = (3, 3), pool: tuple[int, int] | None = None
) -> list[nn.Layer]:
    """Pooling comes before the batch norm, which then has less to do."""
    convolution = nn.Conv(filters, kernel, padding=((kernel[0] - 1) // 2, kernel[1] // 2))
    return [convolution, *([nn.MaxPool(pool)] if pool else []), nn.BatchNorm(momentum=0.02), nn.ReLU()]


def _pace(step: int, progress: float) -> float:
    return min((step + 1) / WARM_UP_STEPS, 1, (1 - progress) / COOLING)
