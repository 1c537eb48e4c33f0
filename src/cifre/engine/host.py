"""What this processor offers: its vector width, its registers and its cores."""

import os
import platform

from llvmlite import binding

X86 = platform.machine().lower() in ("x86_64", "amd64")
FEATURES: str = os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten())
"""Those that Numba compiles for."""

LANES = 16 if "+avx512f" in FEATURES else 8 if "+avx2" in FEATURES else 4
"""Floats in one vector."""
REGISTERS = 16 if X86 and LANES < 16 else 32


def cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
