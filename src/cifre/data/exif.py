"""Turning a picture as its camera meant it."""

from PIL import ExifTags, Image

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def upright(image: Image.Image) -> Image.Image:
    """An upright copy. Pillow's `exif_transpose` also rewrites every tag, and fails on any sloppy one."""
    image.load()  # a TIFF turns itself here, and drops its tag
    try:
        turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged tags are reported with many kinds of exception, and spoil no pixel
        turn = None
    if turn is None:
        return image.copy()
    turned = image.transpose(turn)
    turned.getexif().pop(ExifTags.Base.Orientation, None)
    return turned
