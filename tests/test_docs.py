"""Runs the examples of the manual and the notebook.

A page's Python blocks run in order in one namespace, in a folder that holds a copy of `examples`. The line
`<!-- no test -->` above a block leaves it out. A comment `# prints: TEXT` must match the block's output.
"""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?<!<!-- no test -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback points into the page
        exec(compile(lines_above + block[1], page, "exec"), namespace)
        output = capsys.readouterr().out
        for promised in re.findall(r"# prints: (.*)", block[1]):
            assert promised in output


def test_the_notebook_shows_its_progress_and_plots_inline(tmp_path):
    notebook = nbformat.read(ROOT / "examples/first_network.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
    assert "epoch 3/3" in str(outputs)
    assert "Warning" not in str([output.get("text") or output.data.get("text/plain") for output in outputs])
