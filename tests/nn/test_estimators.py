import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from cifre.nn.estimators import NetworkClassifier, NetworkRegressor

IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("kind", [NetworkClassifier, NetworkRegressor])
def test_scikit_learns_own_checks(kind):
    check_estimator(kind((16,), max_iter=30, learning_rate_init=0.02, n_threads=1), on_skip=None)


def test_grid_search_over_a_pipeline_with_named_classes():
    names = np.array(["setosa", "versicolor", "virginica"])[IRIS[1]]
    pipeline = make_pipeline(StandardScaler(), NetworkClassifier(max_iter=60, random_state=0))
    search = GridSearchCV(pipeline, {"networkclassifier__learning_rate_init": [1e-6, 0.01]}, cv=3)
    search.fit(IRIS[0], names)
    assert search.best_params_ == {"networkclassifier__learning_rate_init": 0.01}
    assert search.best_score_ > 0.93
    assert search.predict(IRIS[0][:1]) == ["setosa"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_alpha_shrinks_the_weights_as_it_does_in_scikit_learn(solver):
    x, y = map(scale, load_diabetes(return_X_y=True))
    settings = {"solver": solver, "alpha": 200, "batch_size": len(x), "learning_rate_init": 0.02, "tol": 0}
    ours, theirs = (
        kind(hidden_layer_sizes=(), max_iter=300, n_iter_no_change=300, random_state=0, **settings).fit(x, y)
        for kind in (NetworkRegressor, MLPRegressor)
    )
    np.testing.assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-3)
    np.testing.assert_allclose(ours.intercepts_[0], theirs.intercepts_[0], atol=1e-3)


def test_it_stops_when_the_cost_levels_off():
    model = NetworkClassifier(learning_rate_init=0.02, tol=0.01, n_iter_no_change=3, random_state=0)
    model.fit(scale(IRIS[0]), IRIS[1])
    assert 5 < model.n_iter_ == len(model.loss_curve_) < 100
    assert np.all(-np.diff(model.loss_curve_[-5:]) < 0.01)
    assert model.score(scale(IRIS[0]), IRIS[1]) > 0.9


def test_early_stopping_watches_held_back_samples():
    model = NetworkClassifier(learning_rate_init=0.02, early_stopping=True, dropout=0.1, random_state=0)
    assert cross_val_score(model, scale(IRIS[0]), IRIS[1], cv=3).mean() > 0.7
    history = model.fit(*IRIS).history_
    assert len(history) == history.best.number + 10


@pytest.mark.parametrize(
    "setting", [{"solver": "lbfgs"}, {"activation": "gelu"}, {"max_iter": 0}, {"tol": -1}]
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        NetworkClassifier(**setting).fit(*IRIS)
