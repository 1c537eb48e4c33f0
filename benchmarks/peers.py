"""Any of our networks in PyTorch, JAX and onnxruntime, each set up as favourably as we know how.

Each function returns ways to do the work, by name. The benchmarks time them all and keep the fastest.
"""

import functools
from collections.abc import Callable

import jax
import numpy as np
import torch
from jax import numpy as jnp

from cifre import nn
from cifre.engine.host import cores
from cifre.engine.memory import Array
from cifre.nn.settings import pair

Ways = dict[str, Callable[[], object]]
JAX_UNITS = {nn.Sigmoid: jax.nn.sigmoid, nn.Tanh: jnp.tanh, nn.ReLU: jax.nn.relu, nn.Softmax: jax.nn.softmax}


def torch_training(network: nn.Network, optimizer: nn.Optimizer, x: Array, y: Array, batch: int) -> Ways:
    module, labels = _torch_module(_body(network), x.ndim == 3).train(), torch.from_numpy(y.astype("i8"))
    quadratic = isinstance(network.loss, nn.Quadratic)
    targets = torch.eye(10)[labels] if quadratic else labels
    cost = torch.nn.functional.mse_loss if quadratic else torch.nn.functional.cross_entropy
    kind = torch.optim.Adam if isinstance(optimizer, nn.Adam) else torch.optim.SGD
    stepper = kind(module.parameters(), optimizer.rate, fused=True)
    batches = list(zip(_torch_input(x).split(batch), targets.split(batch), strict=True))

    def run(threads: int) -> None:
        torch.set_num_threads(threads)
        for inputs, answers in batches:
            stepper.zero_grad()
            cost(module(inputs), answers).backward()
            stepper.step()

    return {f"PyTorch/{n}": functools.partial(run, n) for n in {1, cores()}}


def torch_prediction(network: nn.Network, x: Array) -> Ways:
    inputs = _torch_input(x)
    module = _torch_module(network.layers, x.ndim == 3).eval()
    frozen = torch.jit.freeze(torch.jit.trace(module, inputs[:2]))  # folds batch norm, and skips Python

    def run(threads: int, batch: int) -> None:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        with torch.inference_mode():
            for part in inputs.split(batch) if len(x) > 1 else [inputs]:
                frozen(part).numpy()

    ways = [(1, 1), (cores(), 1)] if len(x) == 1 else [(cores(), 64), (cores(), 500)]
    return {f"PyTorch/{way}": functools.partial(run, *way) for way in ways}


def jax_training(network: nn.Network, optimizer: nn.Optimizer, x: Array, y: Array, batch: int) -> Ways:
    def cost(weights, inputs, labels):
        z = _jax_forward(_body(network), weights, inputs, training=True)
        if isinstance(network.loss, nn.Quadratic):
            return jnp.square(z - jax.nn.one_hot(labels, 10)).sum() / (2 * batch)
        return -jnp.take_along_axis(jax.nn.log_softmax(z), labels[:, None], 1).mean()

    def step(state, data):
        gradients, rate = jax.grad(cost)(state[0], *data), optimizer.rate
        if not isinstance(optimizer, nn.Adam):
            return (jax.tree.map(lambda w, g: w - rate * g, state[0], gradients),), None
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, state[1], gradients)
        squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, state[2], gradients)
        moved = jax.tree.map(lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), state[0], means, squares)
        return (moved, means, squares), None

    def start():
        weights = jax.tree.map(jnp.array, network.get_weights())
        return (weights, *[jax.tree.map(jnp.zeros_like, weights) for _ in optimizer.slots])

    data = jax.device_put([each.reshape(-1, batch, *each.shape[1:]) for each in (_floats(x), y.astype("i4"))])
    scanned, single = jax.jit(lambda s, d: jax.lax.scan(step, s, d)[0]), jax.jit(step, donate_argnums=0)
    batches, state = functools.cache(lambda: list(zip(*data, strict=True))), [start()]

    def scan() -> None:
        state[0] = jax.block_until_ready(scanned(state[0], data))

    def loop() -> None:
        for each in batches():
            state[0], _ = single(state[0], each)
        jax.block_until_ready(state)

    convolves = any(isinstance(layer, nn.Conv) for layer in network.layers)  # ten times slower inside scan
    ways = {"JAX/scan": (scan, not convolves), "JAX/loop": (loop, convolves or batch > 16)}
    return {name: way for name, (way, may_win) in ways.items() if may_win}


def jax_prediction(network: nn.Network, x: Array) -> Ways:
    weights = network.get_weights()
    forward = jax.jit(lambda inputs: _jax_forward(network.layers, weights, inputs, training=False))

    def run(parts) -> None:
        for result in [forward(part) for part in parts]:
            np.asarray(result)

    splits = {1} if len(x) == 1 else {100, 10}
    return {f"JAX/{n}": functools.partial(run, jax.device_put(np.split(_floats(x), n))) for n in splits}


def onnx_prediction(network: nn.Network, x: Array, model: bytes) -> Ways:
    import onnxruntime

    def way(threads: int, batch: int) -> Callable[[], object]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        name, inputs = session.get_inputs()[0].name, (x / np.float32(255)).reshape(-1, *network.input_shape)
        wanted = [session.get_outputs()[0].name]
        feeds = [{name: inputs[i : i + batch]} for i in range(0, len(x), batch)]
        return lambda: [session.run(wanted, feed) for feed in feeds]

    ways = [(1, 1), (cores(), 1)] if len(x) == 1 else [(cores(), 16), (cores(), 500)]
    return {f"onnxruntime/{each}": way(*each) for each in ways}


def _body(network: nn.Network) -> list[nn.Layer]:
    return network.layers[:-1] if network.loss.head else network.layers


def _floats(x: Array) -> Array:
    return (x[..., None] if x.ndim == 3 else x) / np.float32(255)


def _torch_input(x: Array) -> torch.Tensor:
    inputs = torch.from_numpy(_floats(x))
    return inputs.permute(0, 3, 1, 2) if x.ndim == 3 else inputs


def _torch_module(layers: list[nn.Layer], pictures: bool) -> torch.nn.Module:
    modules: list[torch.nn.Module] = []
    for layer in layers:
        match layer:
            case nn.Dense():
                modules += [torch.nn.Flatten()] * pictures + [torch.nn.Linear(*layer.weights.shape)]
                pictures = False
            case nn.Conv():
                channels = layer.weights.shape[2:]
                modules.append(torch.nn.Conv2d(*channels, layer.kernel, layer.stride, layer.padding))
            case nn.MaxPool():
                modules.append(torch.nn.MaxPool2d(layer.size))
            case nn.BatchNorm():
                modules.append((torch.nn.BatchNorm2d if pictures else torch.nn.BatchNorm1d)(len(layer.gamma)))
            case nn.Softmax():
                modules.append(torch.nn.Softmax(1))
            case _:
                modules.append(getattr(torch.nn, type(layer).__name__)())
    return torch.nn.Sequential(*modules).to(memory_format=torch.channels_last)


def _jax_forward(layers: list[nn.Layer], weights: dict, x: jax.Array, training: bool) -> jax.Array:
    for i, layer in enumerate(layers):
        own = [weights[f"{i}.{name}"] for name in layer.parameters]
        match layer:
            case nn.Dense():
                x = x.reshape(len(x), -1) @ own[0] + own[1]
            case nn.Conv():
                padding, order = [(p, p) for p in pair("", layer.padding, 0)], ("NHWC", "HWIO", "NHWC")
                stride = pair("", layer.stride)
                x = jax.lax.conv_general_dilated(x, own[0], stride, padding, dimension_numbers=order) + own[1]
            case nn.MaxPool(size=n):
                count, height, width = len(x), x.shape[1] // n, x.shape[2] // n
                x = x[:, : height * n, : width * n].reshape(count, height, n, width, n, -1).max((2, 4))
            case nn.BatchNorm():
                axes = tuple(range(x.ndim - 1))
                mean, variance = (x.mean(axes), x.var(axes)) if training else own[2:]
                x = (x - mean) * (own[0] * jax.lax.rsqrt(variance + 1e-5)) + own[1]
            case _:
                x = JAX_UNITS[type(layer)](x)
    return x
