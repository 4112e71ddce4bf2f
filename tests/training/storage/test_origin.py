"""A run goes on only with the problem and the code that it began with."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import gymnasium
import numpy as np
import pytest
import stored_cases as cases
from gymnasium.wrappers import StickyAction

import tdlab

cfg = ModuleType("cfg")
cfg.PRICE = 5.0


def sell(stock, order, rng):
    return order, cfg.PRICE * stock, False


def shop(**options):
    return tdlab.Simulator(cases.empty_shelf, sell, states=2, actions=2, **options)


class Shop(cases.Corridor):
    def __init__(self, pay):
        self.pay = pay


def heavy_cart(gravity):
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = gravity
    return env


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


def train(problem, method=None, steps=5, **options):
    return tdlab.train(problem, method, steps=steps, compiled=False, **options)


def test_a_value_read_through_a_module_counts_as_it_was_when_the_run_began(path, monkeypatch):
    run = train(shop())
    monkeypatch.setattr(cfg, "PRICE", 50.0)
    run.save(path)
    for start in run, path:
        with pytest.raises(tdlab.Error, match="different problem"):
            train(run.problem, steps=9, resume=start)
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.load_run(path, shop())
    monkeypatch.undo()
    assert train(shop(), steps=9, resume=path).steps == 9


@pytest.mark.parametrize(
    ("make", "first", "second"),
    [
        (Shop, 1, 100),
        (lambda chance: StickyAction(gymnasium.make("FrozenLake-v1"), chance), 0.1, 0.9),
        (heavy_cart, 12.0, 20.0),
    ],
)
def test_a_changed_environment_is_refused(path, make, first, second):
    env = make(first)
    run = train(env, save=path)
    with pytest.raises(tdlab.Error, match="different problem"):
        train(make(second), steps=9, resume=path)
    copy = pickle.loads(pickle.dumps(run))
    for problem, start in (make(first), path), (env, path), (env, run), (copy.problem, copy):
        assert train(problem, steps=9, resume=start).steps == 9


def test_a_name_and_a_default_discount_are_no_change(path):
    train(shop(name="shop", gamma=0.5), save=path)
    assert train(shop(), steps=9, resume=path).gamma == 0.5
    train(tdlab.Model.from_arrays([[[1]]], [1], axes="sas", name="one", gamma=0.5), save=path)
    assert tdlab.load_run(path, tdlab.Model.from_arrays([[[1]]], [1], axes="sas")).gamma == 0.5


def test_an_edit_to_a_rules_base_class_is_refused(path):
    def define(base):
        return tdlab.method(type("Inheriting", (base,), {}))()

    class Edited(cases.own_rule()):
        def step(self, S, A, R, S2, terminated, truncated):
            return 0

    run = train("cliff", define(cases.own_rule()), save=path)
    edited = define(Edited)
    with pytest.raises(tdlab.Error, match="rule of inheriting has changed"):
        train("cliff", steps=9, resume=path)
    with pytest.raises(tdlab.Error, match="cannot change"):
        train("cliff", edited, steps=9, resume=run)
    define(cases.own_rule())
    assert train("cliff", steps=9, resume=path).steps == 9


def test_a_problem_that_cannot_be_told_opens_but_is_not_resumed(path):
    prices = (float(price) for price in range(10**6))
    problem = tdlab.Simulator(
        cases.empty_shelf, lambda s, a, rng: (a, next(prices), False), states=2, actions=2
    )
    run = train(problem, save=path)
    loaded = tdlab.load_run(path, problem)
    assert np.array_equal(loaded.q, run.q)
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.load_run(path, cases.shop())
    for start in path, run, loaded:
        with pytest.raises(tdlab.Error, match=r"no telling .* prices is a generator"):
            train(problem, steps=9, resume=start)


@pytest.mark.slow
def test_an_unchanged_problem_and_rule_resume_in_a_new_process(tmp_path):
    """Set TDLAB_OTHER_PYTHON to the interpreter of another environment, to resume under that."""
    names = "simulator", "masks", "own-rule", "car"
    for name in names:
        cases.run(name, save=tmp_path / name)
    script = f"""
import tdlab, stored_cases as cases
for name in {names}:
    print(tdlab.train(cases.RUNS[name][0](), resume=name, steps=210, compiled=False).steps)
"""
    folders = Path(cases.__file__).parent, Path(tdlab.__file__).parents[1]
    printed = subprocess.check_output(
        [os.environ.get("TDLAB_OTHER_PYTHON", sys.executable), "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
    )
    assert printed.split() == [b"210"] * len(names)
