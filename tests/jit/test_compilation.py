"""The cache of compiled code: what retires an entry, and what a damaged one costs."""

import errno
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import FunctionType

import numpy as np
import pytest
from numba.core import config
from probing import Probe, caller

import tdlab
from tdlab.jit import cache, compilation, machine
from tdlab.jit.compilation import kernel
from tdlab.jit.packing import Packed
from tdlab.jit.shapes import cache_key


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "tdlab"


@pytest.fixture
def afresh(folder, caplog, monkeypatch):
    """Calls a function as a new process would, and says also whether it had to compile."""

    def call(function, argument):
        monkeypatch.setattr(compilation, "_results", {})
        machine._entry.cache_clear()
        caplog.clear()
        with caplog.at_level(logging.INFO, "tdlab.compilation"):
            return function(argument), bool(caplog.records)

    return call


def total(numbers):
    return numbers[0] + numbers[1]


def summed(numbers):
    own = FunctionType(total.__code__, {"__name__": "tdlab.jit"})
    return kernel(own)(np.array(numbers))


@pytest.mark.parametrize(
    "damage",
    [lambda it: b"", lambda it: it[: len(it) // 2], lambda it: it[:999] + bytes(999) + it[1998:]],
    ids=["empty", "cut", "zeroed"],
)
def test_a_damaged_file_is_compiled_again(afresh, folder, damage):
    assert [afresh(summed, [1, 2]) for _ in range(2)] == [(3, True), (3, False)]
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [afresh(summed, [1, 2]) for _ in range(2)] == [(3, True), (3, False)]


def test_a_full_disk_costs_only_time(afresh, folder, monkeypatch):
    def fill(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert [afresh(summed, [1, 2]) for _ in range(2)] == [(3, True), (3, True)]
    assert not list(folder.iterdir())


def test_nowhere_to_write(afresh, folder):
    folder.touch()  # a plain file blocks even the superuser
    assert afresh(summed, [1, 2]) == (3, True)


def test_a_file_under_another_name_is_not_trusted(folder):
    cache.write("one", b"code")
    (folder / "one.nbc").rename(folder / "other.nbc")
    assert cache.read("other") is None


def test_what_was_used_longest_ago_is_pruned(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2500)
    for used, key in enumerate(["kept", "pruned"]):
        cache.write(key, bytes(1000))
        os.utime(folder / f"{key}.nbc", (used, used))
    cache.read("kept")
    cache.write("new", bytes(1000))
    assert sorted(path.stem for path in folder.iterdir()) == ["kept", "new"]


def test_users_code_is_cached_and_never_stale(afresh):
    def outcome(text, **values):
        return afresh(lambda n: caller(eval(f"lambda n, rng: {text}", values))(n), 3)

    assert outcome("n * pay", pay=2.0) == (6, True)
    assert outcome("n * pay", pay=5.0) == (15, False)
    assert outcome("n + pay", pay=5.0) == (8, True)
    assert outcome("pay(n)", pay=lambda n: n + 1) == (4, True)
    assert outcome("pay(n)", pay=lambda n: n + 2) == (5, True)


def test_only_the_code_that_is_reached_is_in_the_key(monkeypatch):
    from tdlab.parts.randomness import Random

    def key():
        return cache_key(Packed(Random()).shape, "uniform", machine._enter)

    def edit(name):
        method = getattr(Random, name)
        monkeypatch.setattr(method, "__code__", (lambda self: 4).__code__)

    before = key()
    edit("below")
    assert key() == before
    edit("bits")
    assert key() != before


def test_a_users_exception_class_keeps_its_code_off_the_disk():
    class StockError(Exception):
        pass

    def step(n, rng):
        raise StockError

    assert not cache_key(Packed(Probe(step)).shape, "call", machine._enter)[1]


DRAW = """
import logging, sys
logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(message)s")
from tdlab.jit.machine import Machine
from tdlab.parts.randomness import Random
print(Machine(Random()).method("below", int)((1,)))
"""


def start(where, **variables):
    environment = os.environ | variables
    return subprocess.Popen(
        [sys.executable, "-c", DRAW], cwd=where, env=environment, stdout=subprocess.PIPE, text=True
    )


def compiles(process):
    *log, drawn = process.communicate()[0].splitlines()
    assert drawn == "0"
    return bool(log)


@pytest.mark.slow
def test_racing_processes_and_another_copy_of_the_package_share_the_cache(tmp_path):
    shared = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert any([compiles(racer) for racer in [start(tmp_path, **shared) for _ in range(2)]])  # noqa: C419
    copy = shutil.copytree(Path(tdlab.__file__).parent, tmp_path / "tdlab")
    path = copy / "parts/randomness.py"
    path.write_text(f"# A comment.\n{path.read_text('utf-8')}", "utf-8")
    assert not compiles(start(tmp_path, **shared))


def test_compilation_can_be_turned_off(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "DISABLE_JIT", 1)  # as `.numba_config.yaml` sets it
    assert compilation.disabled() and machine.Machine(Probe(None)).packed is None
    assert summed([2**62, 1.0]) == 2**62 + 1.0


@pytest.mark.slow
def test_a_file_of_settings_can_turn_it_off(tmp_path):
    pytest.importorskip("yaml")  # which Numba needs to read the file
    (tmp_path / ".numba_config.yaml").write_text("disable_jit: 1")
    assert not compiles(start(tmp_path, NUMBA_CACHE_DIR=str(tmp_path)))
