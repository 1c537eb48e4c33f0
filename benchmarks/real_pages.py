"""Score a reader's JSON Lines on labelled pages or tables.

    cifre read FOLDER/images --format jsonl | python benchmarks/real_pages.py FOLDER/labels.jsonl

A label has `file`, and `lines` of text or `rows` of cells: "" is an empty cell, and null is not scored. On a
page, `"order": "free"` ignores the order of the numbers, and `"spacing": "ambiguous"` their gaps.
"""

import itertools
import json
import re
import sys
from pathlib import Path
from statistics import fmean

from markdown import heading, row

from cifre.reader.recognition.decoding import meaning


def score_pages(labels: list[dict], pages: dict[str, dict]) -> None:
    exact = mistakes = characters = 0
    for label in labels:
        page = pages.get(label["file"], {})
        rows = itertools.chain(page.get("lines", []), *page.get("tables", []))
        read = _lines([" ".join(field["text"] for field in fields) for fields in rows], label)
        truth = _lines([re.sub("[A-Za-z]", "", line) for line in label["lines"]], label)
        sides = ["".join(itertools.chain(*lines)) for lines in (read, truth)]
        exact += read == truth
        mistakes += _edits(*(map(sorted, sides) if label.get("order") == "free" else sides))
        characters += len(sides[1])
    heading("Pages exact", "Characters wrong")
    row(f"{exact} of {len(labels)}", f"{mistakes / characters:.1%}")


def _lines(texts: list[str], label: dict) -> list[list[str]]:
    lines = [text.split() for text in texts if text.strip()]
    if label.get("order") == "free":
        return [sorted(itertools.chain(*lines))]
    return [["".join(line)] for line in lines] if label.get("spacing") == "ambiguous" else lines


def _edits(read, truth) -> int:
    """Levenshtein's distance."""
    costs = list(range(len(truth) + 1))
    for character in read:
        diagonal, costs[0] = costs[0], costs[0] + 1
        for i, wanted in enumerate(truth, 1):
            swapped, diagonal = diagonal + (character != wanted), costs[i]
            costs[i] = min(swapped, costs[i] + 1, costs[i - 1] + 1)
    return costs[-1]


def score_tables(labels: list[dict], pages: dict[str, dict]) -> None:
    each = [_paired(label["rows"], pages.get(label["file"], {}).get("tables", [])) for label in labels]
    shares = [fmean(_is_right(*pair) for pair in pairs if pair[0]) for pairs in each]
    pairs = list(itertools.chain(*each))
    accepted = [_is_right(text, cell) for text, cell in pairs if cell["status"] == "ok"]
    heading("Filled cells right", "In the worst table", "Empty cells empty", "`ok`", "Wrong among `ok`")
    figures = (
        fmean(shares),
        min(shares),
        fmean(_is_right(*pair) for pair in pairs if not pair[0]),
        len(accepted) / sum(bool(text) for text, _ in pairs),
        1 - fmean(accepted),
    )
    row(*(f"{figure:.1%}" for figure in figures))


def _paired(rows: list[list], tables: list[list[list[dict]]]) -> list[tuple[str, dict]]:
    """Each labelled cell with the one read there, under the shift that makes most of them right."""
    stack = list(itertools.chain(*tables))
    cells = {(y, x): cell for y, line in enumerate(stack) for x, cell in enumerate(line)}
    truth = {(y, x): text for y, line in enumerate(rows) for x, text in enumerate(line) if text is not None}
    width, missing = max(map(len, rows + stack)), {"text": "", "status": "missing"}
    pairings = (
        [(text, cells.get((y + down, x + across), missing)) for (y, x), text in truth.items()]
        for down, across in itertools.product(range(-len(rows), len(stack) + 1), range(-width, width))
    )
    return max(pairings, key=lambda pairs: sum(_is_right(*pair) for pair in pairs if pair[0]))


def _is_right(text: str, cell: dict) -> bool:
    return meaning(cell["text"]) == meaning(text) if text else cell["status"] == "empty"


if __name__ == "__main__":
    labels = list(map(json.loads, Path(sys.argv[1]).read_text("utf-8").splitlines()))
    pages = {Path(page["file"]).name: page for page in map(json.loads, sys.stdin)}
    (score_tables if "rows" in labels[0] else score_pages)(labels, pages)
