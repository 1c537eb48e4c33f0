"""Pictures sorted into a folder for each class."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cifre.data.dataset import LARGEST, Samples
from cifre.data.exif import upright
from cifre.errors import DataError

SUFFIXES = ".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm"
FORMATS = "PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM"
PARTS = {"train": "test", "training": "testing"}
"""The names of a top folder's two halves, if it has them."""


def read_folders(
    folder: Path, size: tuple[int, int] | None = None, colour: bool | None = None
) -> list[Samples]:
    """The training samples, and then the test samples if the folder has `train` and `test` in it.

    Pictures are stretched to `size`, (height, width). They are grey unless `colour` is set or one has any.
    """
    halves = next(([folder / a, folder / b] for a, b in PARTS.items() if (folder / a).is_dir()), [])
    if not halves or not _visible_folders(halves[0]):
        halves = [folder]  # `train` may be the name of a class
    listings = [_list(half) for half in halves if half.is_dir()]
    paths, names = zip(*(entry for listing in listings for entry in listing), strict=True)
    x, y = _stack(paths, size, colour), np.array(names)
    if all(re.fullmatch(r"0|[1-9][0-9]{0,8}", name) for name in set(names)):
        y = y.astype(int)
    cuts = np.cumsum([len(listing) for listing in listings])[:-1]
    return [Samples(*part) for part in zip(np.split(x, cuts), np.split(y, cuts), strict=True)]


def _visible_folders(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__"))
    )


def _list(folder: Path) -> list[tuple[Path, str]]:
    listing = [
        (path, group.name)
        for group in _visible_folders(folder)
        for path in sorted(group.rglob("[!.]*"))
        if path.suffix.lower() in SUFFIXES and "/." not in path.relative_to(folder).as_posix()
    ]
    if not listing:
        raise DataError(
            f"{folder} holds neither IDX files nor a folder of pictures (PNG, JPEG...) for each class"
        )
    return listing


def _stack(paths: tuple[Path, ...], size: tuple[int, int] | None, colour: bool | None) -> NDArray[np.uint8]:
    pictures: list[NDArray[Any]] = []
    for path in paths:
        pictures.append(_read(path, size, colour))
        (height, width), (first_height, first_width) = pictures[-1].shape[:2], pictures[0].shape[:2]
        if (height, width) != (first_height, first_width):
            raise DataError(
                f"{path} is {width} x {height} pixels and {paths[0]} is {first_width} x {first_height}: "
                "give a size to scale them all to, as in --size 28"
            )
        if pictures[-1].size * len(paths) > LARGEST:
            raise DataError(
                f"the pictures would take over {LARGEST >> 30} GB: shrink them, as with --size 28"
            )
    if colour or any(picture.shape[2] == 3 for picture in pictures):
        return np.stack([np.broadcast_to(picture, (height, width, 3)) for picture in pictures])
    return np.stack(pictures)[..., 0]


def _read(path: Path, size: tuple[int, int] | None, colour: bool | None) -> NDArray[np.uint8]:
    """Upright, on white where it is transparent, and with one channel if it is grey."""
    try:
        with Image.open(path, formats=FORMATS) as file:
            image = upright(file)
            if image.mode in ("I", "F"):
                raise ValueError("32-bit pixels do not say what is white: save it in 8 or 16 bits")
            if image.mode.startswith("I"):
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    except Exception as error:  # decoders report damage with a dozen kinds of exception
        raise DataError(f"{path} cannot be read as a picture ({error})") from None
    image = image.convert("L" if colour is False else "RGB")
    pixels = np.atleast_3d(np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR) if size else image))
    return pixels[..., :1].copy() if np.all(pixels == pixels[..., :1]) else pixels
