"""Model files and checkpoints."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from random_networks import random_case

from cifre import nn
from cifre.errors import CifreError, ModelError

FORMAT_1 = Path(__file__).parent / "format_1"
X = (np.arange(40 * 6 * 6) * 7919 % 256).astype("u1").reshape(40, 6, 6)
Y = np.array(["one", "two", "três"])[np.arange(40) % 3]


class Interruption(Exception):
    pass


def train(checkpoint=None, stop_after=None, rate=0.01, device="cpu"):
    """The files in format_1 came from this run: the checkpoint after one epoch, and the model at the end."""

    def callback(epoch):
        if epoch.number == stop_after:
            raise Interruption

    body = nn.Conv(4, 3), nn.BatchNorm(), nn.Tanh(), nn.Residual(nn.Conv(4, 1)), nn.MaxPool(2), nn.Dense(3)
    network, optimizer = nn.Network(*body), nn.AdamW(rate)
    run = {"checkpoint": checkpoint, "callback": callback, "threads": 2, "device": device}
    network.fit(X, Y, optimizer=optimizer, schedule=nn.Cosine(), epochs=4, batch_size=16, average=0.5, **run)
    return network


def rewritten(source, target, change):
    with safetensors.safe_open(source, "numpy") as file:
        description = json.loads(file.metadata()["cifre"])
    change(description)
    safetensors.numpy.save_file(
        safetensors.numpy.load_file(source), target, {"cifre": json.dumps(description)}
    )
    return target


@pytest.mark.parametrize("seed", range(12))
def test_a_saved_network_gives_the_same_outputs(seed, tmp_path):
    case = random_case(seed)
    case.network.fit(case.x, case.y, epochs=1)
    case.network.notes["by"] = "é"
    case.network.save(tmp_path / "model")
    loaded = nn.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.outputs(case.x), case.network.outputs(case.x))
    assert (repr(loaded), loaded.notes) == (repr(case.network), {"by": "é"})


def test_an_ensemble_in_half_precision(tmp_path):
    ensemble = nn.Ensemble([train(rate=0.01), train(rate=0.02)], "vote")
    ensemble.save(tmp_path / "model", half=True)
    loaded = nn.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.outputs(X), ensemble.outputs(X), atol=5e-3)
    assert (loaded.rule, loaded.classes.tolist()) == ("vote", ["one", "três", "two"])


def test_a_model_of_format_1_still_opens():
    model = nn.load(FORMAT_1 / "model.safetensors")
    np.testing.assert_allclose(model.outputs(X), np.loadtxt(FORMAT_1 / "outputs.txt"), atol=1e-4)


def test_a_checkpoint_of_format_1_still_resumes(tmp_path, caplog):
    (tmp_path / "checkpoint").write_bytes((FORMAT_1 / "checkpoint.safetensors").read_bytes())
    with caplog.at_level("INFO"):
        outputs = train(tmp_path / "checkpoint").outputs(X)
    assert "Resuming after epoch 1" in caplog.text
    np.testing.assert_allclose(outputs, np.loadtxt(FORMAT_1 / "outputs.txt"), atol=5e-3)


@pytest.mark.parametrize("device", ["cpu", "torch"])
def test_a_stopped_run_resumes_to_the_same_weights(device, tmp_path):
    if device == "torch":
        pytest.importorskip("torch")
    with pytest.raises(Interruption):
        train(tmp_path / "checkpoint", stop_after=3, device=device)
    resumed = train(tmp_path / "checkpoint", stop_after=1, device=device).get_weights()
    for name, values in train(device=device).get_weights().items():
        np.testing.assert_array_equal(resumed[name], values)


def test_another_runs_checkpoint_is_refused_and_kept(tmp_path):
    train(tmp_path / "checkpoint")
    content = (tmp_path / "checkpoint").read_bytes()
    with pytest.raises(ModelError, match="differs in its optimizer"):
        train(tmp_path / "checkpoint", rate=0.5)
    assert (tmp_path / "checkpoint").read_bytes() == content


def test_files_that_are_no_models(tmp_path):
    model = FORMAT_1 / "model.safetensors"
    (tmp_path / "cut").write_bytes(model.read_bytes()[:-9])
    (tmp_path / "empty").touch()
    safetensors.numpy.save_file({"w": np.ones(3)}, tmp_path / "foreign")
    causes = {
        tmp_path / "missing": "no model file",
        tmp_path / "cut": "damaged",
        tmp_path / "empty": "not a cifre model",
        tmp_path / "foreign": "not a cifre model",
        FORMAT_1 / "checkpoint.safetensors": "not a cifre model",
        rewritten(model, tmp_path / "newer", lambda d: d.update(format=2)): "newer cifre",
    }
    for path, cause in causes.items():
        with pytest.raises(ModelError, match=cause):
            nn.load(path)


def test_damaged_descriptions_give_our_errors_or_a_working_model(tmp_path):
    junk = [None, -1, 0, 1, 5, 4096, 2**31, 2**70, 1e300, "", "dense", [], [0], [3, None], [[1]], {}, True]
    chance, refused = random.Random(0), 0

    def damage(node):
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if node[key] and isinstance(node[key], dict | list) and chance.random() < 0.85:
            damage(node[key])
        elif chance.random() < 0.15:
            del node[key]
        else:
            node[key] = chance.choice(junk)

    for _ in range(400):
        path = rewritten(FORMAT_1 / "model.safetensors", tmp_path / "m", lambda d: damage(d["networks"]))
        try:
            assert len(nn.load(path).predict(X[:2])) == 2
        except CifreError:
            refused += 1
    assert refused > 300


def test_a_full_disk_leaves_the_old_model(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match=r"No space left.*model"):
        train().save(tmp_path / "model")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
