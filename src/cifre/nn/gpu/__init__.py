"""Training through PyTorch, for GPUs. Nothing else in cifre imports PyTorch."""

import re

from cifre.errors import SettingError
from cifre.extras import require


def check_device(device: str) -> None:
    """`torch` is PyTorch's CPU device, which runs the GPU's code anywhere."""
    if not isinstance(device, str) or not re.fullmatch(r"cpu|torch|cuda(:\d+)?", device):
        raise SettingError(f"device must be cpu, cuda, cuda:N or torch, not {device!r}")
    if device == "cpu":
        return
    require("gpu", f"the device {device}")
    import torch

    if device != "torch" and int(device[5:] or 0) >= torch.cuda.device_count():
        raise SettingError(f"PyTorch {torch.__version__} finds no GPU for the device {device}")
