"""Put the results of `cifre reproduce` into the manual, or print them as Markdown.

python benchmarks/experiments_table.py DIR/results.json [docs/experiments.md]
"""

import argparse
import json
import re
from pathlib import Path

from cifre.experiments import GROUPS, Experiment
from cifre.experiments.report import HEADINGS, describe_claim, describe_range
from cifre.files import write_atomically

PLACE = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)


def tables(results: dict[str, dict]) -> str:
    headings = "Name", *HEADINGS
    lines = []
    for group in GROUPS:
        rows = [headings, ["---"] * len(headings), *(_row(e, results.get(e.name)) for e in group.experiments)]
        lines += [f"### {group.title} (`{group.name}`)", "", group.about, ""]
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join(lines)


def _row(experiment: Experiment, result: dict | None) -> list[str]:
    claim, source = describe_claim(experiment)
    cells = [f"`{experiment.name}`", experiment.title, f"{claim} ({source})" if source else claim]
    if result is None:
        return [*cells, "not run in full", "", ""]
    runs = result["runs"]
    spread = f"{describe_range(experiment, runs)}, {len(runs)} seeds" if len(runs) > 1 else "one run"
    return [
        *cells,
        format(result["measured"], experiment.style),
        spread,
        "yes" if result["agrees"] else "**no**",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("page", type=Path, nargs="?")
    options = parser.parse_args()
    text = tables({result["name"]: result for result in json.loads(options.results.read_bytes())})
    if options.page is None:
        print(text)
        return
    page, places = PLACE.subn(lambda _: text, options.page.read_text("utf-8"))
    if not places:
        parser.error(f"{options.page} has no place marked for the results")
    write_atomically(options.page, page.encode())


if __name__ == "__main__":
    main()
