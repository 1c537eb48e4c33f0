"""The names by which recipes and model files know layers, losses, optimisers and schedules."""

from collections.abc import Mapping, Sequence
from typing import Any

from cifre.errors import SettingError
from cifre.nn import activations, layers, losses, optimizers
from cifre.nn.passes import Layer
from cifre.nn.settings import create, describe

LAYERS: dict[str, type[Layer]] = {
    "dense": layers.Dense,
    "conv": layers.Conv,
    "max_pool": layers.MaxPool,
    "dropout": layers.Dropout,
    "batch_norm": layers.BatchNorm,
    "residual": layers.Residual,
    "sigmoid": activations.Sigmoid,
    "tanh": activations.Tanh,
    "relu": activations.ReLU,
    "softmax": activations.Softmax,
    "step": activations.Step,
}
LOSSES: dict[str, type[losses.Loss]] = {
    "quadratic": losses.Quadratic,
    "cross_entropy": losses.CrossEntropy,
    "log_likelihood": losses.LogLikelihood,
    "perceptron": losses.Perceptron,
    "ctc": losses.CTC,
}
OPTIMIZERS: dict[str, type[optimizers.Optimizer]] = {
    "sgd": optimizers.SGD,
    "adam": optimizers.Adam,
    "adamw": optimizers.AdamW,
}
SCHEDULES: dict[str, type[Any]] = {
    "triangle": optimizers.Triangle,
    "cosine": optimizers.Cosine,
    "stairs": optimizers.Stairs,
}


def describe_layers(stack: Sequence[Layer]) -> list[dict[str, Any]]:
    return [
        {"type": "residual", "layers": describe_layers(layer.layers)}
        if layer.layers
        else describe(layer, LAYERS)
        for layer in stack
    ]


def create_layers(tables: Any) -> list[Layer]:
    if not isinstance(tables, list) or not tables:
        raise SettingError(f"layers must be a list of at least one layer, not {tables!r}")
    return [_create_layer(f"layer {number}", table) for number, table in enumerate(tables, 1)]


def _create_layer(what: str, table: Any) -> Layer:
    if "residual" not in (table, isinstance(table, Mapping) and table.get("type")):
        return create(what, table, LAYERS)
    if table == "residual" or set(table) != {"type", "layers"}:
        raise SettingError(f"{what} (residual) takes the one setting 'layers'")
    return layers.Residual(*create_layers(table["layers"]))
