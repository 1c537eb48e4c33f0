import numpy as np
import pytest
from matplotlib.colors import to_rgba

from cifre import data, nn
from cifre.errors import CifreError
from cifre.nn import plots

PICTURES, LABELS = data.mnist().x_test[:60], data.mnist().y_test[:60]
CONVNET = nn.Network(nn.Conv(3, 5), nn.MaxPool(2), nn.ReLU(), nn.Dense(10), classes=range(10)).build((28, 28))


def pictures_in(plot):
    return [np.asarray(image.get_array()) for axes in plot.axes for image in axes.images]


def test_a_history_shows_its_curves_and_displays_in_a_notebook():
    plot = nn.History([nn.Epoch(1, 0.9, 0, 0.8, 0.5), nn.Epoch(2, 0.4, 0, 0.6, 0.7)]).plot()
    curves = [list(line.get_ydata()) for axes in plot.axes for line in axes.lines]
    assert curves == [[0.9, 0.4], [0.8, 0.6], [0.5, 0.7]]
    assert plot._repr_png_().startswith(b"\x89PNG")


def test_filters_are_the_first_weights():
    np.testing.assert_array_equal(
        pictures_in(plots.plot_filters(CONVNET))[2], CONVNET.layers[0].weights[:, :, 0, 2]
    )


def test_feature_maps_are_the_pooled_activations():
    loop = nn.Loop(CONVNET)
    loop.forward(PICTURES[:1])
    digit, *maps = pictures_in(plots.plot_feature_maps(CONVNET, PICTURES[0], count=3))
    np.testing.assert_array_equal(digit, PICTURES[0])
    np.testing.assert_allclose(np.stack(maps, -1), loop.activations[2][0], atol=1e-5)


def test_regions_lie_the_right_way_round():
    network = nn.Network(nn.Dense(2), classes=[0, 1]).build([2])
    network.layers[0].weights = [[-1, 1], [0, 0]]
    [regions] = pictures_in(plots.plot_regions(network, [[-1, -1], [1, 1]], [0, 1]))
    assert [tuple(regions[0, column]) for column in (0, -1)] == list(map(to_rgba, plots.COLOURS[:2]))


def test_an_ensembles_spread():
    members = [nn.Network(nn.Dense(1), loss=nn.Quadratic()).build([1]) for _ in range(2)]
    members[0].layers[0].weights, members[1].layers[0].weights = 1, 5
    _, deviation, variance = plots.plot_spread(nn.Ensemble(members), [0], [0], (0, 3)).axes
    assert [axes.lines[0].get_ydata()[-1] for axes in (deviation, variance)] == pytest.approx([6, 36])


def test_the_gallery_names_the_most_confident_mistake_first():
    result = nn.assess(CONVNET, PICTURES, LABELS)
    worst, titles = result.mistakes[0], [axes.get_title() for axes in result.plot().axes]
    assert titles[1] == f"{LABELS[worst]} → {result.predicted[worst]}"


def test_class_names_are_not_taken_for_formulas():
    network = nn.Network(nn.Dense(2), classes=["$\\oops$", "$1"]).build([2])
    assert nn.assess(network, np.eye(2), network.classes).plot()._repr_png_()


@pytest.mark.parametrize(
    "draw",
    [
        plots.plot_filters,
        lambda network: plots.plot_feature_maps(network, [1, 2, 3]),
        lambda network: plots.plot_regions(network, np.eye(3), [0, 1, 1]),
        lambda network: plots.plot_hidden(network, np.eye(3), [0, 1, 1]),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw):
    with pytest.raises(CifreError):
        draw(nn.Network(nn.Dense(2)).build([3]))
