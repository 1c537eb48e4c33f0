"""Our layers, losses and distortions in PyTorch. Written apart from the engine, it also checks the engine."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cifre.engine.kernels.costs import END
from cifre.engine.kernels.normalising import EPSILON
from cifre.errors import SettingError
from cifre.nn import activations, layers, losses
from cifre.nn.augmentation import ELASTIC_CELLS, Augment
from cifre.nn.network import Network
from cifre.nn.passes import Layer
from cifre.nn.settings import pair


class TorchNetwork(torch.nn.Module):
    """`tensors` has the names and shapes of `get_weights`. Pictures come and go with their channels last."""

    def __init__(self, network: Network, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.layers, self.loss = network.layers, network.loss
        self.tensors = {
            name: torch.tensor(
                values, device=device, dtype=dtype, requires_grad=not name.endswith(("means", "variances"))
            )
            for name, values in network.get_weights().items()
        }

    def forward(self, x: Tensor) -> Tensor:
        return self._run(self.layers, x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def cost(self, x: Tensor, y: Tensor) -> Tensor:
        """The batch's mean cost, for targets as the network's task encodes them."""
        body = self.layers[:-1] if self.loss.head else self.layers
        z = self._run(body, x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        if isinstance(self.loss, losses.CTC):
            return _ctc(z[:, 0].log_softmax(-1), y.flatten(1).long().tolist()) / len(x)
        y = y.reshape(z.shape)
        match self.loss:
            case losses.Quadratic():
                total = (z - y).square().sum() / 2
            case losses.Perceptron():
                fired = (z > 0).to(z.dtype) + (z - z.detach())  # a step going up, and slope 1 coming back
                total = (fired - y).square().sum() / 2
            case losses.CrossEntropy():
                total = functional.binary_cross_entropy_with_logits(z, y, reduction="sum")
            case losses.LogLikelihood():
                total = -(y * z.log_softmax(-1)).sum()
            case _:
                raise SettingError("a cost written in NumPy runs only on the device cpu")
        return total / len(x)

    def _run(self, stack: Sequence[Layer], x: Tensor, prefix: str = "") -> Tensor:
        for i, layer in enumerate(stack):
            x = self._apply_layer(layer, x, f"{prefix}{i}.")
        return x

    def _apply_layer(self, layer: Layer, x: Tensor, path: str) -> Tensor:
        own = [self.tensors[path + name] for name in layer.parameters]
        match layer:
            case layers.Dense():
                return (x.permute(0, 2, 3, 1).flatten(1) @ own[0] + own[1])[:, :, None, None]
            case layers.Conv(stride=stride, padding=padding):
                kernel = own[0].permute(3, 2, 0, 1).clone(memory_format=torch.contiguous_format)
                return functional.conv2d(
                    x, kernel, own[1], pair("stride", stride), pair("padding", padding, 0)
                )
            case layers.MaxPool(window=window):
                return functional.max_pool2d(x, window.size, window.stride)
            case layers.Dropout(rate=rate):
                return functional.dropout(x, rate, self.training)
            case layers.BatchNorm(momentum=momentum):
                gamma, beta, means, variances = own
                if self.training and x.numel() == len(gamma):  # PyTorch refuses a lone value, its own mean
                    return (x * gamma[:, None, None] * 0) + beta[:, None, None]
                return functional.batch_norm(
                    x, means, variances, gamma, beta, self.training, momentum, EPSILON
                )
            case layers.Residual():
                return x + self._run(layer.layers, x, path)
            case activations.Sigmoid():
                return x.sigmoid()
            case activations.Tanh():
                return x.tanh()
            case activations.ReLU():
                return x.relu()
            case activations.Softmax():
                return x.softmax(1)
            case activations.Step():
                return (x > 0).to(x.dtype)
        raise SettingError("a layer written in NumPy runs only on the device cpu")


def _ctc(log_probabilities: Tensor, rows: list[list[int]]) -> Tensor:
    owners, spellings = [], []
    for sample, row in enumerate(rows):
        while row[0] != END:
            owners.append(sample)
            spellings.append(row[1 : row[0] + 1])
            row = row[row[0] + 1 :]
    channels = torch.tensor(
        [c for spelling in spellings for c in spelling], dtype=torch.long, device=log_probabilities.device
    )
    steps = [log_probabilities.shape[1]] * len(owners)
    each = log_probabilities[owners].transpose(0, 1)
    costs = functional.ctc_loss(each, channels, steps, [len(s) for s in spellings], reduction="none")  # type: ignore[arg-type]
    groups = costs.split([owners.count(sample) for sample in range(len(rows))])
    return -torch.stack([(-group).logsumexp(0) for group in groups]).sum()


def distort(x: Tensor, limits: Augment) -> Tensor:
    """The same family of distortions as the engine's, from PyTorch's own random numbers."""
    count, height, width, _ = x.shape

    def uniform(limit: float, *shape: int) -> Tensor:
        return (2 * torch.rand(count, *shape, device=x.device) - 1) * limit

    angle, shear = uniform(math.radians(limits.rotation), 1, 1), uniform(limits.shear, 1, 1)
    down = (torch.arange(height, device=x.device) - (height - 1) / 2)[:, None]
    across = torch.arange(width, device=x.device) - (width - 1) / 2
    turned = (
        (shear * angle.cos() - angle.sin()) * down + angle.cos() * across,
        angle.cos() * down + angle.sin() * across,
    )
    knots = uniform(limits.elastic, 2, ELASTIC_CELLS + 1, ELASTIC_CELLS + 1)
    bends = functional.interpolate(knots, (height, width), mode="bilinear", align_corners=True)
    grid = [
        (place * (1 + uniform(limits.scale, 1, 1)) + uniform(limits.shift, 1, 1) + bends[:, axis])
        * (2 / size)
        for axis, (place, size) in enumerate(zip(turned, (width, height), strict=True))
    ]
    return functional.grid_sample(x.permute(0, 3, 1, 2), torch.stack(grid, -1), align_corners=False).permute(
        0, 2, 3, 1
    )
