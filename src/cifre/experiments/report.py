"""The report: one HTML page that holds its own plots and styles."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

from cifre.experiments.experiment import Experiment, Group, Plate, Published, Result

DOTS_PER_INCH = 160
PIXELS_PER_INCH = 100
"""On the page. There are more dots than pixels, for sharp screens."""
HEADINGS = "Experiment", "Published", "Measured", "Range", "Agrees"


def render(groups: Sequence[Group], results: Mapping[str, Result]) -> str:
    begun = [group for group in groups if any(each.name in results for each in group.experiments)]
    page = Template(Path(__file__).with_name("report.html").read_text("utf-8"))
    return page.substitute(
        agreeing=sum(result.agrees for result in results.values()),
        finished=len(results),
        total=sum(len(group.experiments) for group in groups),
        links="".join(f'<a href="#{group.name}">{escape(group.title)}</a>' for group in begun),
        chapters="\n".join(_chapter(group, results) for group in begun),
    )


def describe_claim(experiment: Experiment) -> tuple[str, str]:
    """The published figure or the effect, and a note on where it comes from or what it is compared with."""
    claim = experiment.claim
    if not isinstance(claim, Published):
        return claim.words, f"compared with {experiment.against}" if experiment.against else ""
    also = f"; Nielsen {experiment.nielsen:{experiment.style}}" if experiment.nielsen else ""
    return format(claim.value, experiment.style), claim.source + also


def describe_range(experiment: Experiment, values: Sequence[float]) -> str:
    style = experiment.style
    return f"{min(values):{style}} to {max(values):{style}}" if len(values) > 1 else ""


def _chapter(group: Group, results: Mapping[str, Result]) -> str:
    headings = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    rows = "\n".join(_row(experiment, results.get(experiment.name)) for experiment in group.experiments)
    plates = "\n".join(_plate(plate, results) for plate in group.plates)
    return (
        f'<section id="{group.name}"><h2>{escape(group.title)}</h2><p>{escape(group.about)}</p>\n'
        f'<div class="scroll"><table><tr>{headings}</tr>\n{rows}</table></div>\n{plates}</section>'
    )


def _row(experiment: Experiment, result: Result | None) -> str:
    kind = "figure" if isinstance(experiment.claim, Published) else "effect"
    cells = _cell("name", experiment.title, experiment.name) + _cell(kind, *describe_claim(experiment))
    if result is None:
        command = f"cifre reproduce {experiment.name}"
        return f'<tr class="waiting">{cells}<td colspan="3">Not run yet: <code>{command}</code></td></tr>'
    seeds = f"{len(result.runs)} seeds" if len(result.runs) > 1 else "one run"
    verdict = "yes" if result.agrees else "no"
    cells += _cell("measured", format(result.measured, experiment.style), seeds)
    cells += _cell("range", describe_range(experiment, result.values))
    row = f'<tr>{cells}<td><b class="{verdict}">{verdict}</b></td></tr>'
    if experiment.pitfall and not result.agrees:
        row += f'<tr><td class="pitfall" colspan="{len(HEADINGS)}">{escape(experiment.pitfall)}</td></tr>'
    return row


def _cell(kind: str, text: str, note: str = "") -> str:
    return f'<td class="{kind}">{escape(text)}<small>{escape(note)}</small></td>'


def _plate(plate: Plate, results: Mapping[str, Result]) -> str:
    finished = [results[name] for name in plate.names if name in results]
    if not finished:
        return ""
    figure, picture, caption = plate.draw(finished), io.BytesIO(), escape(plate.caption)
    figure.savefig(picture, format="png", dpi=DOTS_PER_INCH)
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    width = round(figure.get_figwidth() * PIXELS_PER_INCH)
    image = f'<img src="{source}" width="{width}" alt="{caption}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"
