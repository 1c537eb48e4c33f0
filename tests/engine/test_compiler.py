import subprocess
import sys

from cifre.engine import compiler
from cifre.engine.compiler import compile_all
from cifre.engine.kernels import units

NEW_NETWORK = """
import numpy as np
from numba.core import event
from cifre import nn

layers = nn.Conv(19, 3), nn.BatchNorm(), nn.Tanh(), nn.Conv(23, 3), nn.MaxPool(2), nn.Dropout(), nn.Dense(2)
network, x = nn.Network(*layers), np.ones((5, 13, 17))
with event.install_recorder("numba:compile") as recorder:
    network.fit(x, [0, 1, 0, 1, 1], augment=nn.Augment(shift=1), epochs=1)
    network.predict(x)
print(len(recorder.buffer))
"""


def test_a_new_architecture_in_a_new_process_compiles_nothing():
    compile_all(training=False)
    compile_all(training=True)
    result = subprocess.run([sys.executable, "-c", NEW_NETWORK], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("0\n", "")


def test_a_torn_cache_file_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_cache_folder", lambda: tmp_path)
    compiler._compile(units.relu.function)
    [stored] = tmp_path.rglob("*.nbc")
    stored.write_bytes(b"")
    assert compiler._compile(units.relu.function).address and stored.stat().st_size
