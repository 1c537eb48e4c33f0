import numpy as np
import pytest

from cifre import nn

SIDE, SPOT = 41, np.array([10, 20])
"""One blob, ten pixels above the centre."""


def distorted(**limits):
    """Where the blob lands in 300 pictures as the first layer sees them, and how much ink it has."""
    seen, places = [], np.indices((SIDE, SIDE))
    blob = np.exp(-((places - SPOT[:, None, None]) ** 2).sum(0) / 4)
    spy = nn.Activation(lambda z: seen.append(z[..., 0]) or z, np.ones_like)
    network = nn.Network(spy, nn.Dense(2))
    network.fit([blob] * 100, np.arange(100) % 2, epochs=3, augment=nn.Augment(**limits))
    pictures = np.concatenate(seen)
    ink = pictures.sum((1, 2))
    return np.einsum("nij,aij->na", pictures, places) / ink[:, None], ink / blob.sum()


def test_no_limits_change_nothing():
    centres, ink = distorted()
    np.testing.assert_allclose(centres - SPOT, 0, atol=1e-4)
    np.testing.assert_allclose(ink, 1, atol=1e-4)


def test_shifts_are_uniform_and_new_in_each_epoch():
    centres, ink = distorted(shift=3)
    assert 2.9 < np.abs(centres - SPOT).max() <= 3.001
    np.testing.assert_allclose((centres - SPOT).std(0), 3**0.5, rtol=0.1)
    np.testing.assert_allclose(ink, 1, atol=1e-3)
    assert len(np.unique(centres.round(4), axis=0)) == 300


def test_rotation_turns_about_the_centre():
    up, across = (SIDE // 2 - distorted(rotation=30)[0]).T
    np.testing.assert_allclose(np.hypot(up, across), 10, atol=0.05)
    assert 29 < np.degrees(np.abs(np.arctan2(across, up))).max() < 30.3


@pytest.mark.parametrize(("limits", "reach"), [({"shear": 0.2}, (0, 2)), ({"scale": 0.2}, (2.5, 0))])
def test_shear_and_scale_move_a_point_by_its_distance_from_the_centre(limits, reach):
    np.testing.assert_allclose(np.abs(distorted(**limits)[0] - SPOT).max(0), reach, atol=0.1)


def test_elastic_moves_stay_within_their_limit():
    assert 1.5 < np.abs(distorted(elastic=2)[0] - SPOT).max() < 2.1


def test_expanding_adds_shifted_and_turned_copies():
    x = np.arange(18, dtype="u1").reshape(2, 3, 3)
    pictures, labels = nn.expand(x, ["a", "b"], shifts=[(1, 0)], rotations=[90])
    assert labels.tolist() == list("ababab")
    np.testing.assert_array_equal(pictures[2], [[0, 0, 0], [0, 1, 2], [3, 4, 5]])
    np.testing.assert_array_equal(pictures[4:], np.rot90(x, axes=(1, 2)))
