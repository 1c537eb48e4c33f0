import numpy as np
import pytest

from cifre import data, nn
from cifre.data.dataset import Samples
from cifre.errors import DataError
from cifre.nn.tuning import tune

SPIRALS = Samples(*data.spirals(100)).shuffled()
LAYERS = [{"type": "dense", "units": 20, "init": "he"}, "relu", {"type": "dense", "units": "outputs"}]
SLUGGISH = nn.Recipe(layers=LAYERS, optimizer={"type": "sgd", "rate": 1e-5}, epochs=30, batch_size=10)


@pytest.fixture(scope="module")
def tuning():
    return tune(SLUGGISH, *SPIRALS, samples=150, jobs=1)


def test_it_steps_by_tens_on_a_few_samples_then_confirms_on_all(tuning):
    stages = {}
    for trial in tuning.trials:
        stages.setdefault(trial.stage, []).append(trial)
    assert list(stages) == ["rate", "refine", "lambda", "as given", "all data"]
    assert [trial.rate for trial in stages["rate"]][:4] == [0.001, 0.01, 0.1, 1]
    assert {(trial.weight_decay, trial.samples) for trial in stages["rate"]} == {(0, 150)}
    lambdas = [trial.weight_decay * 150 for trial in stages["lambda"]]
    assert lambdas[:3] == pytest.approx([0.1, 1, 10], rel=0.01)
    assert {trial.samples for trial in stages["all data"]} == {250}


def test_the_tuned_recipe_is_better_on_fresh_data(tuning):
    fresh = data.spirals(100, seed=1)
    before, after = (
        nn.assess(each.train(*SPIRALS)[0], *fresh).accuracy for each in (SLUGGISH, tuning.recipe)
    )
    assert before < 0.6 and after > 0.85
    assert tuning.recipe.epochs == tuning.winner.best.number


def test_it_steps_down_from_rates_that_diverge():
    x = np.random.default_rng(0).normal(0, 300, (60, 2))
    recipe = nn.Recipe(layers=LAYERS[2:], loss="quadratic", optimizer={"type": "sgd", "rate": 1}, epochs=10)
    tuning = tune(recipe, x, x[:, 0] / 300 + 0.01, jobs=1)
    assert not tuning.trials[0].epochs
    assert tuning.winner.rate < 1e-4 and tuning.winner.validation_cost < 0.01


def test_too_few_samples():
    with pytest.raises(DataError, match="too few"):
        tune(SLUGGISH, SPIRALS.x[:2], SPIRALS.y[:2])
