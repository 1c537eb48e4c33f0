import numpy as np
import pytest

from cifre import nn
from cifre.errors import SettingError

X = np.zeros((2, 1))


def constant(*biases, **settings):
    network = nn.Network(nn.Dense(len(biases)), **settings).build((1,))
    network.layers[0].biases = biases
    return network


@pytest.mark.parametrize(("rule", "winner"), [("mean", 0), ("vote", 1)])
def test_one_sure_member_against_two_doubtful_ones(rule, winner):
    members = constant(9, 0), constant(0, 0.1), constant(0, 0.1)
    assert nn.Ensemble(members, rule).predict(X).tolist() == [winner] * 2


def test_a_tied_vote_goes_to_the_surer_member():
    assert nn.Ensemble([constant(1, 0), constant(0, 2)], "vote").predict(X).tolist() == [1, 1]


def test_regression_gives_the_mean_and_the_spread():
    ensemble = nn.Ensemble(constant(value, loss=nn.Quadratic()) for value in (1, 5))
    assert [f(X).tolist() for f in (ensemble.predict, ensemble.variance, ensemble.std)] == [
        [3, 3],
        [4, 4],
        [2, 2],
    ]


def test_members_must_have_the_same_classes():
    with pytest.raises(SettingError, match="same classes"):
        nn.Ensemble([constant(0, 0, classes=["a", "b"]), constant(0, 0, classes=["b", "a"])])
