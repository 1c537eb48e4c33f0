"""Choosing the recogniser that suits a model file."""

from functools import cache
from pathlib import Path

from cifre import nn
from cifre.errors import ModelError
from cifre.files import StrPath
from cifre.reader.digits import MNIST_SIDE, DigitRecogniser
from cifre.reader.lines import SHIPPED_MODEL, LineRecogniser
from cifre.reader.recogniser import Recogniser

MODELS = Path(__file__).parent / "models"
DIGIT_MODEL = MODELS / "digits.safetensors"
DEFAULT_MODEL = SHIPPED_MODEL


def load_recogniser(path: StrPath | None = None) -> Recogniser:
    """The line recogniser for a line network, and the digit recogniser for a classifier of MNIST digits."""
    if path is None:
        return _default()
    model = nn.load(path)
    if isinstance(model, nn.Network) and isinstance(model.loss, nn.CTC):
        return LineRecogniser(model)
    names = [] if model.classes is None else [str(name) for name in model.classes]
    if names == list("0123456789") and model.input_shape[:2] == (MNIST_SIDE, MNIST_SIDE):
        return DigitRecogniser(model)
    raise ModelError(
        f"{path} cannot read numbers: it is neither a line model nor a classifier of MNIST digits"
    )


@cache
def _default() -> Recogniser:
    return load_recogniser(DEFAULT_MODEL)
