import json

import numpy as np
import pytest
from fuzzing import count_refusals, damaged_bytes, damaged_values

from cifre import data, nn
from cifre.errors import ModelError


def as_he_saves(*sizes):
    rng = np.random.default_rng(0)
    return {
        "sizes": list(sizes),
        "weights": [rng.normal(size=shape).tolist() for shape in zip(sizes[1:], sizes, strict=False)],
        "biases": [rng.normal(size=(size, 1)).tolist() for size in sizes[1:]],
        "cost": "CrossEntropyCost",
    }


@pytest.mark.parametrize(("name", "encoding"), [("net.json", "utf-8-sig"), ("net", "utf-8")])
def test_it_computes_what_his_feedforward_does(tmp_path, name, encoding):
    saved, pictures = as_he_saves(784, 7, 10), data.mnist().x_test[:5]
    (tmp_path / name).write_text(json.dumps(saved), encoding)
    a = pictures.reshape(5, 784).T / 255
    for w, b in zip(saved["weights"], saved["biases"], strict=True):
        a = 1 / (1 + np.exp(-(w @ a + b)))
    network = nn.load(tmp_path / name)
    np.testing.assert_allclose(network.outputs(pictures), a.T, atol=1e-5)
    assert network.predict(pictures).tolist() == a.argmax(0).tolist()
    assert nn.assess(network, pictures, a.argmax(0)).accuracy == 1
    assert network.loss == nn.CrossEntropy()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sizes": [3, 5, 2]}, "layer 1 do not match"),
        ({"sizes": [3, 4]}, "for each of its sizes"),
        ({"biases": [[[float("nan")]] * 4, [[0]] * 2]}, "not finite"),
        ({"cost": "os.system"}, "cost must be one of"),
    ],
)
def test_a_wrong_file_names_its_fault(tmp_path, change, cause):
    (tmp_path / "net.json").write_text(json.dumps(as_he_saves(3, 4, 2) | change))
    with pytest.raises(ModelError, match=cause):
        nn.load(tmp_path / "net.json")


def test_damaged_files_give_only_clear_errors(tmp_path):
    saved = as_he_saves(3, 2, 2)
    contents = [json.dumps(each).encode() for each in damaged_values(saved, 250)]
    contents += [*damaged_bytes(json.dumps(saved).encode(), 100), b"[" * 100_000, b"3"]
    assert (
        count_refusals(lambda path: nn.load(path).predict([[1.0, 2, 3]]), tmp_path / "n.json", contents) > 200
    )
