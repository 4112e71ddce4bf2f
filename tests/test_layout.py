"""Imports follow the layout, and starting up loads nothing heavy."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tdlab

LAYERS = "core", "methods", "problems", "planning", "training", "studies", "views", "book", "cli"
PACKAGE = Path(tdlab.__file__).parent


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert getattr(node, "level", 0) == 0, f"{path} has a relative import"
            for alias in node.names:
                name = (
                    f"{node.module}.{alias.name}"
                    if isinstance(node, ast.ImportFrom)
                    else alias.name
                )
                if name.split(".")[0] == "tdlab":
                    yield [*name.split("."), "public"][1]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    allowed = (
        {"public", "book", *tdlab.__all__}
        if layer == "book"
        else {*LAYERS[: LAYERS.index(layer) + 1]}
    )
    paths = list((PACKAGE / layer).rglob("*.py"))
    assert paths
    for path in paths:
        exempt = (
            {"core"} if path.name == "__init__.py" else set()
        )  # the figures' index raises errors
        assert set(imported_layers(path)) <= allowed | exempt, path


@pytest.mark.parametrize("arguments", [["-c", "import tdlab"], ["-m", "tdlab", "--help"]])
def test_starting_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "tdlab" in loaded and not loaded & {"numba", "pandas", "numpy", "matplotlib"}
