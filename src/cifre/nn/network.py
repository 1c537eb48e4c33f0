"""A network: a list of layers and a loss, whose sizes come from the first data that it sees."""

import copy
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cifre.engine.memory import Array, Tensor
from cifre.engine.program import Program
from cifre.errors import DataError, SettingError
from cifre.files import StrPath
from cifre.nn.activations import Sigmoid, Softmax, Step
from cifre.nn.augmentation import Augment
from cifre.nn.fitting import Fit
from cifre.nn.history import Epoch, History, Score
from cifre.nn.inputs import Inputs, Scaling, by_name, check_finite, numbers, volume
from cifre.nn.layers import Conv, Dense, MaxPool, Residual, check_layers
from cifre.nn.losses import CTC, CrossEntropy, LogLikelihood, Loss, Perceptron
from cifre.nn.optimizers import Adam, Optimizer
from cifre.nn.parameters import Parameter
from cifre.nn.passes import Layer, Pass, Shape, walk
from cifre.nn.predictor import Predictor
from cifre.nn.settings import thread_count, whole
from cifre.nn.tasks import MOST_CLASSES, Classes, Targets, Task, Texts, Values, as_labels, find_classes
from cifre.nn.trainer import Trainer

MOST_LAYERS = 1000
TRIAL_WIDTH = 256
"""What a network for pictures of any width is built on when no width is given."""
UNBUILT = "this network has no weights yet: call fit or build first"


class Network:
    """It trains its own copies of `layers`, and adds the output unit that the loss needs if they lack it.

    The default loss suits the last layer: cross-entropy for a sigmoid, the perceptron's rule for a step, else
    log-likelihood on a softmax. Whole-number labels are the outputs' positions unless `classes` names them.
    `standardize` scales each input column, and a regression's targets, by the training data.
    """

    def __init__(
        self,
        *layers: Layer,
        loss: Loss | None = None,
        classes: Sequence[Any] | Array | None = None,
        standardize: bool = False,
        seed: int = 0,
    ) -> None:
        self.layers = _copies(check_layers(layers))
        whole("the number of layers", len(list(walk(layers))), most=MOST_LAYERS)
        last = type(layers[-1])
        self.loss = loss or (
            CrossEntropy() if last is Sigmoid else Perceptron() if last is Step else LogLikelihood()
        )
        if not isinstance(self.loss, Loss):
            raise SettingError(f"loss must be one such as Quadratic() or LogLikelihood(), not {loss!r}")
        if self.loss.head and last is not self.loss.head:
            self.layers.append(self.loss.head())
        self.standardize, self.seed = standardize, whole("seed", seed, 0)
        self.notes: dict[str, Any] = {}
        """Anything that JSON can hold. It is saved with the model."""
        self.fits = 0
        """How many runs of `fit` have ended, so that the next one shuffles differently."""
        self._inputs: Inputs | None = None
        self._task: Task | None = None
        self._predictor: Predictor | None = None
        self._output_shapes: dict[tuple[int, ...], Shape] = {}
        if isinstance(self.loss, CTC):
            self._task = Texts(self.loss.alphabet)
        elif classes is not None:
            self._task = Classes(as_labels(classes), self.loss.smoothing)

    def fit(
        self,
        x: ArrayLike,
        y: Any,
        *,
        optimizer: Optimizer | None = None,
        epochs: int = 10,
        batch_size: int | None = 32,
        validation: tuple[ArrayLike, Any] | None = None,
        patience: int | None = None,
        schedule: Callable[[Array], Array] | None = None,
        augment: Augment | None = None,
        average: float = 0,
        callback: Callable[[Epoch], object] | None = None,
        checkpoint: StrPath | None = None,
        threads: int | None = None,
        device: str = "cpu",
        progress: bool = True,
    ) -> History:
        """Train on `x`, (samples, features) or (samples, height, width[, channels]). Bytes count as 0 to 1.

        The optimiser is Adam unless one is given; `batch_size=None` takes all the samples in each step.
        With `patience`, training stops after that many epochs with no better `validation` score, and the
        best weights come back. `schedule` maps the share of the run that is done to a factor on the rate.
        A run that finds its `checkpoint` file carries on from it. `callback` is called after each epoch.
        """
        trainer = Trainer(
            self, optimizer or Adam(), augment=augment, average=average, threads=threads, device=device
        )
        history = Fit(trainer, x, y, epochs, batch_size, validation, patience, schedule).run(
            callback, checkpoint, progress
        )
        self.fits += 1
        return history

    def predict(self, x: ArrayLike, *, threads: int | None = None) -> Array:
        """A label, a value or a text for each sample."""
        return self.task.decode(self.outputs(x, threads=threads))

    def outputs(self, x: ArrayLike, *, threads: int | None = None) -> Array:
        """The last layer's activations: (samples, outputs), or (samples, steps, outputs) under CTC."""
        predictor = self.predictor
        if type(x) is np.ndarray:
            if single := predictor.own.singles.get((x.shape, x.dtype)):
                return single.run(x)
            if x.shape[:1] == (1,) and x.dtype in (np.uint8, np.float32) and not self.inputs.scaling:
                return predictor.single(x, self.task.present).run(x)
        outputs, _ = predictor.run(self.inputs.prepare(by_name(x, self.notes)), thread_count(threads))
        return self.task.present(outputs)

    def evaluate(self, x: ArrayLike, y: Any, *, threads: int | None = None) -> Score:
        """The mean cost, without penalties, and the share of right answers."""
        samples, targets = self.examples(x, y)
        target_shape = self.task.target_shape(self.output_shape(samples))
        outputs, cost = self.predictor.run(samples, thread_count(threads), targets, target_shape)
        return Score(cost / len(samples), self.task.accuracy(self.task.present(outputs), y))

    def build(self, shape: Sequence[int | None]) -> "Network":
        """Draw the starting weights for samples of this shape. `fit` does it when nobody has."""
        dense = any(isinstance(layer, Dense) for _, layer in walk(self.layers))
        any_width = isinstance(self.loss, CTC) and len(shape) > 1 and not dense
        given = (shape[0], shape[1] or TRIAL_WIDTH, *shape[2:]) if any_width else shape
        sizes = tuple(whole("each size of the input", size) for size in given)
        whole("the number of the input's axes", len(sizes), most=3)
        rng = np.random.default_rng(self.seed)
        try:
            output, _ = Pass(Program(1, 1), rng=rng).run(self.layers, Tensor(*volume(sizes)))
        except DataError as error:
            hint = _shape_hint(sizes, self.layers)
            raise DataError(
                f"samples of shape {sizes} are too small for the network: {error}{hint}"
            ) from None
        if not self.parameters:
            raise SettingError("a network needs a layer with weights, such as Dense or Conv")
        if self.loss.head is Softmax and output.channels == 1:
            raise SettingError(
                "a softmax over one output is always 1: end with Sigmoid, or use the Quadratic loss"
            )
        if self._task:
            _check_fit(self._task, output.shape)
        self._output_shapes = {volume(sizes): output.shape}
        self._inputs, self._predictor = Inputs((sizes[0], None, *sizes[2:]) if any_width else sizes), None
        return self

    def examples(self, x: ArrayLike, y: Any) -> tuple[Array, Targets]:
        """Checked samples and their targets. The first ones settle the sizes, the classes and the scaling."""
        x = numbers(by_name(x, self.notes), "x")
        if not hasattr(y, "__len__") or isinstance(y, str) or getattr(y, "ndim", 1) == 0:
            raise DataError(f"y must hold an answer for each sample, not be {y!r}")
        if not 0 < len(x) == len(y):
            raise DataError(f"x has {len(x)} samples and y has {len(y)}: both need the same number, above 0")
        samples = self.take(x)
        output = self.output_shape(samples)
        task = self._task or self._find_task(y, output)
        targets = task.encode(y, output)
        self._task = task
        return samples, targets

    def take(self, x: ArrayLike) -> Array:
        """Checked samples, as (samples, height, width, channels)."""
        x = numbers(x, "x")
        if not len(x):
            raise DataError("x has no samples")
        if self._inputs is None:
            if check_finite(x, "x") == 255 and x.ndim > 2 and x.dtype != np.uint8 and not self.standardize:
                logging.getLogger(__name__).warning(
                    "x goes up to 255: pixels learn best as uint8, or from 0 to 1."
                )
            self.build(x.shape[1:] or (1,))
            self.inputs.pixels = x.dtype == np.uint8 and not self.standardize
        if self.standardize and not self.inputs.scaling:
            check_finite(x, "x")
            self.inputs.scaling = Scaling.of(x.reshape(len(x), *volume(x.shape[1:])))
        samples = self.inputs.prepare(x)
        self.inputs.check_values(samples)
        return samples

    def output_shape(self, samples: Array) -> Shape:
        shape = samples.shape[1:]
        if shape not in self._output_shapes:
            self._output_shapes[shape] = Pass(Program(1, 1)).run(self.layers, Tensor(*shape))[0].shape
        return self._output_shapes[shape]

    def get_weights(self) -> dict[str, Array]:
        """A copy of every parameter, by names such as `0.weights`."""
        return {name: np.array(parameter.value) for name, parameter in self.parameters.items()}

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        parameters = self.parameters
        for name, values in weights.items():
            if name not in parameters:
                raise DataError(
                    f"the network has no parameter {name!r}; it has {', '.join(parameters) or 'none'}"
                )
            parameters[name].value = values

    def save(self, path: StrPath, *, half: bool = False) -> None:
        """Write a model file for `load`. `half` rounds the weights to 16 bits, which halves its size."""
        from cifre.nn.storage import save

        save(self, path, half)

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {
            f"{path}.{name}": p for path, layer in walk(self.layers) for name, p in layer.parameters.items()
        }

    @property
    def parameter_count(self) -> int:
        return sum(math.prod(parameter.shape) for parameter in self.parameters.values())

    @property
    def classes(self) -> Array | None:
        """The label that each output stands for; None for regression and texts."""
        task = self.task if self._inputs else self._task
        return task.names if isinstance(task, Classes) else None

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return self.inputs.shape

    @property
    def squashes(self) -> bool:
        """Whether the outputs lie between 0 and 1."""
        return isinstance(self.layers[-1], Sigmoid | Softmax | Step)

    @property
    def output_channels(self) -> int:
        return self._built_output[2]

    @property
    def inputs(self) -> Inputs:
        if self._inputs is None:
            raise SettingError(UNBUILT)
        return self._inputs

    @property
    def task(self) -> Task:
        """Until it has seen answers, a network goes by its outputs alone."""
        if self._task is None:
            names = np.arange(max(self.output_channels, 2))
            classifies = self.squashes and self._built_output[:2] == (1, 1)
            return Classes(names, self.loss.smoothing) if classifies else Values()
        return self._task

    @task.setter
    def task(self, task: Task) -> None:
        self._task = task

    @property
    def predictor(self) -> Predictor:
        predictor = self._predictor
        if predictor is None or predictor.is_stale():
            predictor = self._predictor = Predictor(self.layers, self.loss, self.inputs)
        return predictor

    @property
    def _built_output(self) -> Shape:
        if not self._output_shapes:
            raise SettingError(UNBUILT)
        return next(iter(self._output_shapes.values()))

    def _find_task(self, y: Any, output: Shape) -> Task:
        labels, squashed = as_labels(y), self.squashes
        names = find_classes(labels, output[2], squashed, exclusive=self.loss.head is Softmax)
        if names is None:
            fits = math.prod(labels.shape[1:]) == math.prod(output)
            standardize = self.standardize and not squashed and fits
            return Values(Scaling.of(labels.reshape(-1, *output)) if standardize else None)
        return _check_fit(Classes(names, self.loss.smoothing), output)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_predictor": None}

    def __repr__(self) -> str:
        return f"Network({', '.join(map(repr, self.layers))}, loss={self.loss!r})"


def _copies(layers: Sequence[Layer]) -> list[Layer]:
    """One copy for each place, so that a layer named twice does not share its weights."""
    return [Residual(*_copies(layer.layers)) if layer.layers else copy.copy(layer) for layer in layers]


def _shape_hint(shape: tuple[int, ...], layers: Sequence[Layer]) -> str:
    kinds = [type(layer) for layer in layers]
    if len(shape) == 1:
        return "; pictures need the shape (samples, height, width)"
    if Dense in kinds and {Conv, MaxPool} & set(kinds[kinds.index(Dense) :]):
        return "; a Dense layer leaves one pixel, so Conv and MaxPool must come before it"
    return "; channels go last" if len(shape) == 3 and shape[0] in (1, 3) else ""


def _check_fit(task: Task, output: Shape) -> Task:
    height, width, channels = output
    if isinstance(task, Texts) and (height, channels) != (1, len(task.alphabet) + 1):
        raise SettingError(
            f"under CTC the output must be 1 high with {len(task.alphabet) + 1} channels, one for each "
            f"character and the blank, not {height} high with {channels}"
        )
    if isinstance(task, Classes):
        count = whole("the number of classes", len(task.names), most=MOST_CLASSES)
        if (height, width) != (1, 1):
            raise SettingError(
                f"a classifier must end in a Dense layer, not in {height}x{width} feature maps"
            )
        if count != max(channels, 2) or task.names.ndim != 1 or len(np.unique(task.names)) != count:
            raise DataError(
                f"there are {len(np.unique(task.names))} classes, but the network has {channels} outputs"
            )
    return task
