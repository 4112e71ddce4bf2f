"""The disk cache, exercised by real processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tdlab

LEARN = """
import logging, sys, tdlab
logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(message)s")
model = tdlab.Model.from_function(lambda s: {0: [(1, 0, 1, False)]}, 0)
print(tdlab.train(model, tdlab.TD(alpha=0.5), gamma=0, steps=1, time_limit=9).values[0])
"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(tdlab.__file__).parent, tmp_path / "tdlab", ignore=ignored)


def start(package, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-c", LEARN]
    return subprocess.Popen(
        command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True
    )


def finish(process):
    """Whether it compiled, and what it learned."""
    lines = process.communicate()[0].splitlines()
    return len(lines) > 1, float(lines[-1])


def test_racing_processes_share_a_cache_that_an_edit_to_a_callee_retires(package):
    racers = [start(package), start(package)]
    assert [finish(racer)[1] for racer in racers] == [0.5, 0.5]
    assert finish(start(package)) == (False, 0.5)
    values = package / "parts/values.py"
    values.write_text(
        values.read_text("utf-8").replace("alpha * (G -", "alpha * (3 * G -"), "utf-8"
    )
    assert finish(start(package)) == (True, 1.5)


def test_nowhere_to_write_a_cache(package):
    for folder in [package, *filter(Path.is_dir, package.iterdir())]:
        (folder / "__pycache__").touch()  # a plain file blocks even the superuser
    blocked = str(package / "__pycache__")
    assert finish(start(package, HOME=blocked, XDG_CACHE_HOME=blocked)) == (True, 0.5)


def test_compilation_can_be_turned_off(package):
    assert finish(start(package, NUMBA_DISABLE_JIT="1")) == (False, 0.5)
