"""Measure alignment, refusals and sums on generated photos of the two example forms.

python benchmarks/forms.py [--pages 200] [--seed 0] [--model FILE] [--jobs N]
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import markdown
import numpy as np
from PIL import Image, ImageOps
from threadpoolctl import threadpool_limits

from cifre import Form, MisfitError, Page
from cifre.reader import specimens as pages
from cifre.reader.forms import specimens
from cifre.reader.forms.reading import FormReader
from cifre.reader.pictures import load
from cifre.reader.recognition.choice import load_recogniser

EXAMPLES = Path(__file__).parents[1] / "examples" / "forms"
ROSTER = (EXAMPLES / "roster.csv").read_text().split()[1:]
FILLED_REFERENCE = 4  # every fourth page is aligned to a filled-in sample, not to the blank
WRITER_SLIP = 20  # every twentieth page has a total that the writer got wrong

OTHER_SUBJECT = (
    *specimens.EXAM_WORDS[:1],
    "Entrance test in French composition",
    "Write on one side of the paper, and number your pages.",
    "You may use a dictionary. The test lasts two hours.",
    specimens.EXAM_WORDS[4],
)
OTHER_COLUMNS = ("Week", "Barley", "Oats", "Silage", "Total")
LOOK_ALIKES: dict[str, list[Callable[[], Image.Image]]] = {
    "exam": [
        lambda: specimens.exam_cover(questions=5),
        lambda: specimens.exam_cover(questions=7),
        lambda: specimens.exam_cover(OTHER_SUBJECT),
        lambda: ImageOps.mirror(specimens.exam_cover()),
        specimens.logbook,
    ],
    "logbook": [
        lambda: specimens.logbook(days=13),
        lambda: specimens.logbook(days=15),
        lambda: specimens.logbook(columns=("Day", "Morning", "Evening", "Total")),
        lambda: specimens.logbook(
            (specimens.LOG_WORDS[0], "Feed bought, in kilos", *specimens.LOG_WORDS[2:]), columns=OTHER_COLUMNS
        ),
        specimens.exam_cover,
    ],
}


def answers_for(name: str, seed: int) -> dict[str, str]:
    rng = np.random.default_rng(seed)
    answers = specimens.exam_answers(rng, ROSTER) if name == "exam" else specimens.logbook_answers(rng)
    if seed % WRITER_SLIP == 1:
        total = rng.choice([key for key in answers if "total" in key])
        answers[total] = answers[total][:-1] + str((int(answers[total][-1]) + rng.integers(1, 10)) % 10)
    return answers


@cache
def forms(name: str) -> tuple[Form, Form]:
    """With its sums and without."""
    form = Form.load(EXAMPLES / f"{name}.toml")
    return form, Form(re.sub(r"(?s)sums = \[.*?\]", "", form.text), form.reference)


@cache
def reader(name: str, is_filled: bool, model: Path | None) -> FormReader:
    form = forms(name)[0]
    if is_filled:
        form = Form.parse(form.text, specimens.as_png(specimens.filled_in(form, answers_for(name, 0), 0)))
    return FormReader(form, load_recogniser(model))


def read(name: str, seed: int, sheet: np.ndarray, model: Path | None) -> tuple[Page | None, float]:
    """The bare readings of a photo of `sheet`, or None if it is refused, and the CPU seconds taken."""
    own, photo = reader(name, seed % FILLED_REFERENCE == 0, model), specimens.photographed(sheet, seed)
    start = time.process_time()
    [picture] = load(photo)
    try:
        return own.read_aligned(Page("", 1, picture.size), picture.grey), time.process_time() - start
    except MisfitError:
        return None, time.process_time() - start


def measure_page(name: str, seed: int, model: Path | None) -> Counter:
    answers = answers_for(name, seed)
    page, seconds = read(name, seed, specimens.filled_in(forms(name)[0], answers, seed), model)
    return score(name, seed, page) + Counter(pages=1, seconds=seconds)


def score(name: str, seed: int, page: Page | None) -> Counter:
    if page is None:
        return Counter()
    answers, counts = answers_for(name, seed), Counter()

    def is_right(field) -> bool:
        return field.text.replace(",", ".").replace(" ", "") == answers[field.name]

    def has_value(field) -> bool:
        return is_right(field) or (answers[field.name] and str(field.value) == answers[field.name])

    # A page that is a row out reads cleanly but wrongly, so a page counts only if most of it is right.
    counts["aligned" if np.mean([is_right(field) for field in page.fields]) >= 0.5 else "misplaced"] += 1
    for kind, form in zip(("with", "without"), forms(name), strict=True):
        fields = list(form.checked(page).fields)
        for field in fields:
            counts[kind, "filled"] += bool(answers[field.name])
            counts[kind, "ok"] += field.status == "ok"
            counts[kind, "wrong"] += field.status == "ok" and not has_value(field)
            counts[kind, "lost"] += field.status == "empty" and not is_right(field)
            if field.status == "unsure" and not has_value(field):
                counts[kind, "caught"] += 1
                counts[kind, "mended"] += field.suggestion.replace(",", ".") == answers[field.name]
        if seed % WRITER_SLIP == 1:
            counts[kind, "slips"] += 1
            counts[kind, "slips caught"] += any("fails" in field.reason for field in fields)
    return counts


def measure_foreign(name: str, seed: int, model: Path | None) -> Counter:
    makers = LOOK_ALIKES[name]
    if (kind := seed % (len(makers) + 2)) < len(makers):
        sheet = specimens.filled_in(forms(name)[0], answers_for(name, seed), seed, makers[kind]())
    else:
        sheet = np.asarray((pages.table if kind == len(makers) else pages.page)(seed).image.convert("L"))
    return Counter(foreign=1, refused=read(name, seed, sheet, model)[0] is None)


def report(results: dict[str, Counter]) -> None:
    markdown.heading(
        "Form", "Aligned", "Accepted but misplaced", "Foreign pages refused", "CPU seconds a page"
    )
    for name, n in results.items():
        aligned, refused = f"{n['aligned']} of {n['pages']}", f"{n['refused']} of {n['foreign']}"
        markdown.row(name, aligned, n["misplaced"], refused, round(n["seconds"] / n["pages"], 2))
    markdown.heading(
        *("Form", "Sums", "`ok`, of filled cells", "Wrong among `ok`", "Taken for `empty`"),
        *("Misread and `unsure`", "Of those, right suggestion", "Writer's slips flagged"),
    )
    for (name, n), kind in product(results.items(), ("without", "with")):
        ok, wrong = n[kind, "ok"], n[kind, "wrong"]
        markdown.row(
            *(name, kind, f"{ok / n[kind, 'filled']:.1%}", f"{wrong} of {ok:,} ({wrong / max(ok, 1):.2%})"),
            *(n[kind, key] for key in ("lost", "caught", "mended")),
            f"{n[kind, 'slips caught']} of {n[kind, 'slips']}",
        )


def work_on_one_core() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pages", type=int, default=200, help="of each form, and a fifth as many foreign ones"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first page")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    seeds = range(options.seed + 1, options.seed + 1 + options.pages)
    calls = [(measure_page, seed) for seed in seeds]
    calls += [(measure_foreign, seed) for seed in seeds[: len(seeds) // 5]]
    with ProcessPoolExecutor(options.jobs, initializer=work_on_one_core) as pool:
        tasks = {
            name: [pool.submit(f, name, seed, options.model) for f, seed in calls] for name in LOOK_ALIKES
        }
        report({name: sum((task.result() for task in own), Counter()) for name, own in tasks.items()})


if __name__ == "__main__":
    main()
