"""What to check next, across all pages, and what a random sample says about the rest."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from cifre.reader.workspace.store import Workspace

Queue = Literal["doubts", "words", "sample", "all"]

LEVEL = 0.95

_STATUSES = {"doubts": "= 'unsure'", "words": "= 'other'", "all": "!= 'empty'"}
_UNCHECKED = "answer IS NULL AND place IS NOT NULL"


@dataclass(frozen=True)
class Stop:
    cell: int
    page: int


@dataclass(frozen=True)
class Estimate:
    """How many of the `ok` cells are wrong, judged from those of the sample that have been checked."""

    size: int
    checked: int
    wrong: int
    low: float
    high: float
    """The bounds of the error rate, at the 95% level."""
    is_old: bool
    """The pages have been read again since, so this describes the earlier reading."""


def upcoming(workspace: Workspace, queue: Queue, after: int | None = None, limit: int = 50) -> list[Stop]:
    """The unchecked cells of a queue that follow the cell `after`, and then those from its start."""
    if queue == "sample":  # in the order drawn, so that a sample left half done is still a random one
        source, order = "sample JOIN cells ON id = cell WHERE", "turn"
        position, start = "SELECT turn FROM sample WHERE cell = ?", [0]
    else:
        source, order = f"cells WHERE status {_STATUSES[queue]} AND", "page, place"
        position, start = "SELECT page, coalesce(place, -1) FROM cells WHERE id = ?", [0, 0]
    with workspace.database.reading() as db:
        here = list(db.execute(position, (after,)).fetchone() or start)
        marks = ", ".join("?" * len(here))
        stops: list[Stop] = []
        for side in (">", "<="):
            query = f"SELECT id, page FROM {source} {_UNCHECKED} AND ({order}) {side} ({marks})"
            rows = db.execute(f"{query} ORDER BY {order} LIMIT ?", (*here, limit - len(stops)))
            stops += (Stop(*row) for row in rows)
    return stops


def draw_sample(workspace: Workspace, size: int) -> None:
    """Replace the sample with `size` of the `ok` cells that nobody has checked, all equally likely."""
    with workspace.database.writing() as db:
        db.execute("DELETE FROM sample")
        db.execute("UPDATE state SET sample_is_old = 0")
        db.execute(
            f"""INSERT INTO sample (cell)
            SELECT id FROM cells WHERE status = 'ok' AND {_UNCHECKED} ORDER BY random() LIMIT ?""",
            (size,),
        )


def estimate(workspace: Workspace) -> Estimate:
    with workspace.database.reading() as db:
        [[size, checked, wrong]] = db.execute(
            """SELECT count(*), count(answer), count(*) FILTER (WHERE answer != shown)
            FROM sample CROSS JOIN cells ON id = cell WHERE place IS NOT NULL"""
        )
        # A number that someone had to remove was a wrong reading too, unless its whole page went.
        [[spurious]] = db.execute(
            """SELECT count(*) FROM sample CROSS JOIN cells ON cells.id = cell JOIN pages ON pages.id = page
            WHERE place IS NULL AND NOT removed"""
        )
        [[is_old]] = db.execute("SELECT sample_is_old FROM state")
    size, checked, wrong = size + spurious, checked + spurious, wrong + spurious
    return Estimate(size, checked, wrong, *wilson_interval(wrong, checked), bool(is_old))


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """Unlike the usual plus or minus, it stays honest when there are few hits or none."""
    if not trials:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + LEVEL) / 2)
    centre = (hits + z**2 / 2) / (trials + z**2)
    reach = z / (trials + z**2) * math.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)
