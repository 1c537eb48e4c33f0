import numpy as np

from cifre import data
from cifre.data.dataset import Dataset, Samples

SORTED = Samples(np.arange(100.0)[:, None], np.repeat([0, 1, 2], [60, 30, 10]))
SORTED.x.flags.writeable = False  # so that each test shuffles a copy


def test_a_sorted_table_is_split_fairly_and_without_overlap():
    dataset = Dataset.of(SORTED)
    assert np.bincount(dataset.y_test).tolist() == [12, 6, 2]
    assert sorted([*dataset.x_train[:, 0], *dataset.x_test[:, 0]]) == list(range(100))
    np.testing.assert_array_equal(SORTED.y[dataset.x_train[:, 0].astype(int)], dataset.y_train)


def test_a_model_is_tested_on_what_was_held_out_or_on_all_of_a_new_file():
    notes = Dataset.of(SORTED).describe()
    assert len(Dataset.of(SORTED).unseen_by(notes).x) == 20
    assert len(Dataset.of(Samples(SORTED.x + 0.5, SORTED.y)).unseen_by(notes).x) == 100


def test_clean_spirals_follow_their_formula():
    x, y = data.spirals(5, classes=4, noise=0)
    assert y.tolist() == [label for label in range(4) for _ in range(5)]
    np.testing.assert_allclose(x[[0, 2, 4, 9]], [[0, 0], [0.5, 0], [0, -1], [-1, 0]], atol=1e-6)


def test_the_cubics_noise_only_adds():
    x, y = data.cubic()
    noise = y - x[:, 0] ** 3
    assert (x[0], x[-1]) == (-1, 1)
    assert 0 <= noise.min() < 0.02 and 0.28 < noise.max() < 0.3
