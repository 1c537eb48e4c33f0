"""Pictures and crops as a workspace stores them."""

import io

import numpy as np
from PIL import Image

from cifre.errors import PictureError
from cifre.reader.recognition.recogniser import Grey
from cifre.reader.results import Page

LOSSLESS_PIXELS = 250_000  # a picture this small has no detail to spare for JPEG
JPEG_QUALITY = 92  # high, because the page may be read again from this copy


def snapshot(page: Page) -> bytes:
    """The page's picture as a file that browsers show, without the original's EXIF data."""
    if page.picture is None:
        raise PictureError("this page has no picture to keep: it was rebuilt from JSON")
    picture = Image.fromarray(np.asarray(page.picture))
    if picture.width * picture.height <= LOSSLESS_PIXELS:
        return _encoded(picture, format="PNG")
    return _encoded(picture, format="JPEG", quality=JPEG_QUALITY)


def media_type(content: bytes) -> str:
    with Image.open(io.BytesIO(content)) as image:
        return Image.MIME[str(image.format)]


def as_png(crop: Grey) -> bytes:
    return _encoded(Image.fromarray(crop), format="PNG", compress_level=1)


def decoded(content: bytes) -> Image.Image:
    return Image.open(io.BytesIO(content), formats=("JPEG", "PNG"))


def _encoded(image: Image.Image, format: str, **settings: int) -> bytes:
    image.save(file := io.BytesIO(), format, **settings)
    return file.getvalue()
