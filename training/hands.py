"""The writers and fonts that synthetic lines are written in."""

import gzip
import json
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cifre.data import mnist
from training import glyphs
from training.glyphs import BITMAP_ROWS, INKED, Glyph

FONT_FOLDER = Path("/usr/share/fonts")
PRINT_FONTS = [
    "opentype/urw-base35/[CNPUZ]*.otf",
    "opentype/ocr-b/OCRB.otf",
    "truetype/crosextra/Carlito-*.ttf",
    "truetype/dejavu/DejaVuS*[sofd].ttf",
    "truetype/gnutypewriter/*.ttf",
    "truetype/liberation/*-Regular.ttf",
]
SCRIPT_FONTS = [
    "opentype/bwht/*.otf",
    "opentype/comic-neue/ComicNeue-Regular.otf",
    "opentype/dancingscript/*-Regular.otf",
    "opentype/kaushanscript/*.otf",
    "truetype/breip/Breip.ttf",
    "truetype/ecolier-court/*.ttf",
    "truetype/fifthhorseman/dkg.ttf",
    "truetype/humor-sans/*.ttf",
    "truetype/kiloji/kiloji.ttf",
    "truetype/klee/*-Regular.ttf",
    "truetype/kristi/*.ttf",
    "truetype/rufscript/*.ttf",
    "truetype/seto/setofont.ttf",
    "truetype/sjfonts/*.ttf",
    "truetype/tomsontalks/*.ttf",
    "truetype/yozvox-yozfont/YOzRS_.ttf",
    "truetype/yusei-magic/*.ttf",
]
FONT_CHARACTERS = string.digits + string.ascii_letters + ".,-+/:=$%()#"
TALL_CHARACTERS = string.digits + "$%()"
"""Recorded characters that are as tall as a digit. The size of the others was not recorded."""
GLYPHS_A_HAND = 300
"""A set that names no writers is cut into hands of this many glyphs, alike in lean and pen width."""


@dataclass(frozen=True)
class Hand:
    """Samples of each character by one writer. `pen` is the pictures' stroke width in digit heights."""

    glyphs: dict[str, list[Glyph]]
    pen: float | None = None


def load_hands(train: Path) -> dict[str, list[Hand]]:
    """The hands of each source, from the folder of training data, MNIST and the installed fonts."""
    digits = mnist()
    hands = {
        "unipen": list(_pen_hands(train / "strokes/unipen-characters.jsonl.gz")),
        "pendigits": list(_pen_hands(train / "strokes/pendigits.jsonl.gz")),
        "mnist": list(_unnamed_hands(digits.x_train, digits.y_train.astype(str))),
        "print": [_font_hand(path) for path in _font_files(PRINT_FONTS)],
        "script": [_font_hand(path) for path in _font_files(SCRIPT_FONTS)],
    }
    for name in ("bhmsds", "hwd", "optdigits"):
        ink, texts, _ = _pictures(train / f"glyphs/{name}.npz")
        hands[name] = list(_unnamed_hands(ink, texts))
    ink, texts, writers = _pictures(train / "glyphs/kensanata.npz")
    hands["kensanata"] = [_picture_hand(ink[writers == w], texts[writers == w]) for w in np.unique(writers)]
    hands["fine"] = [_thinned(hand) for hand in hands["mnist"]]
    return hands


def load_pen_numbers(train: Path) -> list[tuple[str, Glyph]]:
    """Whole numbers as their writers spaced them, each as one wide glyph."""
    records = _records(train / "strokes/unipen-numbers.jsonl.gz")
    return [(record["text"], glyphs.from_strokes(record["strokes"])) for record in records]


def _records(path: Path) -> Iterator[dict]:
    with gzip.open(path) as lines:
        for record in map(json.loads, lines):
            yield record | {"strokes": [np.array(stroke, float) for stroke in record["strokes"]]}


def _grouped(pairs: Iterable[tuple]) -> dict[str, list]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[str(key)].append(value)
    return dict(groups)


def _pen_hands(path: Path) -> Iterator[Hand]:
    tall = (record for record in _records(path) if record["text"] in TALL_CHARACTERS)
    for records in _grouped((record["writer"], record) for record in tall).values():
        lean = float(np.median([glyphs.lean_of(np.concatenate(r["strokes"])) for r in records]))
        drawn = ((r["text"], glyphs.from_strokes(r["strokes"], lean)) for r in records)
        hand = Hand(_grouped((text, glyph) for text, glyph in drawn if glyph.width < 2))  # wider is a slip
        if len(hand.glyphs.keys() & set(string.digits)) > 5:
            yield hand


def _pictures(path: Path) -> tuple[NDArray[np.uint8], NDArray, NDArray]:
    """Light ink at full strength, texts and writers. Signs are left out: their size was not recorded."""
    with np.load(path) as stored:
        ink, texts, writers = 255 - stored["images"], stored["text"], stored["writer"]
    strength = ink.max(axis=(1, 2), keepdims=True)
    kept = np.char.isalnum(texts) & (strength.ravel() > 0)
    return (ink[kept] * (255 / strength[kept])).astype(np.uint8), texts[kept], writers[kept]


def _lean(ink: NDArray[np.uint8]) -> float:
    return glyphs.lean_of(np.argwhere(ink.T > INKED))


def _picture_hand(ink: NDArray[np.uint8], texts: NDArray) -> Hand:
    lean = float(np.median([_lean(picture) for picture in ink[:50]]))
    return _measured([(t, glyphs.from_picture(picture, lean)) for t, picture in zip(texts, ink, strict=True)])


def _measured(written: list[tuple[str, Glyph]]) -> Hand:
    return Hand(_grouped(written), float(np.median([glyphs.pen_width(glyph) for _, glyph in written[:20]])))


def _unnamed_hands(ink: NDArray[np.uint8], texts: NDArray) -> Iterator[Hand]:
    """Share out each character's samples by rank, first of pen width and then of lean."""
    leans = np.array([_lean(picture) for picture in ink])
    weights = ink.sum(axis=(1, 2))
    side = max(round((len(ink) / GLYPHS_A_HAND) ** 0.5), 1)
    hand_of = np.zeros(len(ink), int)
    for text in np.unique(texts):
        samples = np.flatnonzero(texts == text)
        for row, alike in enumerate(np.array_split(samples[weights[samples].argsort()], side)):
            for column, members in enumerate(np.array_split(alike[leans[alike].argsort()], side)):
                hand_of[members] = row * side + column
    for hand in range(side * side):
        yield _picture_hand(ink[hand_of == hand], texts[hand_of == hand])


def _thinned(hand: Hand) -> Hand:
    return _measured([(text, glyphs.thinned(g)) for text, samples in hand.glyphs.items() for g in samples])


def _font_files(patterns: list[str]) -> Iterator[Path]:
    for pattern in patterns:
        found = sorted(FONT_FOLDER.glob(pattern))
        if not found:
            raise FileNotFoundError(f"{FONT_FOLDER / pattern}: install the packages in training/fonts.txt")
        yield from found


def _font_hand(path: Path) -> Hand:
    trial_size = 100
    _, top, _, bottom = ImageFont.truetype(path, trial_size).getbbox("8")
    font = ImageFont.truetype(path, trial_size * BITMAP_ROWS / (bottom - top))
    digit_top = font.getbbox("8")[1]
    written = []
    for character in FONT_CHARACTERS:
        picture = Image.new("L", (4 * BITMAP_ROWS, 4 * BITMAP_ROWS))
        ImageDraw.Draw(picture).text((BITMAP_ROWS, BITMAP_ROWS - digit_top), character, 255, font)
        if box := picture.getbbox():
            width, above = (box[2] - box[0]) / BITMAP_ROWS, box[1] / BITMAP_ROWS - 1
            written.append((character, Glyph(width, bitmap=np.asarray(picture.crop(box)), top=above)))
    return _measured(written)
