"""From the line network's probabilities, step by step along a strip, to texts and their probabilities."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cifre.reader.recognition.patterns import fits

LETTER = "?"
"""The network's one symbol for letters, ticks, strike-outs and whatever else is no part of a number."""
ALPHABET = "0123456789.,-+/: " + LETTER

BEAM_WIDTH = 8
"""Beginnings of texts followed at once."""
NEGLIGIBLE = 3e-3
"""A symbol less likely than this at one step is not followed, nor a text this far behind the best."""
FAR_FETCHED = 1e-6
"""The same for symbols when looking for a text that fits a pattern at any price."""
MISFIT_ODDS = 0.05
"""How much a text that breaks the user's pattern counts against one that fits. Above 0, so that ink which
plainly says something else is never read as a confident match."""
SHAPE_ODDS = (
    (re.compile(r"[1-9]\d{0,2}[.,]\d\d0\d|\d{4,}[.,]\d\d0"), 0.3),  # round thousands with a digit too many
    (re.compile(r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([., ]\d{3})+|)([.,]\d+)?"), 1.0),  # amounts
    # Marks, months and pressures. Elsewhere, as in 235/3, a slash is more often a leaning 1.
    (re.compile(r"\d\d?/(\d\d?|\d+0|(19|20)\d\d)|\d{3,4}/\d{2,4}"), 1.0),
    (re.compile(r"\d\d?([-/.])\d\d?\1(\d\d)?\d\d|\d{4}-\d\d-\d\d|\d\d?(:\d\d){1,2}"), 1.0),  # dates and times
    (re.compile(r"\+?[\d ]+|\d+[-+:.,]\d+"), 0.5),  # codes and ranges
    (re.compile(".*"), 0.12),
)
"""With no pattern, how much a text counts for its shape: 2.00.1 is more often a misreading than 2001."""
LEADING_ONE_ODDS = 2.0
"""The same for three characters or more that start with a 1, as so many quantities do (Benford's law)."""

_DIGITS = frozenset("0123456789")
_CLOSING_MARKS = ".,-: "
_LEADING_ONE = re.compile(r"-?1..")
_STRAY_GAPS = re.compile(r"^ +|(?<=[ .,]) +| +(?=[.,])")


@dataclass(frozen=True)
class Candidate:
    """One way to read a strip. `places` says where each character of `text` stands."""

    text: str
    probability: float
    places: tuple[float, ...] = ()


def search(
    steps: NDArray, alphabet: str, left: float = 0.0, pitch: float = 1.0, pattern: str | None = None
) -> list[Candidate]:
    """The likeliest texts under CTC, by prefix beam search. With `pattern`, the likeliest that could fit it.

    `steps` is `(steps, 1 + len(alphabet))` probabilities, blank first. Step `t` stands at `left + t * pitch`.
    """
    negligible = NEGLIGIBLE if pattern is None else FAR_FETCHED
    choices: list[list[tuple[str, float]]] = [[] for _ in steps]
    times, symbols = np.nonzero(steps[:, 1:] > negligible)
    for time, symbol, p in zip(
        times.tolist(), symbols.tolist(), steps[times, symbols + 1].tolist(), strict=True
    ):
        choices[time].append((alphabet[symbol], p))

    # For each text so far, the probability of the paths that end in a blank, and in its last character.
    beam = {"": [1.0, 0.0]}
    places: dict[str, tuple[float, ...]] = {"": ()}
    strongest: dict[str, float] = defaultdict(float)
    scale = 1.0
    for time, (blank, options) in enumerate(zip(steps[:, 0].tolist(), choices, strict=True)):
        if not options and time and not choices[time - 1]:
            scale *= blank  # all the texts end in a blank already, and fade alike
            continue
        grown = {text: [(closed + opened) * blank, 0.0] for text, (closed, opened) in beam.items()}
        least = max(map(sum, beam.values())) * negligible if pattern is None and options else 0.0
        for text, (closed, opened) in beam.items():
            for character, p in options:
                repeats = text[-1:] == character
                if repeats:
                    grown[text][1] += opened * p
                longer, gain = text + character, p * (closed if repeats else closed + opened)
                if longer in grown:
                    grown[longer][1] += gain
                elif gain > least and (pattern is None or _could_fit(pattern, longer)):
                    grown[longer] = [0.0, gain]
                else:
                    continue
                if gain >= strongest[longer]:
                    strongest[longer], places[longer] = gain, (*places[text], left + time * pitch)
        if len(grown) > BEAM_WIDTH:
            grown = dict(sorted(grown.items(), key=lambda item: -sum(item[1]))[:BEAM_WIDTH])
        beam = grown
    return [Candidate(text, scale * sum(ends), places[text]) for text, ends in beam.items() if sum(ends) > 0]


def decode(steps: NDArray, alphabet: str, left: float, pitch: float, pattern: str | None) -> list[Candidate]:
    """What the ink says and, if nothing of that fits `pattern`, the likeliest texts that do."""
    found = search(steps, alphabet, left, pitch)
    if pattern is None or any(_could_fit(pattern, candidate.text, ended=True) for candidate in found):
        return found
    bound = search(steps, alphabet, left, pitch, pattern)
    return found + [candidate for candidate in bound if _could_fit(pattern, candidate.text, ended=True)]


def merge(looks: Sequence[list[Candidate]], pattern: str | None = None) -> list[Candidate]:
    """Average several searches of one crop, and pool the spellings of one number. The likeliest comes first.

    Spellings differ only in gaps, closing marks, or point against comma. A pool is spelt as its likeliest
    member that fits `pattern`. A pool with no such member is discounted, and so is an odd shape.
    """
    pools: dict[str, list[Candidate]] = defaultdict(list)
    for look in looks:
        for candidate in look:
            tidied = _tidied(candidate)
            pools[meaning(tidied.text)].append(tidied)

    merged, discount = [], 0.0
    for pool in pools.values():
        probability = sum(member.probability for member in pool) / len(looks)
        pool.sort(key=lambda member: -member.probability)
        best = pool[0]
        if pattern is not None and has_digit(best.text):
            respelt = (spelling for member in pool for spelling in _respellings(member))
            best = next((spelling for spelling in respelt if fits(pattern, spelling.text)), best)
        odds = _odds(best.text, pattern)
        discount += probability * (1 - odds)
        merged.append((best, probability * odds))
    merged.sort(key=lambda entry: -entry[1])
    return [Candidate(best.text, min(p / (1 - discount), 1.0), best.places) for best, p in merged]


def meaning(text: str) -> str:
    """What all spellings of one number have in common."""
    return text.replace(" ", "").replace(",", ".").rstrip(_CLOSING_MARKS)


def has_digit(text: str) -> bool:
    return not _DIGITS.isdisjoint(text)


def without(candidate: Candidate, characters: str) -> Candidate:
    """The candidate with none of `characters` in its text."""
    return _keeping(candidate, [i for i, c in enumerate(candidate.text) if c not in characters])


@lru_cache(2**12)
def _odds(text: str, pattern: str | None) -> float:
    if not has_digit(text):
        return 1.0
    if pattern is not None:
        return 1.0 if fits(pattern, text) else MISFIT_ODDS
    odds = next(odds for shape, odds in SHAPE_ODDS if shape.fullmatch(text.replace(LETTER, "")))
    return odds * LEADING_ONE_ODDS if _LEADING_ONE.match(text) else odds


def _keeping(candidate: Candidate, indices: list[int]) -> Candidate:
    text, places = "".join(candidate.text[i] for i in indices), tuple(candidate.places[i] for i in indices)
    return Candidate(text, candidate.probability, places)


def _tidied(candidate: Candidate) -> Candidate:
    """Drop closing marks (`250.-`) and stray gaps. Ink without a digit becomes one `LETTER`."""
    text = candidate.text
    if not has_digit(text):
        return Candidate(LETTER if text.strip(" .,") else "", candidate.probability)
    if " " not in text and text[-1] not in _CLOSING_MARKS:
        return candidate
    stray = {i for gap in _STRAY_GAPS.finditer(text) for i in range(*gap.span())}
    return _keeping(candidate, [i for i in range(len(text.rstrip(_CLOSING_MARKS))) if i not in stray])


@lru_cache(2**16)
def _could_fit(pattern: str, beginning: str, ended: bool = False) -> bool:
    """Whether some spelling of a text that starts like this could fit."""
    tidied = _STRAY_GAPS.sub("", beginning)
    whole = Candidate(tidied, 0, (0,) * len(tidied))
    return any(
        fits(pattern, text, so_far=not ended) or fits(pattern, text.rstrip(_CLOSING_MARKS))
        for text in {spelling.text for spelling in _respellings(whole)}
    )


def _respellings(candidate: Candidate) -> list[Candidate]:
    """The candidate as it is, then without gaps, each also with points for commas and the reverse."""
    return [
        replace(spaced, text=spaced.text.replace(old, new))
        for spaced in (candidate, without(candidate, " "))
        for old, new in ("..", ",.", ".,")
    ]
