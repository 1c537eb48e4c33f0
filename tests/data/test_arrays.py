"""IDX folders and .npz files."""

import gzip
import hashlib
import io
import struct

import numpy as np
import pytest
from fuzzing import count_refusals, damaged_bytes

from cifre import data
from cifre.data.idx import read_idx
from cifre.errors import DataError, SettingError

PICTURES = np.random.default_rng(0).integers(256, size=(10, 5, 6), dtype=np.uint8)
LABELS = np.arange(10, dtype=np.uint8)


def idx(array, code=0x08):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def npz(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def assert_holds_the_pictures(x, y):
    assert x.dtype == np.uint8
    np.testing.assert_array_equal(x[y.argsort()], PICTURES)


def test_mnist_is_the_original():
    mnist = data.mnist()
    assert hashlib.md5(idx(mnist.x_train)).hexdigest() == "6bbc9ace898e44ae57da46a324031adb"
    assert mnist.y_train[:5].tolist() == [5, 0, 4, 1, 9]
    assert mnist.y_test[:5].tolist() == [7, 2, 1, 0, 4]
    assert mnist.x_test.shape == (10_000, 28, 28)


@pytest.mark.parametrize(("ending", "pack"), [("-idx{}-ubyte.gz", gzip.compress), (".idx{}-ubyte", bytes)])
def test_an_idx_folder_keeps_its_own_test_set(tmp_path, ending, pack):
    for part, count in ("train", 10), ("t10k", 3):
        (tmp_path / f"{part}-images{ending.format(3)}").write_bytes(pack(idx(PICTURES[:count])))
        (tmp_path / f"{part}-labels{ending.format(1)}").write_bytes(pack(idx(LABELS[:count])))
    dataset = data.load(tmp_path)
    assert_holds_the_pictures(dataset.x_train, dataset.y_train)
    np.testing.assert_array_equal(dataset.x_test, PICTURES[:3])


def test_idx_numbers_are_big_endian(tmp_path):
    (tmp_path / "values").write_bytes(idx(np.array([1.5, -2], ">f4"), 0x0D))
    assert read_idx(tmp_path / "values").tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "lacks the IDX file of the train labels"),
        (idx(LABELS[:9]), "10 samples and 9 answers"),
        (idx(LABELS)[:-1], "cut short"),
        (struct.pack(">HBB2I", 0, 8, 2, 2**31, 2**31), "up to 2 GB"),
        (b"<html>Not found</html>", "not an IDX file"),
    ],
)
def test_a_broken_idx_folder_names_its_fault(tmp_path, labels, cause):
    (tmp_path / "train-images-idx3-ubyte").write_bytes(idx(PICTURES))
    if labels:
        (tmp_path / "train-labels-idx1-ubyte").write_bytes(labels)
    with pytest.raises(DataError, match=cause):
        data.load(tmp_path)


@pytest.mark.parametrize(("ending", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_damaged_idx_gives_only_clear_errors(tmp_path, ending, pack):
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(idx(LABELS))
    path, contents = (
        tmp_path / f"train-images-idx3-ubyte{ending}",
        damaged_bytes(pack(idx(PICTURES)), 200, 30),
    )
    assert count_refusals(lambda _: data.load(tmp_path), path, contents) > 100


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": PICTURES, "y": LABELS},
        {"X": PICTURES.astype(float), "Y": LABELS[:, None]},
        {"x": PICTURES, "y": np.eye(10)},
        {"x": PICTURES, "y": LABELS.astype("S")},
    ],
    ids=["plain", "floats and a column", "one-hot", "byte strings"],
)
def test_npz_in_its_usual_forms(tmp_path, arrays):
    np.savez(tmp_path / "set.npz", **arrays)
    dataset = data.load(tmp_path / "set.npz")
    assert (len(dataset.x_train), len(dataset.x_test)) == (8, 2)
    assert_holds_the_pictures(*dataset.unseen_by({}))


def test_npz_with_a_test_set_and_channels_first(tmp_path):
    x = np.stack([PICTURES] * 3, 1)
    np.savez(tmp_path / "set.npz", x_train=x, y_train=LABELS, x_test=x[:2], y_test=LABELS[:2])
    np.testing.assert_array_equal(data.load(tmp_path / "set.npz").x_test[..., 1], PICTURES[:2])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": PICTURES}, "has no array 'x'.* and has images"),
        ({"x": PICTURES, "y": np.array([print] * 10)}, "plain arrays"),
        ({"x": np.full((10, 2), np.nan), "y": LABELS}, "NaN in sample 0"),
        ({"x": PICTURES, "y": np.array(3)}, "y must be"),
        ({"x": PICTURES[:0], "y": LABELS[:0]}, "0 samples"),
        (
            {"x_train": PICTURES, "y_train": LABELS, "x_test": PICTURES[:, :2], "y_test": LABELS},
            "differ in shape",
        ),
    ],
)
def test_a_wrong_npz_names_its_fault(tmp_path, arrays, cause):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(DataError, match=cause):
        data.load(tmp_path / "set.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damaged_npz_gives_only_clear_errors(tmp_path, save):
    contents = damaged_bytes(npz(save, x=PICTURES, y=LABELS), 200)
    assert count_refusals(data.load, tmp_path / "set.npz", contents) > 100


def test_options_for_other_kinds_of_data_are_refused(tmp_path):
    np.savez(tmp_path / "set.npz", x=PICTURES, y=LABELS)
    for options in {"target": "label"}, {"size": (8, 8)}:
        with pytest.raises(SettingError):
            data.load(tmp_path / "set.npz", **options)
