import numpy as np
import pytest
from sklearn import metrics

from cifre import nn
from cifre.errors import DataError, ModelError

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(200, 4)), RNG.choice(["a", "b", "c"], 200)
CLASSIFIER = nn.Network(nn.Dense(3), classes=["a", "b", "c"]).build([4])
REGRESSION = nn.Network(nn.Dense(1), loss=nn.Quadratic()).build([4])


def test_classification_against_scikit_learn():
    result, predicted = nn.assess(CLASSIFIER, X, Y), CLASSIFIER.predict(X)
    assert result.accuracy == metrics.accuracy_score(Y, predicted)
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(Y, predicted))
    assert sorted(result.mistakes) == np.flatnonzero(predicted != Y).tolist()
    assert np.all(np.diff(CLASSIFIER.outputs(X).max(1)[result.mistakes]) <= 0)


def test_regression_against_scikit_learn():
    result, both = nn.assess(REGRESSION, X, X[:, 0]), (X[:, 0], REGRESSION.predict(X))
    expected = (
        metrics.root_mean_squared_error(*both),
        metrics.mean_absolute_error(*both),
        metrics.r2_score(*both),
    )
    assert (result.rmse, result.mae, result.r2) == pytest.approx(expected)


def test_one_hot_answers():
    one_hot = Y[:, None] == CLASSIFIER.classes
    assert nn.assess(CLASSIFIER, X, one_hot).accuracy == nn.assess(CLASSIFIER, X, Y).accuracy


def test_a_class_that_the_model_never_met_is_a_mistake():
    result = nn.assess(CLASSIFIER, X[:2], [CLASSIFIER.predict(X)[0], "zebra"])
    assert (result.accuracy, result.classes[-1]) == (0.5, "zebra")


@pytest.mark.parametrize(("model", "y"), [(CLASSIFIER, np.arange(200)), (CLASSIFIER, Y[:5]), (REGRESSION, Y)])
def test_answers_to_another_question_are_refused(model, y):
    with pytest.raises(DataError):
        nn.assess(model, X, y)


def test_a_line_model_is_refused():
    with pytest.raises(ModelError, match="lines of text"):
        nn.assess(nn.Network(nn.Conv(3, 4), loss=nn.CTC("01")).build((4, None)), X, Y)
