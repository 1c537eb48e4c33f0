import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps, TiffImagePlugin

import cifre
from cifre.reader import specimens
from cifre.reader.pictures import WORKING_PIXELS, load

SAMPLE = specimens.page(3, lines=2).image
GREY = SAMPLE.convert("L")


def encoded(image, format, **options):
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(SAMPLE.rotate(90, expand=True), "JPEG", exif=exif, quality=95)


def with_a_sloppy_tag():
    """The resolution is stored as text."""
    tags = struct.pack("<HHHIIHHI4sI", 2, 0x0112, 3, 1, 6, 0x011A, 2, 3, b"72\0\0", 0)
    return encoded(SAMPLE.rotate(90, expand=True), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags, quality=95)


def with_a_preview():
    with TiffImagePlugin.AppendingTiffWriter(content := io.BytesIO()) as tiff:
        for image, kind in (SAMPLE.reduce(3), 1), (SAMPLE, 0):
            image.save(tiff, "TIFF", tiffinfo={254: kind})
            tiff.newFrame()
        return content.getvalue()


def on_transparent(colour):
    canvas = Image.new("RGBA", SAMPLE.size, colour)
    canvas.putalpha(GREY.point(lambda level: np.clip((170 - level) * 3, 0, 255)))
    return encoded(canvas, "PNG")


SPELLINGS = {
    **{name: lambda name=name: encoded(SAMPLE, name) for name in ("JPEG", "PNG", "TIFF", "WEBP", "BMP")},
    "PDF": lambda: encoded(SAMPLE, "PDF", resolution=200),
    "EXIF": turned_by_exif,
    "sloppy EXIF": with_a_sloppy_tag,
    "damaged EXIF": lambda: encoded(SAMPLE, "PNG", exif=b"Exif\0\0rubbish"),
    "TIFF with a preview": with_a_preview,
    "PDF after a preamble": lambda: b"\xef\xbb\xbf\r\n" + encoded(SAMPLE, "PDF", resolution=200),
    "JPEG that speaks of PDF": lambda: encoded(SAMPLE, "JPEG", comment="%PDF-1.4"),
    "palette": lambda: encoded(SAMPLE.quantize(32), "PNG"),
    "CMYK": lambda: encoded(SAMPLE.convert("CMYK"), "JPEG"),
    "16 bits": lambda: encoded(Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), "PNG"),
    "12 bits": lambda: encoded(Image.fromarray(np.asarray(GREY).astype(np.uint16) * 16), "TIFF"),
    "1 bit": lambda: encoded(GREY.point(lambda level: 255 * (level > 140)).convert("1"), "TIFF"),
    "black on transparent": lambda: on_transparent("black"),
    "white on transparent": lambda: on_transparent("white"),
    "negative": lambda: ImageOps.invert(GREY),
    "array": lambda: np.asarray(SAMPLE),
    "floats": lambda: np.asarray(GREY) / 255,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_all_spellings_of_a_picture_read_alike(spelling):
    [plain], [page] = cifre.read(SAMPLE), cifre.read(SPELLINGS[spelling]())
    assert page.to_text(marks=False) == plain.to_text(marks=False) != ""
    np.testing.assert_allclose([f.box for f in page.fields], [f.box for f in plain.fields], atol=4)


def test_a_fax_is_stretched_but_its_boxes_are_not():
    fax = encoded(GREY.resize((GREY.width, GREY.height // 2)), "TIFF", dpi=(204, 98))
    [plain], [page] = cifre.read(SAMPLE), cifre.read(fax)
    assert page.to_text(marks=False) == plain.to_text(marks=False)
    halved = [np.multiply(field.box, [1, 0.5, 1, 0.5]) for field in plain.fields]
    np.testing.assert_allclose([field.box for field in page.fields], halved, atol=4)


def test_a_turned_fax_is_stretched_the_other_way():
    fax = encoded(Image.new("L", (400, 100)), "TIFF", dpi=(200, 100), tiffinfo={0x0112: 6})
    assert next(load(fax)).image.size == (200, 400)


def test_heic_comes_upright():
    [page] = cifre.read(Path(__file__).with_name("turned.heic"))
    assert (page.turns, page.to_text(marks=False).split()[:3]) == (0, ["1", "648", "4"])


def test_the_content_decides_the_format(tmp_path):
    (path := tmp_path / "wrong.pdf").write_bytes(encoded(SAMPLE, "PNG"))
    assert next(load(path)).size == SAMPLE.size


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_every_page_of_a_document_is_loaded(format):
    pages = [Image.new("L", (40, 30), shade) for shade in (50, 120, 200)]
    content = encoded(pages[0], format, save_all=True, append_images=pages[1:])
    assert [(p.page, round(np.median(p.grey), -1)) for p in load(content)] == [(1, 50), (2, 120), (3, 200)]
    assert [p.page for p in load(content, slice(1, 2))] == [2]


def test_a_large_photo_is_shrunk_but_its_boxes_are_not():
    large = SAMPLE.resize((SAMPLE.width * 6, SAMPLE.height * 6))
    [plain], [page] = cifre.read(SAMPLE), cifre.read(encoded(large, "JPEG"))
    assert page.size == large.size
    assert page.picture.width * page.picture.height < 2 * WORKING_PIXELS < large.width * large.height
    np.testing.assert_allclose(
        [f.box for f in page.fields], [np.multiply(f.box, 6) for f in plain.fields], atol=18
    )


def png_claiming(width, height):
    content = bytearray(encoded(Image.new("L", (1, 1)), "PNG"))
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing.jpg", "missing.jpg: No such file"),
        (b"", "not a JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not a JPEG"),
        (b"%PDF-1.7 and nothing more", "cannot be decoded"),
        (encoded(SAMPLE, "PDF").replace(b"\xff\xc0", bytes(2)), "picture on this page is damaged"),
        (encoded(SAMPLE, "JPEG")[:2000], "truncated"),
        (png_claiming(9000, 9000), "limit"),
        (png_claiming(60_000, 60_000), "limit"),
        (np.zeros((4, 4, 7)), "must be"),
        (np.zeros((0, 4)), "no pixels"),
        (np.full((4, 4), np.nan), "NaN"),
        (None, "expected a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(cifre.PictureError, match=cause):
        list(load(source))


@pytest.mark.parametrize(("size", "kept"), [((4000, 3000), 3.0), ((5000, 4000), 5.0), ((8000, 6000), 6.4)])
def test_a_larger_picture_keeps_more_megapixels(size, kept):
    [picture] = load(encoded(Image.new("L", size), "JPEG"))
    assert picture.image.width * picture.image.height / 1e6 == pytest.approx(kept, abs=0.01)


def test_a_blank_scan_in_a_pdf_is_no_damage():
    [picture] = load(encoded(Image.new("L", (60, 40), 255), "PDF"))
    assert picture.grey.min() == 255
