"""The loop over epochs: shuffle, step, validate, stop early, and leave a checkpoint to resume from."""

import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array
from cifre.errors import DataError, SettingError
from cifre.files import StrPath
from cifre.nn.checkpoints import Checkpoint
from cifre.nn.history import Epoch, History
from cifre.nn.progress import progress_bar
from cifre.nn.settings import whole
from cifre.nn.trainer import Trainer

BURST_SECONDS = 0.1
"""How long compiled code runs before Python gets to show progress and notice Ctrl-C."""
EXPLOSION = 1e4
"""An epoch whose cost is this many times the first batch's has diverged, even if nothing has overflowed."""


class Fit:
    def __init__(
        self,
        trainer: Trainer,
        x: ArrayLike,
        y: Any,
        epochs: int,
        batch_size: int | None,
        validation: tuple[ArrayLike, Any] | None,
        patience: int | None,
        schedule: Callable[[Array], Array] | None,
    ) -> None:
        self.trainer, self.network, self.schedule = trainer, trainer.network, schedule
        self.epochs, self.validation = whole("epochs", epochs), validation
        self.patience = None if patience is None else whole("patience", patience)
        if self.patience and validation is None:
            raise SettingError("patience needs validation data to watch")
        if validation is not None and not (isinstance(validation, tuple | list) and len(validation) == 2):
            raise SettingError("validation must be a pair, (x, y), of samples that are not trained on")
        if schedule is not None and (isinstance(schedule, type) or not callable(schedule)):
            raise SettingError(f"schedule must be one such as Cosine() or a function, not {schedule!r}")
        self.x, self.targets = self.network.examples(x, y)
        self.batch = len(self.x) if batch_size is None else min(whole("batch_size", batch_size), len(self.x))
        self.steps = -(-len(self.x) // self.batch)
        if validation is not None:
            try:
                self.network.examples(*validation)
            except DataError as error:
                raise DataError(f"in the validation data, {error}") from None
        self.history = History()
        self.best: Epoch | None = None
        self.best_weights: dict[str, Array] = {}
        self._burst, self._first_cost = 1, 0.0

    def run(
        self, callback: Callable[[Epoch], object] | None, path: StrPath | None, progress: bool
    ) -> History:
        checkpoint = Checkpoint(path, self._fingerprint()) if path else None
        if checkpoint and checkpoint.restore(self.trainer, self.history, self.best_weights) and self.patience:
            self.best = self.history.best
        self._compile()
        with progress_bar(self.epochs, progress) as show:
            while not self._is_over():
                cost, seconds = self._train_epoch(show)
                with self.trainer.averaged():
                    epoch = self._judge(cost, seconds)
                    show(epoch.number, epoch)
                    if callback:
                        callback(epoch)
                if checkpoint and (checkpoint.is_due() or self._is_over()):
                    checkpoint.save(self.trainer, self.history, self.best_weights)
        with self.trainer.averaged():
            weights = self.best_weights or self.network.get_weights()
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise self.trainer.divergence()
        self.network.set_weights(weights)
        return self.history

    def _compile(self) -> None:
        start = time.perf_counter()
        for batch in {self.batch, len(self.x) % self.batch} - {0}:
            self.trainer.stepper.prepare(self.x, batch)
        self.history.compile_seconds = time.perf_counter() - start

    def _is_over(self) -> bool:
        done = len(self.history)
        return done >= self.epochs or bool(
            self.patience and self.best and done - self.best.number >= self.patience
        )

    def _train_epoch(self, show: Callable[[float], None]) -> tuple[float, float]:
        start, done, count = time.perf_counter(), len(self.history), len(self.x)
        if self.steps > 1:
            order = np.random.default_rng([self.network.seed, self.network.fits, done + 1]).permutation(count)
        else:
            order = np.arange(count)
        rates = np.full(self.steps, self.trainer.optimizer.rate)
        if self.schedule:
            rates *= self.schedule((done + (np.arange(self.steps) + 0.5) / self.steps) / self.epochs)
        step, cost, full = 0, 0.0, count // self.batch
        while step < self.steps:
            stop = min(step + self._burst, full) if step < full else self.steps
            batches = order[step * self.batch : stop * self.batch].reshape(stop - step, -1)
            cost += self._run_burst(batches, rates[step:stop])
            step = stop
            show(done + step / self.steps)
        if cost / count > EXPLOSION * self._first_cost:
            raise self.trainer.divergence()
        return cost / count, time.perf_counter() - start

    def _run_burst(self, batches: Array, rates: Array) -> float:
        start = time.perf_counter()
        cost = self.trainer.run(self.x, self.targets, batches, rates)
        pace = len(batches) / (time.perf_counter() - start + 1e-6)
        self._burst = max(1, int(pace * BURST_SECONDS)) if len(batches) >= self._burst else self._burst
        self._first_cost = self._first_cost or max(cost / batches.size, 1)
        return cost

    def _judge(self, cost: float, seconds: float) -> Epoch:
        score = (
            self.network.evaluate(*self.validation, threads=self.trainer.threads) if self.validation else ()
        )
        epoch = Epoch(len(self.history) + 1, cost, seconds, *score)
        self.history.epochs.append(epoch)
        if self.patience and (self.best is None or epoch.merit > self.best.merit):
            self.best, self.best_weights = epoch, self.network.get_weights()
        return epoch

    def _fingerprint(self) -> dict[str, Any]:
        """All that decides the run's course, so that another run's checkpoint is not taken for its own."""
        trainer, network = self.trainer, self.network
        data = [self.x, *self.targets]
        if self.validation:
            samples, targets = network.examples(*self.validation)
            data += [samples, *targets]
        return {
            "network": repr(network),
            "seed": [network.seed, network.fits],
            "data": [zlib.crc32(array.data) for array in data],
            "optimizer": repr(trainer.optimizer),
            "schedule": self.schedule(np.linspace(0.01, 0.99, 9)).round(6).tolist()
            if self.schedule
            else None,
            "augmentation": repr(trainer.augment),
            "averaging": trainer.average,
            "batch size": self.batch,
            "patience": self.patience,
            "number of epochs": self.epochs,
        }
