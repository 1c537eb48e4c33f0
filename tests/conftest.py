import os

from cifre.engine import host

# Tests run side by side, and the threads of PyTorch and BLAS would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption(
        "--lanes", type=int, choices=[4, 8, 16], help="the vector width to compile the engine for"
    )


def pytest_configure(config):
    if lanes := config.getoption("--lanes"):
        host.LANES, host.REGISTERS = lanes, 16 if lanes == 8 else 32  # as on NEON, AVX2 and AVX-512
