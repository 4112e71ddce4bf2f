"""Every public name is documented, and its examples run."""

import doctest
import inspect
import shutil
from pathlib import Path

import pytest

import tdlab


@pytest.mark.parametrize("name", tdlab.__all__)
def test_a_public_name_explains_its_parameters_and_its_examples_run(name, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    thing = getattr(tdlab, name)
    doc = inspect.getdoc(thing)
    assert "Examples\n--------" in doc
    if inspect.isfunction(thing) or "Parameters\n" in doc:
        assert [it for it in inspect.signature(thing).parameters if it not in doc] == []

    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    globs = {"tdlab": tdlab, "__name__": "examples"}
    results = [runner.run(it) for it in doctest.DocTestFinder().find(thing, name, globs=globs)]
    assert sum(it.attempted for it in results) and not sum(it.failed for it in results)
