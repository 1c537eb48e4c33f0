"""Saves a run between epochs, so that it can carry on to the very weights it would have reached."""

import dataclasses
import logging
import re
import time
from pathlib import Path
from typing import Any

from cifre.engine.memory import Array
from cifre.errors import ModelError
from cifre.files import StrPath
from cifre.nn import tensorfiles
from cifre.nn.history import Epoch, History
from cifre.nn.trainer import Trainer

INTERVAL_SECONDS = 1
"""Epochs shorter than this are cheaper to repeat than to save."""


class Checkpoint:
    def __init__(self, path: StrPath, fingerprint: dict[str, Any]) -> None:
        self.path, self._saved = Path(path), -float("inf")
        # A student's function prints with its address, which differs in each process.
        self.fingerprint = {key: re.sub(r" at 0x\w+", "", str(value)) for key, value in fingerprint.items()}

    def is_due(self) -> bool:
        return time.monotonic() - self._saved >= INTERVAL_SECONDS

    def save(self, trainer: Trainer, history: History, best: dict[str, Array]) -> None:
        description = {"run": self.fingerprint, "epochs": [dataclasses.astuple(epoch) for epoch in history]}
        arrays = trainer.state() | {f"best/{name}": values for name, values in best.items()}
        tensorfiles.write(self.path, "checkpoint", description, arrays)
        self._saved = time.monotonic()

    def restore(self, trainer: Trainer, history: History, best: dict[str, Array]) -> bool:
        """Fill in the arguments from the file, if there is one."""
        if not self.path.exists():
            return False
        with tensorfiles.read(self.path, "checkpoint") as (description, arrays):
            for key, value in self.fingerprint.items():
                if description["run"][key] != value:
                    raise ModelError(
                        f"{self.path} is from a run that differs in its {key}: delete it to start anew"
                    )
            trainer.restore(arrays)
            history.epochs[:] = [Epoch(*fields) for fields in description["epochs"]]
            best.update({name[5:]: values for name, values in arrays.items() if name.startswith("best/")})
        logging.getLogger(__name__).info("Resuming after epoch %d from %s.", len(history), self.path)
        return True
