import json

import numpy as np
import onnx
import onnxruntime
import pytest
from random_networks import random_case

from cifre import nn
from cifre.errors import ModelError
from cifre.nn.catalogue import LAYERS
from cifre.nn.export import to_onnx

RNG = np.random.default_rng(0)
PICTURES, TABLE = RNG.normal(size=(9, 8, 11, 2)).astype("f4"), RNG.normal(50, 20, (60, 3)).astype("f4")
EACH_LAYER = {
    "dense": nn.Dense(5),
    "conv": nn.Conv(3, (3, 2), stride=(2, 1), padding=(1, 0)),
    "max_pool": nn.MaxPool((2, 3), stride=(1, 2)),
    "dropout": nn.Dropout(),
    "batch_norm": nn.BatchNorm(),
    "residual": nn.Residual(nn.Conv(2, 3, padding=1), nn.Tanh()),
    "sigmoid": nn.Sigmoid(),
    "tanh": nn.Tanh(),
    "relu": nn.ReLU(),
    "softmax": nn.Softmax(),
    "step": nn.Step(),
}


def assert_onnxruntime_agrees(model, x):
    proto, options = to_onnx(model), onnxruntime.SessionOptions()
    onnx.checker.check_model(proto, full_check=True)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    outputs, *labels = session.run(None, {"x": np.float32(x / 255 if x.dtype == np.uint8 else x)})
    assert outputs.shape == model.outputs(x).shape
    np.testing.assert_allclose(outputs, model.outputs(x), rtol=1e-3, atol=1e-4)
    assert [each.tolist() for each in labels] == (
        [] if model.classes is None else [model.predict(x).tolist()]
    )
    return session


@pytest.mark.parametrize("name", LAYERS)
def test_every_layer(name):
    network = nn.Network(nn.Conv(2, 1), EACH_LAYER[name], nn.Dense(4), loss=nn.Quadratic())
    weights, rng = network.build(PICTURES.shape[1:]).get_weights(), np.random.default_rng(1)
    network.set_weights({key: w + rng.uniform(0, 0.5, w.shape) for key, w in weights.items() if w.ndim == 1})
    assert_onnxruntime_agrees(network, PICTURES)


@pytest.mark.parametrize("seed", range(16))
def test_random_networks(seed):
    case = random_case(seed)
    assert_onnxruntime_agrees(case.network, case.x)


def test_scaling_goes_with_a_regression():
    network = nn.Network(nn.Dense(4), nn.Tanh(), nn.Dense(1), loss=nn.Quadratic(), standardize=True)
    network.fit(TABLE, TABLE.sum(1) * 1000, epochs=1)
    assert_onnxruntime_agrees(network, TABLE)


@pytest.mark.parametrize("rule", ["mean", "vote"])
@pytest.mark.parametrize(
    ("head", "classes"),
    [([nn.Dense(3)], ["a", "b", "è"]), ([nn.Dense(1), nn.Sigmoid()], [False, True])],
    ids=["named", "yes or no"],
)
def test_ensembles(rule, head, classes):
    members = [nn.Network(*head, classes=classes, seed=seed).build([3]) for seed in range(4)]
    assert_onnxruntime_agrees(nn.Ensemble(members, rule), (TABLE - 50) / 10)


def test_a_line_model_takes_any_width_and_keeps_its_alphabet():
    network = nn.Network(nn.Conv(4, (8, 3)), loss=nn.CTC("012")).build((8, None))
    for width in 5, 11:
        session = assert_onnxruntime_agrees(network, PICTURES[:, :, :width, 0])
    assert json.loads(session.get_modelmeta().custom_metadata_map["alphabet"]) == "012"


def test_python_code_cannot_be_exported():
    with pytest.raises(ModelError, match="Python code"):
        to_onnx(nn.Network(nn.Dense(2), nn.Activation(np.sin, np.cos), nn.Dense(2)).build([3]))
