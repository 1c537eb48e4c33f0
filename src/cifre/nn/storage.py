"""Model files: the layers, classes and scaling of a network or an ensemble, beside its weights."""

from pathlib import Path
from typing import Any

import numpy as np

from cifre.engine.memory import Array
from cifre.errors import ModelError, SettingError
from cifre.files import StrPath
from cifre.nn import tensorfiles
from cifre.nn.catalogue import LOSSES, create_layers, describe_layers
from cifre.nn.ensemble import Ensemble, Model
from cifre.nn.inputs import Scaling
from cifre.nn.losses import CTC
from cifre.nn.network import Network
from cifre.nn.nielsen import is_json, load_nielsen
from cifre.nn.settings import create, describe
from cifre.nn.tasks import Values

LARGEST_HALF = float(np.finfo(np.float16).max)


def save(model: Model, path: StrPath, half: bool) -> None:
    members = model.members if isinstance(model, Ensemble) else [model]
    try:
        description: dict[str, Any] = {"networks": [_describe(member) for member in members]}
    except SettingError as error:
        raise ModelError(f"cannot save this network: {error}") from None
    if isinstance(model, Ensemble):
        description["ensemble"] = {"rule": model.rule, "notes": model.notes}
    arrays = {
        f"{i}/{name}": values.astype(np.float16) if half and _can_halve(values) else values
        for i, member in enumerate(members)
        for name, values in member.get_weights().items()
    }
    tensorfiles.write(path, "model", description, arrays)


def load(path: StrPath) -> Model:
    """Read what `save` wrote, or a network in Nielsen's JSON. Nothing in the file is ever run as code."""
    if is_json(Path(path)):
        return load_nielsen(Path(path))
    with tensorfiles.read(path, "model") as (description, arrays):
        members = []
        for i, table in enumerate(description["networks"]):
            network = _create(table)
            weights = {name: arrays[f"{i}/{name}"] for name in network.parameters}
            if not all(values.ndim and np.isfinite(values).all() for values in weights.values()):
                raise ValueError("some weights are not finite numbers")
            network.set_weights(weights)
            members.append(network)
        if "ensemble" not in description:
            return members[0]
        ensemble = Ensemble(members, description["ensemble"]["rule"])
        ensemble.notes = dict(description["ensemble"]["notes"])
        return ensemble


def _can_halve(values: Array) -> bool:
    """Vectors take no room, and a variance may be too small for 16 bits."""
    return values.ndim > 1 and bool(np.abs(values).max() < LARGEST_HALF)


def _describe(network: Network) -> dict[str, Any]:
    task, inputs = network.task, network.inputs
    return {
        "layers": describe_layers(network.layers),
        "loss": describe(network.loss, LOSSES),
        "input": {
            "shape": inputs.shape,
            "pixels": inputs.pixels,
            "scaling": _describe_scaling(inputs.scaling),
        },
        "classes": None if network.classes is None else network.classes.tolist(),
        "output_scaling": _describe_scaling(task.scaling) if isinstance(task, Values) else None,
        "seed": network.seed,
        "notes": network.notes,
    }


def _create(table: dict[str, Any]) -> Network:
    layers, loss = create_layers(table["layers"]), create("the loss", table["loss"], LOSSES)
    network = Network(*layers, loss=loss, classes=table["classes"], seed=table["seed"])
    network.build(table["input"]["shape"])
    inputs = network.inputs
    channels = inputs.shape[-1] if len(inputs.shape) != 2 else 1
    inputs.pixels = bool(table["input"]["pixels"])
    inputs.scaling = _create_scaling(table["input"]["scaling"], channels)
    if table["classes"] is None and not isinstance(loss, CTC):
        network.task = Values(_create_scaling(table["output_scaling"], network.output_channels))
    network.notes = dict(table["notes"])
    return network


def _describe_scaling(scaling: Scaling | None) -> dict[str, list[float]] | None:
    return {"mean": scaling.mean.tolist(), "spread": scaling.spread.tolist()} if scaling else None


def _create_scaling(table: dict[str, Any] | None, columns: int | None) -> Scaling | None:
    if table is None:
        return None
    mean, spread = both = np.array([table["mean"], table["spread"]], float)
    if both.shape != (2, columns) or not np.isfinite(both).all() or spread.min() <= 0:
        raise ValueError("its scaling does not suit the network")
    return Scaling(mean, spread)
