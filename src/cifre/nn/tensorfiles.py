"""The container of models and checkpoints: a safetensors file whose metadata holds one JSON description."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from cifre.engine.memory import Array
from cifre.errors import ModelError
from cifre.files import StrPath, write_atomically

FORMAT = 1
LARGEST_FILE = 2**31


def write(path: StrPath, kind: str, description: dict[str, Any], arrays: dict[str, Array]) -> None:
    header = json.dumps({"format": FORMAT, "kind": kind, **description})
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_atomically(path, safetensors.numpy.save(contiguous, {"cifre": header}))


@contextlib.contextmanager
def read(path: StrPath, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Yields the description and the arrays. What proves wrong with them inside becomes a `ModelError`."""
    if not Path(path).is_file():
        raise ModelError(f"there is no {kind} file at {path}")
    if Path(path).stat().st_size > LARGEST_FILE:
        raise ModelError(f"{path} is over {LARGEST_FILE >> 30} GB, the limit for a {kind}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {}).get("cifre", "{}"))
            if description.get("kind") != kind:
                raise ModelError(f"{path} is not a cifre {kind}")
            if description["format"] != FORMAT:
                raise ModelError(f"{path} has format {description['format']!r}: it needs a newer cifre")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        yield description, arrays
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path} is not a cifre {kind}, or it is damaged ({error})") from None
    except KeyError as error:
        raise ModelError(f"{path} is damaged: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise ModelError(f"{path} is damaged: {error}") from None
