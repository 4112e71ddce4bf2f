"""Imports follow the layout, and starting up loads nothing heavy."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tdlab

LAYERS = (
    *("base", "jit", "mdp", "parts", "methods", "files", "problems", "planning", "training"),
    *("logs", "studies", "views", "book", "cli"),
)
PACKAGE = Path(tdlab.__file__).parent


def imported(path):
    """The layers and public names that a file imports; "tdlab" for the package itself."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert getattr(node, "level", 0) == 0, f"{path} has a relative import"
            source = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{source}{alias.name}".split(".") for alias in node.names)
            yield from (name[:2][-1] for name in names if name[0] == "tdlab")


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    paths = list((PACKAGE / layer).rglob("*.py"))
    assert paths
    for path in paths:
        is_figure = layer == "book" and path.name != "__init__.py"
        allowed = {"tdlab"} if is_figure else set(LAYERS[: LAYERS.index(layer) + 1])
        assert set(imported(path)) <= allowed, path


@pytest.mark.parametrize("arguments", [["-c", "import tdlab"], ["-m", "tdlab", "--help"]])
def test_starting_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "tdlab" in loaded and not loaded & {"numba", "pandas", "numpy", "matplotlib"}
