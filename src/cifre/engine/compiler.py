"""Turns Python functions into kernels: machine code with one calling convention, cached on disk.

A kernel is called with a pointer to its arguments, one 64-bit word each. So one loop can run any list of
them, and shapes are values, never something to compile for.
"""

import contextlib
import functools
import hashlib
import importlib
import logging
import os
import pickle
import pkgutil
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, get_args, get_type_hints

import numba
import platformdirs
from numba import types
from numba.extending import intrinsic

from cifre.engine import host, kernels

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_INLINE: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_config: Any = numba.config  # it makes its attributes when it is imported
_COMPILED_MODULES = "atomics", "compiler", "host", "tiles", "vectors"
_lock = threading.RLock()
_kernels: list["Kernel"] = []


def inline(function: Callable[..., Any]) -> Any:
    """A helper for kernels to call."""
    return numba.njit(function, **_INLINE, **_OPTIONS)


class Kernel:
    """A function of annotated pointers, numbers and named tuples of those, compiled on first use."""

    def __init__(self, function: Callable[..., None], training: bool) -> None:
        self.function, self.training = function, training
        self._compiled: Any = None
        _kernels.append(self)

    @property
    def address(self) -> int:
        if self._compiled is None:
            compile_all(self.training)
        return int(self._load().address)

    @functools.cached_property
    def takes_float(self) -> list[bool]:
        """For each word of the arguments, whether it is a float rather than an integer or an address."""
        fields = _field_types(self.function)
        words = [word for field in fields for word in getattr(field, "types", [field])]
        return [word == types.float64 for word in words]

    def _load(self) -> Any:
        with _lock:
            if self._compiled is None:
                self._compiled = _compile(self.function)
            return self._compiled


def kernel(function: Callable[..., None]) -> Kernel:
    """A kernel that prediction may need."""
    return Kernel(function, training=False)


def training_kernel(function: Callable[..., None]) -> Kernel:
    """A kernel that only training needs."""
    return Kernel(function, training=True)


@functools.cache
def compile_all(training: bool) -> None:
    """Fill the cache with all the kernels of one kind, so that no later network has to wait for one."""
    with _lock:
        work = "training" if training else "prediction"
        folder = _cache_folder()
        if folder and (folder / work).exists():
            return
        logging.getLogger(__name__).info("Compiling the %s kernels for this processor.", work)
        if folder:
            for module in pkgutil.iter_modules(kernels.__path__):
                importlib.import_module(f"{kernels.__name__}.{module.name}")
            for each in _kernels:
                if each.training == training:
                    each._load()
            (folder / work).touch()


@functools.cache
def _cache_folder() -> Path | None:
    """Numba overlooks changes outside a function's own file, so the name stands for all that matters."""
    digest = hashlib.sha256(f"{host.LANES} {host.FEATURES} {numba.__version__} {__file__}".encode())
    here = Path(__file__).parent
    for source in [*(here / f"{name}.py" for name in _COMPILED_MODULES), *sorted(here.glob("kernels/*.py"))]:
        digest.update(source.read_bytes())
    folder = Path(_config.CACHE_DIR or platformdirs.user_cache_dir("cifre")) / digest.hexdigest()[:16]
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def _entry(words: Any) -> None:
    body(*unpack(words))  # type: ignore[name-defined]  # noqa: F821


def _compile(function: Callable[..., None]) -> Any:
    layout = types.Tuple(_field_types(function))

    @intrinsic
    def unpack(_: Any, words: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(builder.bitcast(arguments[0], context.get_value_type(layout).as_pointer()))

        return layout(words), emit

    # Globals, because a closure's contents would go into the cache key and differ in each process.
    entry = FunctionType(_entry.__code__, {"__name__": __name__, "body": inline(function), "unpack": unpack})
    entry.__qualname__ = f"call_{function.__name__}"
    folder, theirs = _cache_folder(), _config.CACHE_DIR
    _config.CACHE_DIR = str(folder or theirs)
    make = numba.cfunc(types.void(types.CPointer(types.int64)), cache=bool(folder), **_OPTIONS)
    try:
        return make(entry)
    except (EOFError, pickle.UnpicklingError):  # Numba does not sync its files, so a power cut can tear one
        for torn in folder.glob(f"*/*.{entry.__qualname__}-*") if folder else ():
            torn.unlink(missing_ok=True)
        return make(entry)
    finally:
        _config.CACHE_DIR = theirs


def _field_types(annotated: Any) -> list[Any]:
    def convert(hint: Any) -> Any:
        if hint in (int, float):
            return types.int64 if hint is int else types.float64
        return get_args(hint)[1] if get_args(hint) else types.NamedTuple(_field_types(hint), hint)

    hints = get_type_hints(annotated, include_extras=True)
    return [convert(hint) for name, hint in hints.items() if name != "return"]
