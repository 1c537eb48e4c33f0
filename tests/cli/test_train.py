"""`cifre train`, and `evaluate` and `export` on what it saves."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pandas
import pytest
from PIL import Image
from sklearn.datasets import load_wine

from cifre import data, nn


def write_table(name, headings, *columns, european=False):
    text = "\n".join(",".join(map(str, row)) for row in [headings, *zip(*columns, strict=True)])
    Path(name).write_text(text.replace(",", ";").replace(".", ",") if european else text, "utf-8-sig")


def write_wine(name, order=slice(None), **style):
    wine = load_wine()
    headings, columns = ["class", *wine.feature_names], [wine.target_names[wine.target], *wine.data.T]
    write_table(name, headings[order], *columns[order], **style)


def report(result):
    status, out, err = result
    assert status == 0, err
    return json.loads(out)


def test_train_evaluate_and_export_on_mnist(command):
    trained = report(command("train", "mlp30", "--epochs", 1, "--json"))
    assert trained["test_accuracy"] > 0.8 and trained["epochs"] == 1
    assert trained["train_seconds"] > 0 and trained["compile_seconds"] >= 0
    assert [path.name for path in Path().iterdir()] == ["mlp30.safetensors"]

    status, out, _ = command("evaluate", "mlp30.safetensors", "-o", "mistakes.png")
    confusion = np.array([line.split()[1:] for line in out.splitlines()[3:]], int)
    assert confusion.sum(1).tolist() == np.bincount(data.mnist().y_test).tolist()
    assert (status, confusion.trace() / 10_000) == (0, trained["test_accuracy"])
    assert Image.open("mistakes.png").width > 1000

    assert command("export", "mlp30.safetensors", "-o", "mlp30.onnx")[0] == 0
    [labels] = onnxruntime.InferenceSession("mlp30.onnx").run(
        ["labels"], {"x": data.mnist().x_test / np.float32(255)}
    )
    assert np.mean(labels == data.mnist().y_test) == pytest.approx(trained["test_accuracy"], abs=2e-4)


def test_the_shipped_classifier_has_a_name(command):
    assert report(command("evaluate", "digits", "--json"))["test_accuracy"] >= 0.9965


def test_members_make_an_ensemble(command):
    report(command("train", "mlp30", "--epochs", 1, "--members", 2, "--json"))
    assert len(nn.load("mlp30.safetensors").members) == 2


def test_a_european_table_trains_the_same_model_as_a_clean_one(command):
    write_wine("clean.csv")
    write_wine("european.csv", european=True)
    for name in "clean", "european":
        assert (
            report(command("train", "table", "--data", f"{name}.csv", "-o", name, "--json"))["test_accuracy"]
            > 0.9
        )
    assert Path("clean").read_bytes() == Path("european").read_bytes()


def test_evaluate_finds_the_models_columns_and_leaves_out_its_training_rows(command):
    write_wine("wine.csv")
    write_wine("reversed.csv", slice(None, None, -1))
    trained = report(
        command("train", "table", "--data", "wine.csv", "--ignore", "ash", "-o", "model", "--json")
    )
    tested = report(command("evaluate", "model", "--data", "reversed.csv", "--json"))
    assert (tested["samples"], tested["test_accuracy"]) == (36, trained["test_accuracy"])
    assert command("evaluate", "model")[::2] == (
        2,
        "cifre: model does not take MNIST's pictures: name its test data with --data\n",
    )


def test_predict_python_and_onnx_agree_on_new_rows_in_another_order(command):
    wine = load_wine()
    write_wine("wine.csv")
    write_table(
        "new.csv", ["note", *wine.feature_names[::-1]], ["=1+1"] * 178, *wine.data.T[::-1], european=True
    )
    report(command("train", "table", "--data", "wine.csv", "-o", "model", "--json"))
    assert command("predict", "model", "new.csv", "-o", "answers.csv")[0] == 0
    answers = pandas.read_csv("answers.csv", sep=";", decimal=",")
    assert np.mean(answers.predicted == wine.target_names[wine.target]) > 0.97
    assert answers.confidence.between(1 / 3, 1).all() and set(answers.note) == {"'=1+1"}
    assert nn.load("model").predict(answers).tolist() == answers.predicted.tolist()

    assert command("export", "model", "-o", "model.onnx")[0] == 0
    session = onnxruntime.InferenceSession("model.onnx")
    columns = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    [labels] = session.run(["labels"], {"x": answers[columns].to_numpy("float32")})
    assert labels.tolist() == answers.predicted.tolist()


def test_regression_on_columns_of_any_scale(command):
    area, age = np.random.default_rng(0).uniform([30, 0], [200, 0.01], (200, 2)).T
    write_table("houses.csv", ["price", "area", "age"], 3000 * area - 1e7 * age, area, age)
    trained = report(command("train", "regression", "--data", "houses.csv", "--target", "price", "--json"))
    assert trained["test_accuracy"] is None and trained["test_r2"] > 0.99
    tested = report(
        command("evaluate", trained["model"], "--data", "houses.csv", "--json", "-o", "errors.svg")
    )
    assert tested["test_rmse"] == trained["test_rmse"]
    _, out, _ = command("predict", trained["model"], "houses.csv")
    price, *_, predicted = np.loadtxt(out.splitlines()[1:], delimiter=",").T
    assert np.corrcoef(price, predicted)[0, 1] > 0.99
    assert "<svg" in Path("errors.svg").read_text()


def test_a_convnet_on_a_folder_of_pictures(command):
    for i in np.flatnonzero(data.mnist().y_test[:300] < 2):
        folder = Path("pictures", ["ring", "stick"][data.mnist().y_test[i]])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(data.mnist().x_test[i]).resize((30 + i % 5, 30)).save(folder / f"{i}.png")
    assert command("train", "conv2", "--data", "pictures", "--size", 20, "--epochs", 15)[0] == 0
    tested = report(command("evaluate", "conv2.safetensors", "--data", "pictures", "--json"))
    assert (tested["classes"], tested["samples"]) == (["ring", "stick"], 13)
    assert tested["test_accuracy"] > 0.9


def test_nothing_is_replaced_unasked(command):
    write_wine("wine.csv")
    Path("table.safetensors").write_text("precious")
    train = "train", "table", "--data", "wine.csv", "--epochs", 1, "--json"
    assert report(command(*train))["model"] == "table-2.safetensors"
    assert command(*train, "-o", "table.safetensors")[0] == 2
    assert Path("table.safetensors").read_text() == "precious"
    assert report(command(*train, "-o", "table.safetensors", "--overwrite"))["model"] == "table.safetensors"


@pytest.mark.parametrize(
    ("call", "status", "cause"),
    [
        ("train mlp31", 2, "neither a file nor a built-in recipe"),
        ("train mlp30 --target label", 2, "add --data"),
        ("train mlp30 -o nowhere/model", 2, "there is no folder nowhere"),
        ("train mlp30 --device tpu", 2, "device"),
        ("train table --data absent.csv", 1, "there is no file or folder absent.csv"),
        ("train conv2 --data wine.csv", 1, "too small for the network"),
        ("train regression --data wine.csv", 1, "the targets hold text"),
        ("train wild.toml --data wine.csv --target hue --ignore class", 1, "lower the learning rate"),
        ("evaluate wild.toml", 1, "not a cifre model"),
        ("export absent -o model.onnx", 1, "there is no model file"),
        ("export absent -o model.txt", 2, "end model.txt in .onnx"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing_behind(command, call, status, cause):
    write_wine("wine.csv")
    nn.Recipe(
        layers=[{"type": "dense", "units": 1}], loss="quadratic", optimizer={"type": "sgd", "rate": 1}
    ).save("wild.toml")
    found, out, err = command(*call.split())
    assert (found, out) == (status, "")
    assert cause in err.splitlines()[-1]
    assert sorted(path.name for path in Path().iterdir()) == ["wild.toml", "wine.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_a_run_resumes_to_the_same_weights_after_ctrl_c_and_a_kill(command):
    nn.Recipe(
        layers=[{"type": "dense", "units": 16}, "relu", "dropout", {"type": "dense", "units": 10}],
        schedule="cosine",
        validation=0.1,
        patience=8,
        epochs=8,
    ).save("recipe.toml")
    train = "train", "recipe.toml", "--threads", "1", "-o"

    def progress():
        return [path.read_bytes() for path in Path().glob("*.checkpoint")]

    def stop_after_a_checkpoint(how):
        before = progress()
        with subprocess.Popen(
            [sys.executable, "-c", "from cifre.cli import main; main()", *train, "resumed"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background shells ignore it
        ) as process:
            while progress() == before and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(how)
            return process.communicate()[1]

    interrupted = stop_after_a_checkpoint(signal.SIGINT)
    assert "The same command will carry on" in interrupted and "Traceback" not in interrupted
    assert "Resuming after epoch" in stop_after_a_checkpoint(signal.SIGKILL)
    assert not Path("resumed").exists()
    assert "Resuming after epoch" in command(*train, "resumed")[2]
    assert command(*train, "straight")[0] == 0
    assert Path("resumed").read_bytes() == Path("straight").read_bytes()
    assert not progress()
