"""Generated forms with known answers, for the examples, the tests and the benchmark.

The layouts are those of `examples/forms`. The digits come from MNIST's test set.
"""

import io
from collections.abc import Mapping, Sequence
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cifre.reader.forms.form import Form
from cifre.reader.recognition.recogniser import Grey
from cifre.reader.specimens import Pen

A4 = 1240, 1754  # pixels at 150 dpi
MESH = 128  # points a side at which bends and light are worked out
EXAM_WORDS = (
    "Northfield School",
    "End of term examination: Mathematics",
    "Answer all questions in ink, and show your working.",
    "Calculators are not allowed. You have ninety minutes.",
    "Do not turn this page until you are told to begin.",
)
LOG_WORDS = ("Hillside Dairy", "Milk record, in litres", "Add up each day and each column.", "Checked by")
LOG_COLUMNS = ("Day", "Morning", "Noon", "Evening", "Total")


class _Blank:
    def __init__(self) -> None:
        self.image = Image.new("L", A4, 255)
        self.pen = ImageDraw.Draw(self.image)

    def print(self, text: str, x: float, y: float, size: int = 28, anchor: str = "lm") -> None:
        self.pen.text((x, y), text, 0, ImageFont.load_default(size), anchor)

    def grid(self, xs: Sequence[float], ys: Sequence[float], labels: Sequence[Sequence[str]] = ()) -> None:
        for x in xs:
            self.pen.line((x, ys[0], x, ys[-1]), 40, 2)
        for y in ys:
            self.pen.line((xs[0], y, xs[-1], y), 40, 2)
        for row, texts in enumerate(labels):
            for column, text in enumerate(texts):
                self.print(text, (xs[column] + xs[column + 1]) / 2, (ys[row] + ys[row + 1]) / 2, anchor="mm")


def exam_cover(words: Sequence[str] = EXAM_WORDS, questions: int = 6) -> Image.Image:
    blank = _Blank()
    blank.print(words[0], 120, 140, 56)
    blank.print(words[1], 120, 215, 36)
    blank.print("Name " + "." * 90, 120, 330)
    blank.print("Student number", 120, 440)
    blank.grid(range(400, 821, 70), (400, 480))
    for index, line in enumerate(words[2:]):
        blank.print(line, 120, 580 + 45 * index, 26)
    labels = [("Question", "Out of", "Mark"), *((str(n + 1), "20") for n in range(questions))]
    ys = range(800, 961 + 80 * questions, 80)
    blank.grid((320, 520, 720, 920), ys, [*labels, ("Total", str(20 * questions))])
    return blank.image


def logbook(
    words: Sequence[str] = LOG_WORDS, days: int = 14, columns: Sequence[str] = LOG_COLUMNS
) -> Image.Image:
    blank = _Blank()
    blank.print(words[0], 120, 130, 52)
    blank.print(words[1], 120, 200, 32)
    blank.print("Sheet", 830, 165)
    blank.grid((920, 1120), (125, 205))
    labels = [columns, *((str(day + 1),) for day in range(days)), ("Total",)]
    blank.grid(np.linspace(120, 1120, len(columns) + 1).tolist(), range(280, 431 + 75 * days, 75), labels)
    blank.print(words[2], 120, 1630, 24)
    blank.print(f"{words[3]} {'.' * 35}", 700, 1630, 24)
    return blank.image


def exam_answers(rng: np.random.Generator, roster: Sequence[str]) -> dict[str, str]:
    marks = {f"q{n + 1}": int(mark) for n, mark in enumerate(rng.integers(0, 21, 6))}
    answers = {"student": rng.choice(roster), **marks, "total": sum(marks.values())}
    return {name: str(answer) for name, answer in answers.items()}


def logbook_answers(rng: np.random.Generator) -> dict[str, str]:
    """Noon is often blank."""
    tenths = rng.integers(20, 400, (14, 3))
    tenths[:, 1] *= rng.random(14) < 0.6
    tenths = np.column_stack([tenths, tenths.sum(axis=1)])
    tenths = np.vstack([tenths, tenths.sum(axis=0)])
    names = product([*range(1, 15), "total"], ("morning", "noon", "evening", "total"))
    cells = {
        f"{row} {column}": f"{n / 10:.1f}" if n else ""
        for (row, column), n in zip(names, tenths.flat, strict=True)
    }
    return {"sheet": str(rng.integers(1, 500)), **cells}


def filled_in(form: Form, answers: Mapping[str, str], seed: int, blank: Image.Image | None = None) -> Grey:
    """The form's picture, or another of its size, with the answers written where the form has its fields."""
    reference, rng = form.printed, np.random.default_rng(seed)
    assert reference is not None
    paper = np.asarray((blank or reference.picture.image).convert("L"))
    zoom = paper.shape[1] / reference.grey.shape[1]
    side = min(zone.cell_side for zone in reference.zones) * zoom
    pen = Pen(rng, round(side * rng.uniform(0.42, 0.62)), paper.shape)
    pen.spacing = min(pen.spacing, 0.2)
    names = iter(form.blueprint().names)
    for index, zone in enumerate(reference.zones):
        is_comb = index < len(form.fields) and len(zone.cells) > 1
        texts = (
            answers.get(next(names), "") if is_comb else [answers.get(next(names), "") for _ in zone.cells]
        )
        for text, cell in zip(texts, zone.cells, strict=False):
            left, top, right, bottom = np.multiply(zone.cell(*cell), zoom)
            width = pen.height * sum(0.75 + pen.spacing if c.isdigit() else 0.3 for c in text)
            scale = min(1, 0.95 * (right - left) / max(width, 1))
            start = left + (right - left - scale * width) * rng.uniform(0.15, 0.85)
            pen.write(text, start, (top + bottom) / 2 + rng.normal(0, 0.08) * side, scale)
    return (paper * (1 - rng.uniform(0.5, 0.9) * pen.ink)).astype(np.uint8)


def photographed(sheet: Grey, seed: int) -> bytes:
    """A JPEG of the sheet, bent and any way up on a desk, taken askew in uneven light."""
    rng = np.random.default_rng(seed)
    rows, columns = sheet.shape
    side = rng.uniform(1400, 2000)
    size = round(side * 1.25 * columns / max(sheet.shape)) + 200, round(side * 1.15 * rows / max(sheet.shape))
    flat = np.array([0, columns, columns + rows * 1j, rows * 1j])
    seen = flat - flat.mean() + rng.normal(0, 0.035, 4) * columns + rng.normal(0, 0.035, 4) * rows * 1j
    seen *= np.exp(1j * np.radians(rng.uniform(-20, 20)))
    seen *= rng.uniform(0.8, 1) / max(2 * abs(seen.real).max() / size[0], 2 * abs(seen.imag).max() / size[1])
    view = cv2.getPerspectiveTransform(
        *(np.column_stack([z.real, z.imag]).astype("f4") for z in (seen + complex(*size) / 2, flat))
    )

    def waves(count: int) -> NDArray[np.float32]:
        field = cv2.resize(
            rng.standard_normal((count, count), "f4"), (MESH, MESH), interpolation=cv2.INTER_CUBIC
        )
        return cv2.GaussianBlur(field, (0, 0), 3)

    coarse = np.dstack(np.meshgrid(*((np.arange(MESH) + 0.5) * length / MESH for length in size)))
    places = cv2.perspectiveTransform(coarse, view).astype("f4")
    places += np.dstack([waves(4), waves(4)]) * rng.uniform(0, 0.006) * max(sheet.shape)
    places = cv2.resize(places, size)
    desk = int(rng.integers(40, 230))
    pixels = cv2.remap(cv2.GaussianBlur(sheet, (3, 3), 0.5), places, None, cv2.INTER_LINEAR, borderValue=desk)

    shadow = rng.uniform(0, 0.55) * np.clip(waves(3) * rng.uniform(1, 20), 0, 1)
    light = rng.uniform(0.6, 0.95) * (1 + 0.05 * waves(2)) * (1 - shadow)
    lit = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.3)) * cv2.resize(light, size)
    lit += rng.uniform(1, 4) * rng.standard_normal(lit.shape, "f4")
    photo = Image.fromarray(np.rot90(lit.clip(0, 255).astype(np.uint8), int(rng.integers(4))))
    photo.save(jpeg := io.BytesIO(), "JPEG", quality=int(rng.integers(60, 92)))
    return jpeg.getvalue()


def as_png(sheet: Grey) -> bytes:
    return cv2.imencode(".png", sheet)[1].tobytes()
