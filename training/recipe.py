"""The line network, and the schedule that trains it."""

import itertools
import logging
from pathlib import Path
from statistics import fmean

import numpy as np
import safetensors.numpy

from cifre import nn
from cifre.files import write_atomically
from cifre.reader.decoding import ALPHABET
from cifre.reader.strips import HEIGHT
from training.batches import ROW_WIDTH, batches, fresh_strips
from training.samples import Sampler, Sources

ROUNDS = 90
SAMPLES_A_ROUND = 16_000
SHOWINGS = 2
"""Passes over each round's samples: making one costs almost half as much as learning from it."""
PEAK_RATE = 2e-3
WARM_UP_STEPS = 300
COOLING = 0.6
"""The last share of the run, in which the rate falls in a straight line to zero."""
WEIGHT_DECAY = 0.05
AVERAGE = 0.999

log = logging.getLogger(__name__)


def line_network() -> nn.Network:
    """Four columns to an output step, each of which sees about three digit heights of the strip."""
    return nn.Network(
        *_block(16),
        nn.MaxPool(2),
        *_block(48),
        nn.MaxPool(2),
        *_block(64),
        *_block(96),
        nn.MaxPool((2, 1)),
        *_block(128),
        nn.MaxPool((2, 1)),
        *_block(160, (2, 3), padding=(0, 1)),
        nn.Residual(*_block(160, (1, 3), padding=(0, 1))),
        nn.Residual(*_block(160, (1, 5), padding=(0, 2))),
        nn.Conv(len(ALPHABET) + 1, 1),
        loss=nn.CTC(ALPHABET),
    ).build((HEIGHT, ROW_WIDTH))


def train(sources: Sources, work: Path, rounds: int, threads: int) -> Path:
    """Train, carrying on from the checkpoint in `work` if there is one. Returns the uncalibrated model."""
    checkpoint, model = work / "checkpoint.safetensors", work / "uncalibrated.safetensors"
    network = line_network()
    optimizer = nn.AdamW(PEAK_RATE, beta2=0.99, weight_decay=WEIGHT_DECAY)
    trainer = nn.Trainer(network, optimizer, average=AVERAGE, threads=threads)
    done = 0
    if checkpoint.exists():
        state = safetensors.numpy.load_file(checkpoint)
        done = int(state.pop("rounds")[0])
        trainer.restore(state)

    for number in range(done, rounds):
        sampler = Sampler(sources, seed=number)
        strips = fresh_strips(sampler, SAMPLES_A_ROUND)
        lessons = list(itertools.chain(*(batches(strips, sampler.random) for _ in range(SHOWINGS))))
        losses = [
            trainer.step(x, y, _rate(trainer.steps, (number + i / len(lessons)) / rounds))
            for i, (x, y) in enumerate(lessons)
        ]
        with trainer.averaged():
            network.save(model)
        write_atomically(
            checkpoint, safetensors.numpy.save(trainer.state() | {"rounds": np.array([number + 1])})
        )
        log.info("Round %d of %d: loss %.3f", number + 1, rounds, fmean(losses))
    return model


def _block(
    filters: int, kernel: tuple[int, int] = (3, 3), padding: tuple[int, int] = (1, 1)
) -> list[nn.Layer]:
    return [nn.Conv(filters, kernel, padding=padding), nn.BatchNorm(momentum=0.02), nn.ReLU()]


def _rate(step: int, progress: float) -> float:
    return PEAK_RATE * min((step + 1) / WARM_UP_STEPS, 1, (1 - progress) / COOLING)
