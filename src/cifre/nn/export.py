"""Models as ONNX graphs, to run in other programs. This needs the `onnx` extra.

Tensors stay (samples, height, width, channels) throughout, as in the engine. Convolutions and pools are
wrapped in transposes, which runtimes cancel against each other.
"""

import json
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

from cifre.errors import ModelError
from cifre.files import StrPath, write_atomically
from cifre.nn.activations import ReLU, Sigmoid, Softmax, Step, Tanh
from cifre.nn.ensemble import Ensemble, Model
from cifre.nn.inputs import volume
from cifre.nn.layers import BatchNorm, Conv, Dense, Dropout, MaxPool, Residual
from cifre.nn.network import Network
from cifre.nn.passes import Layer
from cifre.nn.settings import pair
from cifre.nn.tasks import Texts, Values

OPSET, IR_VERSION = 17, 8
FARTHEST_MEAN = 1e4
"""Spreads from zero, beyond which float32 keeps under three digits of a column's variation."""
UNITS = {Sigmoid: "Sigmoid", Tanh: "Tanh", ReLU: "Relu", Softmax: "Softmax"}


class Graph:
    """Collects nodes and constants. Each call returns the name of the tensor that it makes."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def reshape(self, x: str, *shape: int) -> str:
        return self("Reshape", x, self.constant(shape, np.int64))

    def scale_and_shift(self, x: str, scale: ArrayLike, shift: ArrayLike) -> str:
        return self("Add", self("Mul", x, self.constant(scale)), self.constant(shift))

    def channels_first(self, operator: str, x: str, *others: str, **attributes: Any) -> str:
        y = self(operator, self("Transpose", x, perm=[0, 3, 1, 2]), *others, **attributes)
        return self("Transpose", y, perm=[0, 2, 3, 1])


def export(model: Model, path: StrPath) -> None:
    write_atomically(path, to_onnx(model).SerializeToString())


def to_onnx(model: Model) -> onnx.ModelProto:
    """It takes float32 `x`, pixels from 0 to 1, and gives `outputs` and, for a classifier, `labels`."""
    graph, members = Graph(), model.members if isinstance(model, Ensemble) else [model]
    each = [_network(graph, member, "x") for member in members]
    graph("Mean", *each, output="outputs")
    outputs = [_declare("outputs", TensorProto.FLOAT, _output_shape(members[0]))]
    if model.classes is not None:
        voters = each if isinstance(model, Ensemble) and model.rule == "vote" else []
        names = graph.constant(
            model.classes, object if model.classes.dtype.kind == "U" else model.classes.dtype
        )
        label_type = graph.constants[-1].data_type
        graph("Gather", names, _winner(graph, members[0], voters), output="labels")
        outputs.append(_declare("labels", label_type, []))
    inputs = [_declare("x", TensorProto.FLOAT, [size or "width" for size in model.input_shape])]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "cifre", inputs, outputs, graph.constants),
        producer_name="cifre",
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    notes = model.notes | ({"alphabet": model.task.alphabet} if isinstance(model.task, Texts) else {})
    if columns := model.notes.get("trained_on", {}).get("columns"):
        notes["columns"] = columns
    if model.classes is not None:
        notes["classes"] = model.classes.tolist()
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in notes.items()})
    return proto


def _network(graph: Graph, network: Network, x: str) -> str:
    x = graph.reshape(x, 0, *volume(tuple(size or 0 for size in network.input_shape)))
    if scaling := network.inputs.scaling:
        if (np.abs(scaling.mean) > FARTHEST_MEAN * scaling.spread).any():
            logging.getLogger(__name__).warning(
                "An input varies too little for its size, as a timestamp may: in float32, answers can differ."
            )
        x = graph("Div", graph("Sub", x, graph.constant(scaling.mean)), graph.constant(scaling.spread))
    x = _layers(graph, network.layers, x)
    if isinstance(network.task, Values) and (scaling := network.task.scaling):
        x = graph.scale_and_shift(x, scaling.spread, scaling.mean)
    return graph.reshape(x, 0, *(-1 if size == "steps" else int(size) for size in _output_shape(network)))


def _layers(graph: Graph, layers: Sequence[Layer], x: str) -> str:
    for layer in layers:
        x = _layer(graph, layer, x)
    return x


def _layer(graph: Graph, layer: Layer, x: str) -> str:
    match layer:
        case Dense():
            flat = graph("Flatten", x)
            z = graph("Gemm", flat, graph.constant(layer.weights), graph.constant(layer.biases))
            return graph.reshape(z, 0, 1, 1, layer.units)
        case Conv():
            weights, biases = (
                graph.constant(layer.weights.transpose(3, 2, 0, 1)),
                graph.constant(layer.biases),
            )
            strides, padding = pair("stride", layer.stride), pair("padding", layer.padding, 0)
            return graph.channels_first("Conv", x, weights, biases, strides=strides, pads=padding * 2)
        case MaxPool():
            return graph.channels_first(
                "MaxPool", x, kernel_shape=layer.window.size, strides=layer.window.stride
            )
        case BatchNorm():
            return graph.scale_and_shift(x, *layer.coefficients())
        case Residual():
            return graph("Add", x, _layers(graph, layer.layers, x))
        case Dropout():
            return x
        case Step():
            return graph("Cast", graph("Greater", x, graph.constant(0)), to=TensorProto.FLOAT)
    if type(layer) not in UNITS:
        raise ModelError(f"a {type(layer).__name__} holds Python code, which ONNX cannot store")
    return graph(UNITS[type(layer)], x)


def _winner(graph: Graph, network: Network, voters: Sequence[str]) -> str:
    """The position of each sample's class: by most votes, if there are voters, then by most support."""

    def support(outputs: str) -> str:
        """A single output is the support for yes, which wins from 0.5 up."""
        if network.output_channels > 1:
            return outputs
        return graph("Concat", graph("Sub", graph.constant(1 - 2**-24), outputs), outputs, axis=1)

    scores = support("outputs")
    if voters:
        votes = graph("Sum", *(graph("Hardmax", support(outputs)) for outputs in voters))
        leading = graph("Equal", votes, graph("ReduceMax", votes, axes=[1]))
        scores = graph("Where", leading, scores, graph.constant(-np.inf))
    return graph("ArgMax", scores, axis=1, keepdims=0)


def _output_shape(network: Network) -> list[int | str]:
    """As `Network.outputs` gives it, less the samples."""
    if isinstance(network.task, Texts):
        return ["steps", network.output_channels]
    return list(network.outputs(np.zeros((1, *network.input_shape), np.float32)).shape[1:])


def _declare(name: str, kind: int, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["samples", *shape])
