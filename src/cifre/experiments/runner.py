"""Chooses experiments, runs those that a folder does not hold yet, and writes the results there."""

import contextlib
import json
import logging
import math
from collections.abc import Iterable
from pathlib import Path
from time import monotonic, process_time
from typing import Any

from cifre.errors import DataError, SettingError
from cifre.experiments import conv, mlp, neuron, regression, regularisation, spirals
from cifre.experiments.experiment import Bench, Experiment, Numbers, Result
from cifre.experiments.report import render
from cifre.files import StrPath, write_atomically
from cifre.nn.settings import whole

GROUPS = [module.GROUP for module in (neuron, spirals, regression, mlp, regularisation, conv)]
EXPERIMENTS = {experiment.name: experiment for group in GROUPS for experiment in group.experiments}
FORMAT = 1
BUDGET_SECONDS = 240
"""With no names, runs stop here, which leaves time to write the report within five minutes."""
PRIOR_SECONDS = 30
"""The pace starts as if this much had gone to plan, so that compiling does not pass for a slow machine."""

log = logging.getLogger(__name__)


def reproduce(
    names: Iterable[str], folder: StrPath, *, seeds: int = 5, threads: int | None = None
) -> list[Result]:
    """Run the named experiments and groups, and return every result that `folder` then holds.

    Short experiments run with the seeds from 0 to `seeds` - 1, and long ones with 0. With no names, the short
    ones run a seed at a time for as long as the time allows. The folder gets results.json and report.html.
    """
    names, seeds, notebook = list(names), whole("seeds", seeds, most=1000), Notebook(Path(folder))
    chosen = choose(names) if names else [each for each in EXPERIMENTS.values() if not each.is_long]
    jobs = [
        (experiment, seed)
        for experiment in chosen
        for seed in range(seeds if experiment.random and not experiment.is_long else 1)
    ]
    jobs.sort(key=lambda job: (job[0].is_long, job[1], job[0].seconds))
    budget = Budget(math.inf if names else BUDGET_SECONDS)
    notebook.open()
    try:
        for experiment, seed in jobs:
            if seed == len(notebook.read(experiment)) and budget.admits(experiment):
                notebook.run(experiment, seed, threads)
    finally:
        results = notebook.summarise()
    # Drawing takes seconds, which Ctrl-C should not have to wait for.
    write_atomically(notebook.folder / "report.html", render(GROUPS, results).encode())
    return list(results.values())


def choose(names: Iterable[str]) -> list[Experiment]:
    """The experiments that the names stand for, and those that they are compared with."""
    meanings = {"all": list(EXPERIMENTS.values())} | {group.name: list(group.experiments) for group in GROUPS}
    meanings |= {name: [experiment] for name, experiment in EXPERIMENTS.items()}
    wanted: set[str | None] = set()
    for name in names:
        if name not in meanings:
            raise SettingError(f"there is no experiment or group {name!r}; there are {', '.join(meanings)}")
        wanted.update(each for experiment in meanings[name] for each in (experiment.name, experiment.against))
    return [experiment for name, experiment in EXPERIMENTS.items() if name in wanted]


class Budget:
    """Admits the runs that will end in time, going by how this machine's pace has compared with the plan."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.start, self.planned = seconds, monotonic(), 0.0

    def admits(self, experiment: Experiment) -> bool:
        spent = monotonic() - self.start
        slowness = (spent + PRIOR_SECONDS) / (self.planned + PRIOR_SECONDS)
        fits = spent + slowness * experiment.seconds < self.seconds
        self.planned += experiment.seconds * fits
        return fits


class Notebook:
    """The folder of results. In `runs`, each experiment has its numbers and its first seed's model."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.runs = folder, folder / "runs"

    def open(self) -> None:
        for name in "results.json", "report.html":
            if (self.folder / name).exists() and not self.runs.is_dir():
                raise SettingError(f"{self.folder / name} is not from an earlier run: choose another folder")
        self.runs.mkdir(parents=True, exist_ok=True)

    def read(self, experiment: Experiment) -> list[Numbers]:
        path = self._path(experiment, "json")
        if not path.exists():
            return []
        with contextlib.suppress(ValueError, KeyError, TypeError):
            saved = json.loads(path.read_bytes())
            if saved["format"] == FORMAT and all(type(run["measured"]) is float for run in saved["runs"]):
                return saved["runs"]
        raise DataError(f"{path} is damaged or from another version: delete it to run that experiment again")

    def run(self, experiment: Experiment, seed: int, threads: int | None) -> None:
        checkpoint = self._path(experiment, f"{seed}.checkpoint")
        options: dict[str, Any] = {"threads": threads, "progress": experiment.is_long}
        if experiment.is_long:
            log.info("%s: about %d minutes on one core", experiment.name, round(experiment.seconds / 60))
            options["checkpoint"] = checkpoint
        start = process_time()
        numbers, model = experiment.run(Bench(seed, options))
        runs = [*self.read(experiment), numbers | {"cpu_seconds": process_time() - start}]
        if seed == 0:
            model.save(self._path(experiment, "safetensors"))
        write_atomically(
            self._path(experiment, "json"), json.dumps({"format": FORMAT, "runs": runs}).encode()
        )
        checkpoint.unlink(missing_ok=True)
        log.info("%s, seed %d: %s", experiment.name, seed, format(numbers["measured"], experiment.style))

    def summarise(self) -> dict[str, Result]:
        """Write results.json from all that has finished."""
        found: dict[str, Result] = {}
        for name, experiment in EXPERIMENTS.items():
            if (runs := self.read(experiment)) and experiment.against in (None, *found):
                found[name] = Result(experiment, runs, self._path(experiment, "safetensors"), found)
        summary = json.dumps([result.to_dict() for result in found.values()], indent=1)
        write_atomically(self.folder / "results.json", summary.encode())
        return found

    def _path(self, experiment: Experiment, suffix: str) -> Path:
        return self.runs / f"{experiment.name}.{suffix}"
