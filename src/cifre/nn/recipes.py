"""Recipes: a network and how to train it, as a TOML file. The built-in ones are files like any other."""

import dataclasses
import logging
import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from cifre.engine.memory import Array
from cifre.errors import DataError, SettingError
from cifre.files import StrPath, write_atomically
from cifre.nn.assessment import is_label
from cifre.nn.augmentation import ONE_PIXEL, Augment, expand
from cifre.nn.catalogue import LOSSES, OPTIMIZERS, SCHEDULES, create_layers
from cifre.nn.ensemble import Ensemble, Model
from cifre.nn.history import Epoch, History
from cifre.nn.losses import CTC, Quadratic
from cifre.nn.network import Network
from cifre.nn.settings import choice, create, fill, real, whole
from cifre.nn.tasks import as_labels

BUILT_IN = Path(__file__).parent / "builtin"
LARGEST_FILE = 2**20
OUTPUTS = "outputs"
"""As a dense layer's `units`: one for each class in the data, or for each value to regress on."""
FEW = 10
"""Samples: where most classes have so many, a class of one may be a typing error."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The keys of the file, as plain values. Change them with `dataclasses.replace`."""

    layers: list[Any]
    loss: Any = None
    optimizer: Any = "adam"
    schedule: Any = None
    epochs: int = 10
    batch_size: int | str = 32
    """Or `all`."""
    validation: float = 0
    """The share of the training data, from its end, that is held back to validate on."""
    patience: int | None = None
    average: float = 0
    augment: dict[str, Any] | None = None
    shifts: bool = False
    """Whether to add four copies of each picture, each moved by one pixel."""
    rotations: list[float] = dataclasses.field(default_factory=list)
    """Angles in degrees, for each of which a turned copy is added."""
    standardize: bool = False
    yes: int | str | None = None
    """A label, to ask only "is it this one?" The network's classes are then False and True."""
    members: int = 1
    rule: str = "mean"

    def __post_init__(self) -> None:
        self.network()
        self._options()
        whole("members", self.members, most=1000)
        choice("rule", self.rule, ("mean", "vote"))
        if not real("validation", self.validation, below=1) and self.patience:
            raise SettingError("patience needs a `validation` share to watch, such as 0.1")
        if not isinstance(self.shifts, bool) or not isinstance(self.standardize, bool):
            raise SettingError("shifts and standardize must each be true or false")
        if self.yes is not None and type(self.yes) not in (int, str):
            raise SettingError(f"yes must be one of the labels, such as 9, not {self.yes!r}")
        if not isinstance(self.rotations, list) or not all(
            type(a) in (int, float) and abs(a) <= 360 for a in self.rotations
        ):
            raise SettingError(f"rotations must be a list of angles in degrees, not {self.rotations!r}")

    @staticmethod
    def names() -> list[str]:
        """The built-in recipes."""
        return sorted(path.stem for path in BUILT_IN.glob("*.toml"))

    @classmethod
    def load(cls, source: StrPath) -> "Recipe":
        """A built-in recipe by its name, or a TOML file."""
        path = BUILT_IN / f"{source}.toml" if source in cls.names() else Path(source)
        if not path.is_file():
            raise SettingError(f"{source} is neither a file nor a built-in recipe ({', '.join(cls.names())})")
        if path.stat().st_size > LARGEST_FILE:
            raise SettingError(f"{source} is over {LARGEST_FILE >> 20} MB, the limit for a recipe")
        try:
            return fill(f"the recipe {source}", cls, tomllib.loads(path.read_text("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise SettingError(f"the recipe {source} is not valid TOML: {error}") from None

    def save(self, path: StrPath) -> None:
        """Write the keys that differ from their defaults."""
        defaults: dict[str, Any] = {field.name: field.default for field in dataclasses.fields(self)}
        defaults["rotations"] = []
        table = {key: value for key, value in dataclasses.asdict(self).items() if value != defaults[key]}
        write_atomically(path, tomli_w.dumps(table).encode())

    @property
    def regresses(self) -> bool:
        """Whether it predicts values, as a quadratic cost on unsquashed outputs does, rather than classes."""
        network = self.network()
        return isinstance(network.loss, Quadratic) and not network.squashes

    def network(self, outputs: int = 10, classes: Array | None = None, seed: int = 0) -> Network:
        """An untrained network."""
        tables = self.layers
        if isinstance(tables, list):
            tables = [
                t | {"units": outputs} if isinstance(t, dict) and t.get("units") == OUTPUTS else t
                for t in tables
            ]
        loss = None if self.loss is None else create("the loss", self.loss, LOSSES)
        return Network(
            *create_layers(tables), loss=loss, classes=classes, standardize=self.standardize, seed=seed
        )

    def train(
        self,
        x: Array,
        y: Array,
        *,
        validation: tuple[Array, Array] | None = None,
        seed: int = 0,
        checkpoint: StrPath | None = None,
        callback: Callable[[Epoch], object] | None = None,
        **options: Any,
    ) -> tuple[Model, list[History]]:
        """The trained model, and each member's history. `options` are `threads`, `device` and `progress`.

        Without `validation`, the recipe's share is cut from the end of the data, which should be shuffled.
        An ensemble keeps a checkpoint for each member, at the paths that `checkpoints` gives.
        """
        if self.yes is not None:
            y = is_label(y, self.yes)
            validation = validation and (validation[0], is_label(validation[1], self.yes))
            if not y.any():
                raise DataError(f"the recipe asks about the label {self.yes!r}, which no sample has")
        networks = [self._network_for(y, seed * self.members + i) for i in range(self.members)]
        if validation is None and self.validation:
            cut = len(x) - max(round(len(x) * self.validation), 1)
            if cut < 1:
                raise DataError(f"{len(x)} samples are too few to hold some back for validation")
            x, y, validation = x[:cut], y[:cut], (x[cut:], y[cut:])
        start = time.perf_counter()
        if self.shifts or self.rotations:
            x, y = expand(x, y, ONE_PIXEL * self.shifts, self.rotations)
        expand_seconds = time.perf_counter() - start
        paths = self.checkpoints(checkpoint) if checkpoint else [None] * self.members
        histories = [
            network.fit(
                x, y, validation=validation, checkpoint=path, callback=callback, **self._options(), **options
            )
            for network, path in zip(networks, paths, strict=True)
        ]
        histories[0].expand_seconds = expand_seconds
        model = Ensemble(networks, self.rule) if self.members > 1 else networks[0]
        if self.yes is not None:
            model.notes["yes"] = self.yes
        return model, histories

    def checkpoints(self, path: StrPath) -> list[Path]:
        return [Path(f"{path}.{i}" if i else path) for i in range(self.members)]

    def _network_for(self, y: Array, seed: int) -> Network:
        if isinstance(self.network().loss, CTC):
            return self.network(seed=seed)
        labels = as_labels(y)
        if not len(labels):
            raise DataError("there are no samples to train on")
        if self.regresses and labels.dtype.kind == "U":
            word = max(labels.ravel().tolist(), key=lambda text: sum(map(str.isalpha, text)))
            raise DataError(f"this recipe predicts numbers, but the targets hold text, such as {word!r}")
        if self.regresses or labels.ndim > 1:
            return self.network(labels[0].size, seed=seed)
        if labels.dtype.kind == "f" and np.any(labels % 1):
            raise DataError(
                "the targets are fractions, but this recipe classifies: use the recipe `regression`"
            )
        classes, counts = np.unique(labels, return_counts=True)
        if len(classes) < 2:
            raise DataError("the training data must hold at least two classes")
        if len(classes) > max(len(labels) / 4, 20):
            message = "%d classes among only %d samples: to predict amounts, use the recipe `regression`."
            log.warning(f"{message} For another column, add --target.", len(classes), len(labels))
        elif np.median(counts) >= FEW and (lone := classes[counts == 1].tolist()):
            log.warning("Only one sample has the class %s: is it a slip?", " or ".join(map(repr, lone)))
        sized = any(isinstance(t, dict) and t.get("units") == OUTPUTS for t in self.layers)
        positions = not sized and classes.dtype != bool and np.array_equal(classes, np.arange(len(classes)))
        return self.network(len(classes), None if positions else classes, seed)

    def _options(self) -> dict[str, Any]:
        return {
            "optimizer": create("the optimizer", self.optimizer, OPTIMIZERS),
            "schedule": None if self.schedule is None else create("the schedule", self.schedule, SCHEDULES),
            "epochs": whole("epochs", self.epochs),
            "batch_size": None if self.batch_size == "all" else whole("batch_size", self.batch_size),
            "patience": None if self.patience is None else whole("patience", self.patience),
            "average": real("average", self.average, below=1),
            "augment": None if self.augment is None else fill("augment", Augment, self.augment),
        }
