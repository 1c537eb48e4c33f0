import ast
import subprocess
import sys
from pathlib import Path

import pytest

import cifre

SOURCE = Path(cifre.__file__).parent
ORDER = [
    "errors",
    "extras",
    "files",
    "cluster",
    "engine",
    "nn",
    "data",
    "reader",
    "experiments",
    "web",
    "cli",
]
FRONTS = {"web", "cli"}


def nodes(part):
    files = (SOURCE / part).rglob("*.py") if (SOURCE / part).is_dir() else [SOURCE / f"{part}.py"]
    return [(file, node) for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]


@pytest.mark.parametrize("part", ORDER)
def test_imports_point_one_way(part):
    above = tuple(f"cifre.{name}." for name in ORDER[ORDER.index(part) + 1 :])
    for file, node in nodes(part):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            assert not any(f"{module}{alias.name}.".startswith(above) for alias in node.names), file


@pytest.mark.parametrize("part", sorted(set(ORDER) - FRONTS))
def test_only_the_fronts_print(part):
    assert not [file for file, node in nodes(part) if isinstance(node, ast.Name) and node.id == "print"]


def test_the_package_and_its_command_load_nothing_heavy():
    code = "import sys, cifre, cifre.cli; print(*{'numpy', 'numba', 'cv2', 'PIL', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
