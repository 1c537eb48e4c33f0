"""Choosing the recogniser that suits a model file."""

import os
from functools import cache

from cifre import nn
from cifre.data.idx import MNIST_SHAPES
from cifre.errors import ModelError
from cifre.files import StrPath
from cifre.reader.recognition.digits import DigitRecogniser
from cifre.reader.recognition.lines import LineRecogniser
from cifre.reader.recognition.recogniser import Recogniser
from cifre.reader.recognition.shipped import LINE_MODEL

Choice = StrPath | nn.Network | nn.Ensemble | Recogniser | None
"""A model, its file, anything that can recognise, or None for the shipped line model."""


def load_recogniser(choice: Choice = None) -> Recogniser:
    """The line recogniser for a line network, and the digit recogniser for a classifier of MNIST digits."""
    model = nn.load(choice) if isinstance(choice, str | os.PathLike) else choice
    if not isinstance(model, nn.Network | nn.Ensemble):
        return model or _default()
    if isinstance(model, nn.Network) and isinstance(model.loss, nn.CTC):
        return LineRecogniser(model)
    names = [] if model.classes is None else [str(name) for name in model.classes]
    if names == list("0123456789") and model.input_shape in MNIST_SHAPES:
        return DigitRecogniser(model, model.loss.smoothing)
    raise ModelError(
        f"{choice} cannot read numbers: it is neither a line model nor a classifier of MNIST digits"
    )


@cache
def _default() -> Recogniser:
    return load_recogniser(LINE_MODEL)
