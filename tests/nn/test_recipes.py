from dataclasses import asdict, replace

import numpy as np
import pytest
import tomli_w
from fuzzing import count_refusals, damaged_bytes, damaged_values

from cifre import data, nn
from cifre.errors import DataError, SettingError

X, Y = data.mnist().x_train[:600], data.mnist().y_train[:600]
DENSE = {"type": "dense", "units": "outputs"}
EVERYTHING = nn.Recipe(
    layers=[
        {"type": "conv", "filters": 2, "kernel": [3, 2], "stride": 2, "padding": 1, "init": "he"},
        "batch_norm",
        {"type": "max_pool", "size": 2},
        {"type": "residual", "layers": ["tanh"]},
        {"type": "dropout", "rate": 0.1},
        DENSE,
    ],
    loss={"type": "log_likelihood", "smoothing": 0.1},
    optimizer={"type": "sgd", "rate": 0.1, "momentum": 0.9, "weight_decay": 1e-4, "l1": 1e-5},
    schedule={"type": "stairs", "drops": 1},
    epochs=2,
    batch_size="all",
    validation=0.2,
    patience=1,
    average=0.5,
    augment={"rotation": 10},
    shifts=True,
    rotations=[15],
    yes=1,
    members=2,
    rule="vote",
)


def test_a_recipe_trains_the_same_weights_as_the_python_calls():
    trained, _ = replace(nn.Recipe.load("mlp30"), epochs=1).train(X, Y, seed=3, threads=1)
    layers = nn.Dense(30, init="normal"), nn.Sigmoid(), nn.Dense(10, init="normal"), nn.Sigmoid()
    network = nn.Network(*layers, loss=nn.Quadratic(), seed=3)
    network.fit(X[:500], Y[:500], optimizer=nn.SGD(3), epochs=1, batch_size=10, threads=1)
    np.testing.assert_equal(trained.get_weights(), network.get_weights())
    assert network.parameter_count == 23_860


@pytest.mark.parametrize("recipe", [*map(nn.Recipe.load, nn.Recipe.names()), EVERYTHING])
def test_saving_and_loading_changes_nothing(tmp_path, recipe):
    recipe.save(tmp_path / "recipe.toml")
    assert nn.Recipe.load(tmp_path / "recipe.toml") == recipe


def test_every_key_at_once():
    model, histories = EVERYTHING.train(X[:20], Y[:20])
    assert (len(model.members), model.rule, list(map(len, histories))) == (2, "vote", [2, 2])
    first, second = (member.layers[0].weights for member in model.members)
    assert not np.array_equal(first, second)


def test_one_sigmoid_answers_is_it_a_nine(tmp_path):
    recipe = nn.Recipe(
        layers=[{"type": "dense", "units": 1}, "sigmoid"], yes=9, optimizer={"type": "adam", "rate": 0.01}
    )
    recipe.train(X, Y)[0].save(tmp_path / "nine")
    model, x, y = nn.load(tmp_path / "nine"), data.mnist().x_test[:1000], data.mnist().y_test[:1000]
    assert model.predict(x).tolist() == (model.outputs(x)[:, 0] >= 0.5).tolist()
    assert nn.assess(model, x, y).accuracy == np.mean(model.predict(x) == (y == 9)) > np.mean(y != 9) + 0.02


def test_a_perceptron_learns_nand():
    recipe = nn.Recipe(
        layers=[{"type": "dense", "units": 1}, "step"], optimizer={"type": "sgd", "rate": 0.1}, epochs=60
    )
    x, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([1, 1, 1, 0])
    assert recipe.train(x, y)[0].predict(x).tolist() == y.tolist()


@pytest.mark.parametrize("names", [[10, 20, 30], ["a", "b", "c"]])
def test_the_outputs_follow_the_classes_in_the_data(names):
    model, _ = nn.Recipe(layers=[DENSE], epochs=1).train(X[:30], np.resize(names, 30))
    assert model.classes.tolist() == names


@pytest.mark.parametrize(
    ("recipe", "y", "cause"),
    [
        (nn.Recipe.load("table"), [0.5, 1, 2], "use the recipe `regression`"),
        (nn.Recipe.load("table"), [1, 1, 1], "at least two classes"),
        (nn.Recipe.load("regression"), ["1", "2", "many"], "such as 'many'"),
        (nn.Recipe(layers=[DENSE], yes="cat"), [1, 2, 3], "'cat', which no sample has"),
    ],
)
def test_data_that_does_not_suit_the_recipe(recipe, y, cause):
    with pytest.raises(DataError, match=cause):
        recipe.train(np.eye(3), np.array(y))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epochs = 3", "needs the setting 'layers'"),
        ('layers = ["relu"]\nepoch = 3', "no setting 'epoch'; it takes layers"),
        ('layers = ["relu", "dense"]', r"layer 2 \(dense\) needs the setting 'units'"),
        ('layers = ["gelu"]', "must be one of dense, conv"),
        ('layers = ["relu"]\npatience = 3', "needs a `validation` share"),
        ("layers = [", "not valid TOML"),
    ],
)
def test_a_wrong_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(SettingError, match=cause):
        nn.Recipe.load(tmp_path / "recipe.toml")


def test_an_unknown_name_is_answered_with_the_known_ones():
    with pytest.raises(SettingError, match="conv2, mlp100, mlp30"):
        nn.Recipe.load("mlp")


@pytest.mark.filterwarnings("error")
def test_damaged_recipes_give_only_clear_errors(tmp_path):
    def train(path):
        replace(nn.Recipe.load(path), epochs=1, members=1).train(X[:5, :8, :8], np.arange(5) % 2, threads=1)

    contents = [
        tomli_w.dumps(table).encode()
        for table in damaged_values(asdict(EVERYTHING) | {"standardize": True}, 300)
    ]
    contents += damaged_bytes(tomli_w.dumps(asdict(EVERYTHING)).encode(), 100)
    assert count_refusals(train, tmp_path / "recipe.toml", contents) > 250
