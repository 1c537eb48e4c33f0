"""Second looks: what the first readings of a page say about its layout."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby

import numpy as np

from cifre.reader.ink.marks import Box, bounds
from cifre.reader.layout.lines import Patch, as_patch
from cifre.reader.layout.plan import Plan
from cifre.reader.layout.words import words_in
from cifre.reader.orientation import Attempt, Recognise, in_a_mirror
from cifre.reader.recognition.recogniser import EMPTY, Grey, Reading

LIKELY = 0.5  # the confidence at which part of a phrase is taken for a number
PHRASE = 4  # words: more are running text
LOOKALIKES = "015"  # a lone o, l or s passes for these
PLAIN = 0.9  # the same for pale marks that may lie on the desk
CROP_ROWS, CROP_LENGTH = 72, 4.0  # a picture of no more pixels, and heights, is one number whatever it seems
CROP = 4.0  # digit heights: a lower picture is one too, unless it plainly holds several
APART = 1.0  # digit heights between two numbers that such a picture is not to be read as one
MARKS_COLUMN = 0.4  # of a column's entries: with so many words or marks, the rest may be marks too
FEWEST_MARKS = 3


def scrutinise(attempt: Attempt, grey: Grey, recognise: Recognise, expect_table: bool) -> Attempt:
    """The attempt with the faults mended that only reading can show."""
    if not expect_table and (whole := _as_one_number(attempt, grey, recognise)) is not None:
        return whole
    attempt = _judging_faint(_without_desk(attempt), recognise)
    return _doubting_struck(_doubting_lookalikes(_parted_from_words(attempt, recognise)))


def _as_one_number(attempt: Attempt, grey: Grey, recognise: Recognise) -> Attempt | None:
    """A tight crop is read whole: it has too little in it to tell points from dirt, or rules from ones."""
    sheet, height = attempt.sheet, attempt.sheet.digit_height
    if len(grey) > CROP_ROWS and (len(sheet.grey) > CROP * height or not sheet.is_as_given):
        return None
    patches = [
        patch for patch, read in attempt.readings.items() if read.text or patch.box.height > height / 2
    ]
    if len(grey) > CROP_ROWS or grey.shape[1] > CROP_LENGTH * len(grey):
        ink = attempt.writing.ink
        clear = [patch.box for patch in patches if not patch.is_faint and not ink.is_cut_off(patch.marks)]
        is_boxed = len(attempt.writing.ruling.upright) > 3
        if is_boxed or any(_are_apart(a, b, height) for a in clear for b in clear):
            return None
    [reading] = recognise([grey])
    if (
        len(patches) == 1
        and " " in reading.text
        and attempt.readings[patches[0]].text == reading.text.replace(" ", "")
    ):
        return None
    patch = Patch(Box(0, 0, *grey.shape[::-1]), grey)
    if len(patches) == 1 and sheet.is_as_given and attempt.readings[patches[0]].text == reading.text:
        patch = replace(patch, box=patches[0].box)
    else:
        sheet = replace(sheet, to_picture=np.eye(3))
    return replace(attempt, sheet=sheet, plan=Plan([[patch]], []), readings={patch: reading})


def _are_apart(a: Box, b: Box, digit_height: float) -> bool:
    return b.left - a.right > APART * digit_height or b.middle[1] > a.bottom > a.middle[1] < b.top


def _without_desk(attempt: Attempt) -> Attempt:
    """Off the bright paper, only what reads as a number is writing."""
    astray = [patch for line in attempt.plan.lines for patch in line if attempt.sheet.may_be_desk(patch.box)]
    swaps: dict[Patch, list[Patch]] = {}
    for patch in astray:
        reading = attempt.readings[patch]
        if not reading.text or reading.confidence < (PLAIN if patch.is_faint else LIKELY):
            swaps[patch] = []
        elif len(reading.text) == 1:
            swaps[patch] = [replace(patch, is_doubtful=True)]
    return _swapped(attempt, swaps)


def _judging_faint(attempt: Attempt, recognise: Recognise) -> Attempt:
    """Faint writing that reads better in a mirror is on the back of the sheet; if worse, it is pencil.

    Where that is not clear, only what is hardly like even one digit is taken for a smudge.
    """
    faint = {patch: reading for patch, reading in attempt.readings.items() if patch.is_faint and patch.marks}
    is_behind, is_in_front = in_a_mirror(faint, recognise)
    if is_behind:
        return replace(attempt, readings=attempt.readings | dict.fromkeys(faint, EMPTY))
    if is_in_front:
        cleared = {patch: [replace(patch, is_faint=False)] for patch in faint if faint[patch].text}
        return _swapped(attempt, cleared)
    smudges = (patch for patch, read in faint.items() if len(read.text) == 1 and read.confidence < LIKELY)
    return replace(attempt, readings=attempt.readings | dict.fromkeys(smudges, EMPTY))


def _parted_from_words(attempt: Attempt, recognise: Recognise) -> Attempt:
    """A number that stands close to a word was read with it. Read them apart."""
    swaps: dict[Patch, list[Patch]] = {}
    readings: dict[Patch, Reading] = {}
    for line in attempt.plan.lines:
        for patch in line:
            reading = attempt.readings[patch]
            if not patch.is_faint and (reading.status == "other" or reading.confidence < LIKELY):
                parts = dict(_words_and_numbers(attempt, patch, recognise))
                if parts:
                    swaps[patch] = list(parts)
                    readings |= parts
    return _swapped(attempt, swaps, readings)


def _words_and_numbers(
    attempt: Attempt, patch: Patch, recognise: Recognise
) -> Iterator[tuple[Patch, Reading]]:
    ink, height = attempt.writing.ink, attempt.writing.digit_height
    words = words_in(patch.marks)
    if len(words) < 2:
        return
    parts = [as_patch(ink, word, height) for word in words]
    readings = _read(parts, recognise)
    if all(r.status != "other" for r in readings) or not any(
        r.text and r.confidence > LIKELY for r in readings
    ):
        return
    for is_word, run in groupby(zip(parts, readings, strict=True), lambda pair: pair[1].status == "other"):
        (first, reading), *rest = run
        joined = as_patch(ink, [*first.marks, *(mark for part, _ in rest for mark in part.marks)], height)
        if rest and not is_word:
            [reading] = _read([joined], recognise)
        digits = "".join(filter(str.isdigit, reading.text))
        is_letter = len(digits) == 1 and (len(words) > PHRASE or digits in LOOKALIKES)
        yield replace(joined, is_doubtful=joined.is_doubtful or is_letter), reading


def _doubting_lookalikes(attempt: Attempt) -> Attempt:
    """In a column of grades, ticks or tallies, a lone digit or a row of ones is likely to be one of those."""
    swaps = {}
    for column in (column for table in attempt.plan.tables for column in zip(*table, strict=True)):
        readings = {patch: attempt.readings[patch] for patch in column if patch in attempt.readings}
        marks = sum(reading.status == "other" for reading in readings.values())
        if marks >= max(FEWEST_MARKS, MARKS_COLUMN * len(readings)):
            for patch, reading in readings.items():
                if len(reading.text) == 1 or set(reading.text) == {"1"}:
                    swaps[patch] = [replace(patch, is_doubtful=True)]
    return _swapped(attempt, swaps)


def _doubting_struck(attempt: Attempt) -> Attempt:
    """A long strike-out was rubbed out with the rules, and has left its number looking clean."""
    patches = [patch for patch in attempt.readings if patch.marks]
    struck = compress(patches, attempt.writing.is_struck([bounds(patch.marks) for patch in patches]))
    return _swapped(attempt, {patch: [replace(patch, is_doubtful=True)] for patch in struck})


def _read(patches: Sequence[Patch], recognise: Recognise) -> list[Reading]:
    return recognise([patch.crop for patch in patches if patch.crop is not None])


def _swapped(
    attempt: Attempt, swaps: dict[Patch, list[Patch]], readings: dict[Patch, Reading] | None = None
) -> Attempt:
    """With some patches replaced by others, which keep the old reading unless they have one in `readings`."""

    def swapped(rows: list[list[Patch]]) -> list[list[Patch]]:
        return [[new for old in row for new in swaps.get(old, [old])] for row in rows]

    plan = Plan(swapped(attempt.plan.lines), list(map(swapped, attempt.plan.tables)))
    kept = {new: reading for old, reading in attempt.readings.items() for new in swaps.get(old, [old])}
    return replace(attempt, plan=plan, readings=kept | (readings or {}))
