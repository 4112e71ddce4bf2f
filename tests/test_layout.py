"""Imports follow the layout, and starting up loads nothing heavy."""

import ast
import graphlib
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import tdlab

LAYERS = (
    *("base", "jit", "mdp", "parts", "methods", "files", "problems", "planning", "training"),
    *("logs", "studies", "views", "book", "cli"),
)
PACKAGE = Path(tdlab.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
# Results draw themselves through the public names, which `tdlab` imports only on first use.
USES_THE_PUBLIC_NAMES = {"tdlab.base.display"}


@cache
def imported(module):
    """The modules of tdlab that a module imports: in functions and for typing too."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return found & MODULES.keys()


def layer_of(module):
    return module.split(".")[:2][-1]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    modules = [module for module in MODULES if layer_of(module) == layer]
    assert modules
    for module in modules:
        allowed = set(LAYERS[: LAYERS.index(layer) + 1])
        if module.startswith(("tdlab.book.figure", "tdlab.book.example")):
            allowed = {"tdlab"}
        elif module in USES_THE_PUBLIC_NAMES:
            allowed.add("tdlab")
        assert set(map(layer_of, imported(module))) <= allowed, module


def test_every_package_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


def test_no_files_import_each_other_in_a_circle():
    graph = {module: imported(module) - {module} for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


@pytest.mark.parametrize("arguments", [["-c", "import tdlab"], ["-m", "tdlab", "--help"]])
def test_starting_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "tdlab" in loaded and not loaded & {"numba", "pandas", "numpy", "matplotlib"}
