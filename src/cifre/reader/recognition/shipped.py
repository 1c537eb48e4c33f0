"""Where the models that ship with cifre are."""

from pathlib import Path

_FOLDER = Path(__file__).parent / "models"

LINE_MODEL = _FOLDER / "lines.safetensors"
"""The default reader."""
DIGIT_MODEL = _FOLDER / "digits.safetensors"
"""A classifier of MNIST digits, from the recipe `best`."""
