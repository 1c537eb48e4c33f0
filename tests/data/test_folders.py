import numpy as np
import pytest
from PIL import Image

from cifre import data, nn
from cifre.errors import DataError


def save(folder, names, colour=0, size=(6, 4), mode="L"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new(mode, size, colour).save(folder / name)


def test_each_folder_is_a_class_and_clutter_is_passed_over(tmp_path):
    save(tmp_path, ["cat/a.png", "cat/more/b.PNG"], 10)
    save(tmp_path, ["dog/a.bmp", "dog/b.tif"], 200)
    save(tmp_path, ["dog/.thumbnails/a.png", "__MACOSX/a.png"])
    for clutter in "cat/._a.png", "cat/Thumbs.db", "notes.txt":
        (tmp_path / clutter).write_text("clutter")
    x, y = data.load(tmp_path).unseen_by({})
    assert x.shape == (4, 4, 6)
    assert sorted(zip(y, x[:, 0, 0], strict=True)) == [("cat", 10)] * 2 + [("dog", 200)] * 2


def test_train_and_test_folders_with_numbers_for_names(tmp_path):
    save(tmp_path, ["train/2/a.png", "train/10/a.png", "test/10/a.png"])
    dataset = data.load(tmp_path)
    assert (sorted(dataset.y_train), dataset.y_test.tolist()) == ([2, 10], [10])


def test_a_class_may_be_called_train(tmp_path):
    save(tmp_path, ["train/a.png", "bus/a.png"])
    assert sorted(data.load(tmp_path).unseen_by({}).y) == ["bus", "train"]


def test_colour_depth_and_transparency(tmp_path):
    save(tmp_path, ["red/a.png"], "red", mode="RGB")
    save(tmp_path, ["clear/a.png"], (0, 0, 0, 0), mode="RGBA")
    save(tmp_path, ["deep/a.png"], 0x8000, mode="I;16")
    x, y = data.load(tmp_path).unseen_by({})
    corners = dict(zip(y, x[:, 0, 0].tolist(), strict=True))
    assert corners == {"red": [255, 0, 0], "clear": [255] * 3, "deep": [128] * 3}


def test_mixed_sizes_need_a_size_or_a_model(tmp_path):
    save(tmp_path, ["a/1.png"])
    save(tmp_path, ["b/1.png"], "red", (9, 9), "RGB")
    with pytest.raises(DataError, match="--size"):
        data.load(tmp_path)
    assert data.load(tmp_path, size=(3, 5)).x_train.shape[1:] == (3, 5, 3)
    assert data.load(tmp_path, like=nn.Network(nn.Dense(2)).build((7, 8))).x_train.shape[1:] == (7, 8)


def test_a_broken_picture_is_named(tmp_path):
    save(tmp_path, ["a/1.png"])
    (tmp_path / "a/2.png").write_bytes(np.random.default_rng(0).bytes(50))
    with pytest.raises(DataError, match=r"2\.png cannot be read"):
        data.load(tmp_path)


def test_an_empty_folder_says_what_it_should_hold(tmp_path):
    with pytest.raises(DataError, match="neither IDX files nor a folder of pictures"):
        data.load(tmp_path)
