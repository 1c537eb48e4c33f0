"""Training through PyTorch, for GPUs. Nothing else in cifre imports PyTorch."""

import importlib.util
import re

from cifre.errors import SettingError


def check_device(device: str) -> None:
    """`torch` is PyTorch's CPU device, which runs the GPU's code anywhere."""
    if not isinstance(device, str) or not re.fullmatch(r"cpu|torch|cuda(:\d+)?", device):
        raise SettingError(f"device must be cpu, cuda, cuda:N or torch, not {device!r}")
    if device == "cpu":
        return
    if importlib.util.find_spec("torch") is None:
        raise SettingError(f'the device {device} needs PyTorch: pip install ".[gpu]" in the cifre folder')
    import torch

    if device != "torch" and int(device[5:] or 0) >= torch.cuda.device_count():
        raise SettingError(f"PyTorch {torch.__version__} finds no GPU for the device {device}")
