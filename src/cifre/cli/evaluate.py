"""`cifre evaluate`."""

import io
import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from cifre.cli import options
from cifre.cli.adapt import print_disagreements
from cifre.cli.tables import print_table
from cifre.errors import SettingError
from cifre.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cifre.nn.assessment import Classification

PLOTS = ".png", ".svg", ".pdf"
MOST_COLUMNS = 20
"""With more classes than this, only the commonest confusions are printed."""


def evaluate(
    file: options.ModelFile,
    data: options.Data = None,
    target: options.Target = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Draw the confusion matrix and a gallery of mistakes."),
    ] = None,
    overwrite: options.Overwrite = False,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Test a model: accuracy, confusion matrix and mistakes.

    A reader is tested on a CSV file of file,text. Give that file in place of MODEL to test the shipped one.
    """
    if output and options.check_output(output, overwrite).suffix.lower() not in PLOTS:
        raise SettingError(f"end {output} in {', '.join(PLOTS)}")

    from cifre import nn
    from cifre.data import load, mnist
    from cifre.data.idx import MNIST_SHAPES
    from cifre.nn.assessment import Classification
    from cifre.reader.adaptation.labels import is_label_file

    if data is None and file.suffix.lower() == ".csv":
        return _evaluate_reader(None, file, output, as_json)
    model = nn.load(file)
    is_line_model = isinstance(model, nn.Network) and isinstance(model.loss, nn.CTC)
    if data and (is_label_file(data) or (is_line_model and data.suffix.lower() == ".csv")):
        return _evaluate_reader(file, data, output, as_json)
    if data is None and model.input_shape not in MNIST_SHAPES:
        raise SettingError(f"{file} does not take MNIST's pictures: name its test data with --data")
    dataset = load(data, target=target, like=model) if data else mnist()
    x, y = dataset.unseen_by(model.notes.get("trained_on", {}))
    which = "the test samples" if len(x) == len(dataset.x_test) else "all the samples"
    typer.echo(f"Testing on {which} of {data or 'MNIST'}", err=True)
    result = nn.assess(model, x, y, threads=threads)
    typer.echo(json.dumps(result.to_dict()) if as_json else f"Test {result}")
    if isinstance(result, Classification) and not as_json:
        _print_confusion(result)
    if output:
        _save(result.plot(), output)
    elif not as_json and result.to_dict().get("mistakes") != 0:
        way = "run cifre predict on the table" if dataset.columns else "add -o mistakes.png"
        typer.echo(f"To see the mistakes, {way}", err=True)


def _evaluate_reader(model: Path | None, labels: Path, output: Path | None, as_json: bool) -> None:
    from cifre.reader.adaptation import scoring

    scores = scoring.evaluate(labels, model)
    typer.echo(json.dumps(scores.to_dict()) if as_json else scores)
    if not as_json:
        print_disagreements("Mistakes, the most confident first", scores.mistakes)
    if output:
        _save(scores.plot(), output)


def _save(figure: "Figure", output: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=output.suffix[1:], dpi=150)
    write_atomically(output, picture.getvalue())


def _print_confusion(result: "Classification") -> None:
    typer.echo()
    if len(result.classes) <= MOST_COLUMNS:
        rows = zip(result.classes, result.confusion, strict=True)
        print_table(["true \\ predicted", *result.classes], ([name, *counts] for name, counts in rows))
    else:
        pairs = Counter(zip(result.truth[result.mistakes], result.predicted[result.mistakes], strict=True))
        print_table(
            ["true", "predicted", "times"], ([*pair, n] for pair, n in pairs.most_common(MOST_COLUMNS))
        )
