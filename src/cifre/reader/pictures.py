"""Loading: any supported file, in any pixel format, becomes upright 8-bit pages of a workable size."""

import io
import math
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from cifre.data.exif import upright
from cifre.errors import PictureError
from cifre.files import StrPath
from cifre.reader.ink.light import shrink
from cifre.reader.recognition.recogniser import Grey

Source = StrPath | bytes | Image.Image | np.ndarray
Rendering = tuple[Image.Image, tuple[int, int]]
Document = tuple[int, Callable[[int], Rendering]]
"""The number of pages, and a function that gives each one's image and original size."""

ALL = slice(None)
SUFFIXES = frozenset([".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp", ".heic", ".heif", ".pdf"])
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "HEIF")
MAX_PIXELS = 80_000_000
MAX_SIDE = 30_000
WORKING_PIXELS = 3_200_000  # half the width of a 12-megapixel photo: a pen stroke still covers two pixels
PDF_DPI = 200
PDF_PREAMBLE = 1024  # bytes within which a PDF's header may start
FAX_RATIOS = 1.5, 4.5
SUBFILE_TYPE, PREVIEW = 254, 1  # a TIFF tag, and its bit for a reduced copy of a page

pi_heif.register_heif_opener()
_pdfium_lock = threading.Lock()  # pdfium allows one call at a time, even on different documents


@dataclass(frozen=True)
class Picture:
    """One upright page, shrunk if it was large."""

    file: str
    page: int
    image: Image.Image
    """In mode L or RGB."""
    size: tuple[int, int]
    """The width and height before shrinking, to which all boxes refer."""

    @property
    def grey(self) -> Grey:
        return np.asarray(self.image.convert("L"))


def _name_of(source: Source) -> str:
    """The path as it was given, or nothing for a picture in memory."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else ""


def load(source: Source, pages: slice = ALL, name: str | None = None) -> Iterator[Picture]:
    """Yield the pages of `source` one at a time. The content decides the format, not the name."""
    name = _name_of(source) if name is None else name
    with _opened(source, name) as (count, render):
        for index in range(count)[pages]:
            yield Picture(name, index + 1, *render(index))


def count_pages(source: Source) -> int:
    with _opened(source, _name_of(source)) as (count, _):
        return count


@contextmanager
def _opened(source: Source, name: str) -> Iterator[Document]:
    try:
        if isinstance(source, np.ndarray):
            yield 1, lambda _: _prepare(_from_array(source))
        elif isinstance(source, Image.Image):
            yield 1, lambda _: _prepare(source)
        elif isinstance(source, str | os.PathLike | bytes):
            with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
                is_pdf = re.match(rb"[^\0]*%PDF-", file.read(PDF_PREAMBLE))  # pictures have zeros early on
                file.seek(0)
                with _pdf(file) if is_pdf else _bitmap(file) as document:
                    yield document
        else:
            raise PictureError(
                f"expected a path, bytes, a PIL image or an array, not {type(source).__name__}"
            )
    except Exception as error:  # decoders report damage with a dozen kinds of exception
        raise PictureError(f"{name or 'picture'}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "not a JPEG, PNG, TIFF, WebP, BMP, HEIC or PDF file"
    if isinstance(error, Image.DecompressionBombError):
        return f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    if isinstance(error, PictureError):
        return str(error)
    if "Failed to get bitmap" in str(error):
        return "the picture on this page is damaged"
    if "Incorrect password" in str(error):
        return "locked with a password: save a copy without one"
    return getattr(error, "strerror", None) or f"cannot be decoded ({str(error).strip()})"


@contextmanager
def _bitmap(file: IO[bytes]) -> Iterator[Document]:
    with Image.open(file, formats=FORMATS) as image:
        # In the other formats, further frames are previews, depth maps or animation.
        frames = (_pages_of(image) if isinstance(image, TiffImageFile) else []) or [image.tell()]

        def render(index: int) -> Rendering:
            if frames[index] != image.tell():
                image.seek(frames[index])
            return _prepare(image, may_draft=True)

        yield len(frames), render


def _pages_of(tiff: TiffImageFile) -> list[int]:
    frames = enumerate(ImageSequence.Iterator(tiff))
    return [index for index, _ in frames if not tiff.tag_v2.get(SUBFILE_TYPE, 0) & PREVIEW]


@contextmanager
def _pdf(file: IO[bytes]) -> Iterator[Document]:
    import pypdfium2

    def render(index: int) -> Rendering:
        with _pdfium_lock, closing(document[index]) as page:
            width, height = (math.ceil(side * PDF_DPI / 72) for side in page.get_size())
            _check_size(width, height, max_pixels=MAX_SIDE**2)  # it is never drawn at that size
            with closing(page.render(scale=PDF_DPI / 72 * _shrinkage(width, height))) as bitmap:
                image = bitmap.to_pil().convert("RGB")
            if image.getcolors(1):  # pdfium leaves a damaged scan blank, and says so only when asked for it
                for scan in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
                    scan.get_bitmap().close()
            return image, (width, height)

    with _pdfium_lock:
        document = pypdfium2.PdfDocument(file)
        document.init_forms()
        count = len(document)
    try:
        yield count, render
    finally:
        with _pdfium_lock:
            document.close()


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in (3, 4)):
        raise PictureError(f"an array must be (height, width) or (height, width, 3 or 4), not {array.shape}")
    _check_size(array.shape[1], array.shape[0])
    return Image.fromarray(_eight_bit(array))


def _eight_bit(values: np.ndarray) -> NDArray[np.uint8]:
    """Deep pixels state no white level (12 bits are often stored in 16), so the brightest becomes white."""
    if values.dtype == np.uint8:
        return values
    levels = values.astype(np.float32)
    if not np.isfinite(levels).all():
        raise PictureError("some pixels are NaN or infinite")
    levels -= min(levels.min(), 0)
    levels *= 255 / (levels.max() or 1)
    return levels.round().astype(np.uint8)


def _check_size(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    if width * height == 0:
        raise PictureError("it has no pixels")
    if width * height > max_pixels or max(width, height) > MAX_SIDE:
        raise PictureError(
            f"{width} x {height} pixels is past the limit of {MAX_PIXELS // 10**6} megapixels"
            f" or {MAX_SIDE} pixels a side"
        )


def _shrinkage(width: int, height: int) -> float:
    """A picture larger than a phone's may be so for its small writing, and keeps up to twice the pixels."""
    kept = min(max(width * height / 4, WORKING_PIXELS), 2 * WORKING_PIXELS)
    return min(1.0, math.sqrt(kept / (width * height)))


def _prepare(image: Image.Image, may_draft: bool = False) -> Rendering:
    _check_size(*image.size)
    full = image.size
    scale = _shrinkage(*full)
    if may_draft and scale < 1:
        # A JPEG decodes far quicker at half, a quarter or an eighth of its size, even if that is a bit small.
        image.draft(None, (math.ceil(full[0] * scale * 0.9), math.ceil(full[1] * scale * 0.9)))
    stretch = _fax_stretch(image) if isinstance(image, TiffImageFile) else 1
    page = _opaque(upright(image))
    if (page.width > page.height) != (full[0] > full[1]):
        full = full[::-1]
    if (scale := scale * max(full) / max(page.size)) < 1:
        page = Image.fromarray(shrink(np.asarray(page), scale))
    if stretch != 1:
        page = page.resize((round(page.width / min(stretch, 1)), round(page.height * max(stretch, 1))))
    return page, full


def _fax_stretch(tiff: TiffImageFile) -> float:
    """How many times taller than wide its upright pixels are. A fax has fewer rows than columns an inch."""
    coarse, fine = sorted(dpi := [float(side) for side in tiff.info.get("dpi", (1, 1))])
    if not FAX_RATIOS[0] * coarse < fine < FAX_RATIOS[1] * coarse:
        return 1
    return dpi[1] / dpi[0] if tiff.tag_v2.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) else dpi[0] / dpi[1]


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_eight_bit(np.asarray(image)))
    if not image.has_transparency_data:
        return image if image.mode in ("L", "RGB") else image.convert("RGB")
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    # Strokes drawn on a transparent canvas need paper that contrasts with them; a cut-out sheet needs white.
    is_drawing = np.asarray(alpha).mean() < 255 / 4
    is_light = cv2.mean(np.asarray(image.convert("L")), np.asarray(alpha))[0] > 255 * 3 / 4
    paper = Image.new("RGB", image.size, "black" if is_drawing and is_light else "white")
    paper.paste(image, mask=alpha)
    return paper
