"""The optional parts of an installation."""

from importlib.util import find_spec

from cifre.errors import SettingError

EXTRAS = {
    "cluster": ("Dask", ["distributed"]),
    "gpu": ("PyTorch", ["torch"]),
    "onnx": ("the onnx package", ["onnx"]),
    "pandas": ("pandas", ["pandas"]),
    "web": ("FastAPI and uvicorn", ["fastapi", "uvicorn", "python_multipart"]),
}


def require(extra: str, purpose: str) -> None:
    libraries, modules = EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise SettingError(f'{purpose} needs {libraries}: pip install ".[{extra}]" in the cifre folder')
