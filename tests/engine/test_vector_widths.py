"""The gradient tests again, with the engine compiled for the other processors' vectors."""

import subprocess
import sys
from pathlib import Path

import pytest

from cifre.engine import host

HERE = Path(__file__).parent


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_gradients(lanes):
    if lanes == host.LANES:
        pytest.skip("the other tests run at this width")
    files = HERE / "test_against_pytorch.py", HERE / "test_finite_differences.py", HERE / "test_bounds.py"
    command = [sys.executable, "-m", "pytest", "-qx", "-n0", f"--lanes={lanes}", *files]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
