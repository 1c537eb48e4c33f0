"""Whether a photo, laid over the reference, really is that form, and which of its cells can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.reader.forms.bending import Warp
from cifre.reader.forms.printing import Print, resized, runs
from cifre.reader.forms.reference import Reference, Zone
from cifre.reader.ink.light import FAINTEST, Mask, box
from cifre.reader.ink.marks import Box
from cifre.reader.layout.cells import Cell
from cifre.reader.recognition.recogniser import Grey

# Lengths are in working pixels.
SLACK = 2  # how far from its place print may lie
SAME_WORD = 0.6  # the correlation of two copies of one word
TYPESET_FOUND = 0.85  # of the words that are surely print
WORDS_FOUND = 0.35  # of all the words, some of which may be the handwriting of a filled-in reference
FEWEST_TYPESET, AMPLE_TYPESET = 3, 12  # words of print: enough to insist on, and to need no others
HEADINGS_FOUND = 0.6  # of the print within a table, which tells more than a letterhead does
IN_VIEW = 0.4  # of the words: a photo must take in so many
FAINT_RULE = 0.3  # of the darkness of most rules: a fainter one is not counted on, or not there
SHORTEST_RULE = 11
RULES_FOUND = 0.85  # of a table's rules
LINE_FOUND = 0.5  # of each of its lines
CELL_FOUND = 0.4  # of the level rules round a cell that is read, and of the upright ones
RUNS_ON = 0.8  # of a cell: rules that pass a table's side by most of this bound another row or column
HIDDEN = 0.15  # of the cells: a thumb or a glare hides fewer
FEW_CELLS = 2  # so many may be hidden on any form
EXTRA_RULES = 0.2  # of a table's rules: a few strokes through unused rows are no other grid


@dataclass(frozen=True)
class Verdict:
    fault: str
    """Why the page does not fit, or nothing if it does."""
    score: float
    hidden: frozenset[tuple[int, int, int]] = frozenset()
    """The zone, row and column of each cell whose rules are not where they belong."""


def judge(reference: Reference, grey: Grey, warp: Warp) -> Verdict:
    frame = Box(0, 0, *reference.grey.shape[::-1])
    reduction = min(1 / warp.scale, 1)
    small = resized(grey, reduction)
    page = Print.of(warp.flatten(small, frame, 1, reduction, None))
    in_view = warp.flatten(np.full_like(small, 255), frame, 1, reduction) > 127

    score, fault = _judge_words(reference, page, in_view)
    if fault:
        return Verdict(fault, score)
    hidden = set()
    for index, zone in enumerate(reference.zones):
        if not all(
            in_view[zone.cell(*cell).grown(-SLACK, in_view.shape).window].all() for cell in zone.cells
        ):
            return Verdict(f"part of {zone.name} lies outside the picture", score)
        cells = (
            zone.cells if _runs_on(reference, zone, page) else _hidden_cells(reference, zone, page, in_view)
        )
        if zone.is_table and _are_many(len(cells), len(zone.cells)):
            return Verdict(f"the lines of {zone.name} are not the form's", score)
        hidden |= {(index, *cell) for cell in cells}
    fields = [index for index, zone in enumerate(reference.zones) if not zone.is_table]
    if _are_many(len({index for index, _, _ in hidden} & set(fields)), len(fields)):
        return Verdict("its boxes are not where the form has them", score)
    return Verdict("", score, frozenset(hidden))


def _are_many(hidden: int, count: int) -> bool:
    return hidden > max(HIDDEN * count, FEW_CELLS) or hidden == count > 1


def _likenesses(reference: Reference, page: Print) -> NDArray[np.float64]:
    """The correlation of each word of the reference with what the page has in its place."""
    padded = np.pad(page.detail, SLACK)

    def likeness(word: Box) -> float:
        window = padded[word.top : word.bottom + 2 * SLACK, word.left : word.right + 2 * SLACK]
        return cv2.matchTemplate(window, reference.seen.detail[word.window], cv2.TM_CCOEFF_NORMED).max()

    return np.array([likeness(word.grown(1, page.detail.shape)) for word in reference.words.boxes])


def _judge_words(reference: Reference, page: Print, in_view: NDArray[np.bool_]) -> tuple[float, str]:
    """The share of the words that were found, and what is wrong with them."""
    words = reference.words
    widths = np.array([word.width for word in words.boxes])
    if words.is_typeset.sum() >= AMPLE_TYPESET:
        widths *= words.is_typeset
    shown = widths * [in_view[word.window].all() for word in words.boxes]
    found = shown * (_likenesses(reference, page) > SAME_WORD)
    share = found.sum() / max(shown.sum(), 1)
    if share < WORDS_FOUND:
        is_plain = words.is_typeset.sum() < FEWEST_TYPESET
        hint = " (a form for a plain grid needs no picture and no box)" * bool(is_plain)
        return share, f"only {share:.0%} of the form's print was found{hint}"
    if shown.sum() < IN_VIEW * widths.sum():
        return share, "too little of the form is in the picture"
    groups = [(words.is_typeset, TYPESET_FOUND)]
    groups += [(words.is_typeset & words.within(zone.box), HEADINGS_FOUND) for zone in reference.zones]
    for group, least in groups:
        if group.sum() >= FEWEST_TYPESET and found[group].sum() < least * shown[group].sum():
            missing = words.boxes[((shown - found) * group).argmax()]
            place = [round(side / reference.scale) for side in missing]
            return share, f"its print differs, as at {place} (if that varies, cover it with a skipped field)"
    return share, ""


def _runs_on(reference: Reference, zone: Zone, page: Print) -> bool:
    """Whether the page's grid has another row or column beyond the form's last."""
    frame = zone.box.grown(round(zone.cell_side), page.darkness.shape)
    xs, ys = zone.xs - frame.left, zone.ys - frame.top
    for axis, lines, crossings in ((0, xs, ys), (1, ys, xs)):
        seen, known = (
            np.moveaxis(runs(picture.darkness[frame.window], SHORTEST_RULE, axis), axis, 0)
            for picture in (page, reference.seen)
        )
        first, last, reach = round(crossings[0]), round(crossings[-1]), round(RUNS_ON * zone.cell_side)
        strips = np.abs(np.arange(seen.shape[1]) - lines[:, None]) <= zone.border
        for beyond in (
            slice(max(first - reach, 0), max(first - SLACK, 1)),
            slice(min(last + SLACK, len(seen) - 1), last + reach),
        ):
            inside, outside, expected = (
                np.array([np.median(rows[:, strip].max(axis=1, initial=0)) for strip in strips])
                for rows in (seen[first:last], seen[beyond], known[beyond])
            )
            is_longer = (inside > FAINTEST) & (outside > inside / 2) & (expected == 0)
            if is_longer.sum() >= max(2, (inside > FAINTEST).sum() / 2):
                return True
    return False


def _hidden_cells(
    reference: Reference, zone: Zone, page: Print, in_view: NDArray[np.bool_]
) -> Sequence[Cell]:
    """The cells round which the rules are missing: all of them, if the page has another grid there."""
    frame = zone.box.grown(zone.border, in_view.shape)
    darkness, near = page.darkness[frame.window], box(2 * SLACK + 1)
    due, met, extra = np.zeros((3, 2, *darkness.shape), bool)  # each for upright rules and for level ones
    for axis, rules, edges in (
        (0, reference.upright, zone.xs - frame.left),
        (1, reference.level, zone.ys - frame.top),
    ):
        due[axis] = _crest(rules[frame.window], axis) & in_view[frame.window]
        if not due[axis].any():
            continue
        seen = cv2.dilate(runs(darkness, SHORTEST_RULE, axis), near)
        usual = max(float(np.median(seen[due[axis]])), FAINTEST)
        met[axis] = due[axis] & (seen > FAINT_RULE * usual)
        lengths, found = due[axis].sum(axis), met[axis].sum(axis)
        for strip in np.abs(np.arange(len(lengths)) - edges[:, None]) <= zone.border:
            if (
                lengths[strip].sum() > darkness.shape[axis] / 2
                and found[strip].sum() < LINE_FOUND * lengths[strip].sum()
            ):
                return zone.cells
        long = runs(darkness, 2 * zone.cell_side, axis)
        known = cv2.dilate(runs(reference.seen.darkness[frame.window], SHORTEST_RULE, axis), near) > 0
        extra[axis] = _crest(long, axis) & (long > 2 * FAINT_RULE * usual) & ~known
    if zone.is_table and (met.sum() < RULES_FOUND * due.sum() or extra.sum() > EXTRA_RULES * due.sum()):
        return zone.cells

    def is_hidden(cell: Box) -> bool:
        rows, columns = Box(*np.subtract(cell, 2 * frame[:2])).grown(zone.border, darkness.shape).window
        lengths, found = (mask[:, rows, columns].sum(axis=(1, 2)) for mask in (due, met))
        return bool(((lengths > zone.cell_side) & (found < CELL_FOUND * lengths)).any())

    return [cell for cell in zone.cells if is_hidden(zone.cell(*cell))]


def _crest(rules: Mask, axis: int) -> NDArray[np.bool_]:
    """The middle line of each rule that is not very faint."""
    if not rules.any():
        return rules > 0
    crest = (rules > 0) & (rules >= cv2.dilate(rules, box(5, 1) if axis else box(1, 5)))
    crest &= ~np.roll(crest, 1, 1 - axis)
    return crest & (rules > FAINT_RULE * np.percentile(rules[crest], 75))
