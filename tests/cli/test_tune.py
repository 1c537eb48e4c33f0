import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from cifre import data, nn
from cifre.nn.tuning import tune

TUNE = "tune", "table", "--data", "spirals.npz", "--epochs", 10


@pytest.fixture(autouse=True)
def spirals(command):
    x, y = data.spirals(40)
    np.savez("spirals.npz", x=x, y=y)


@pytest.fixture
def cluster():
    """A scheduler and one worker, in this process but over real sockets."""
    addresses = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **addresses) as cluster:
        yield cluster


def test_the_winner_of_the_table_is_saved_as_a_recipe_that_trains(command):
    status, out, _ = command(*TUNE, "--jobs", 1)
    [winner] = [line.split() for line in out.splitlines() if line.endswith("winner")]
    assert status == 0 and out.split()[:3] == ["stage", "samples", "rate"]
    optimizer = nn.Recipe.load("table-tuned.toml").optimizer
    assert [optimizer["rate"], optimizer["weight_decay"]] == list(map(float, winner[3:5]))
    assert command("train", "table-tuned.toml", "--data", "spirals.npz")[0] == 0


def test_processes_and_a_cluster_find_what_one_job_does(command, cluster):
    ways = ("--jobs", 1), ("--jobs", 2), ("--cluster", cluster.scheduler_address)
    alone, *others = (command(*TUNE, *way)[:2] for way in ways)
    assert alone[0] == 0 and others == [alone, alone]
    assert len({path.read_text() for path in Path().glob("*.toml")}) == 1
    assert cluster.workers[0].state.executed_count == len(alone[1].splitlines()) - 1


def test_a_killed_worker_loses_and_doubles_no_trial(cluster):
    recipe, dataset = nn.Recipe.load("table"), data.load("spirals.npz")
    start = sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address
    options = "--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"
    with subprocess.Popen([*start, *options], stderr=subprocess.DEVNULL) as worker:
        try:
            with Client(cluster) as client:
                client.wait_for_workers(2, timeout=120)
            samples = dataset.x_train, dataset.y_train
            survived = tune(
                recipe, *samples, cluster=cluster.scheduler_address, callback=lambda trial: worker.kill()
            )
        finally:
            worker.kill()
    outcomes = [
        [(trial.recipe, trial.validation_cost) for trial in tuning.trials]
        for tuning in (survived, tune(recipe, *samples, jobs=1))
    ]
    assert outcomes[0] == outcomes[1]
