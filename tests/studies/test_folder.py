import json
import re
import subprocess
import sys
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest

import tdlab

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
PYTHON = {"episodes": 2, "seeds": 2, "compiled": False, "workers": 1}


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def rerun(*arguments, **options):
    """A study, and the fractions that it reported. It reports none if it made no run."""
    done = []
    return tdlab.compare(*arguments, progress=done.append, **options), done


def lowest(run):
    return {"lowest": run.values.min(), "steps": run.steps}


@pytest.mark.parametrize("measure", [None, lowest])
def test_a_stopped_study_resumes_without_repeating_work(tmp_path, small_blocks, stop_past, measure):
    own = {"alpha": [0.1, 0.5], "episodes": 30, "seeds": 10, "workers": 1, "measure": measure}
    with pytest.raises(KeyboardInterrupt):
        tdlab.compare("cliff", SARSA, out=tmp_path, progress=stop_past(0.35), **own)
    with (tmp_path / "progress.jsonl").open("a") as journal:
        journal.write("\n[1, 8, [[-3")
    resumed, done = rerun("cliff", SARSA, out=tmp_path, **own)
    whole = tdlab.compare("cliff", SARSA, **own)
    assert done == pytest.approx([0.5, 0.6, 0.7, 0.8, 0.9, 1])
    assert resumed.curves.equals(whole.curves) and resumed.runs.equals(whole.runs)
    written = pd.read_csv(tmp_path / "summary.csv", float_precision="round_trip")
    assert written["mean"].tolist() == whole.summary["mean"].tolist()


def test_a_block_with_any_changed_digit_is_run_again(tmp_path, small_blocks):
    own = {"episodes": 2, "seeds": 6, "workers": 1, "out": tmp_path}
    whole, path = tdlab.compare("cliff", SARSA, **own), tmp_path / "progress.jsonl"
    _, first, second, third = path.read_text().split("\n")
    for digit in list(re.finditer(r"\d", second))[::9]:
        changed = f"{second[: digit.start()]}{(int(digit[0]) + 1) % 10}{second[digit.end() :]}"
        path.write_text("\n".join([first, changed, third]))
        study, done = rerun("cliff", SARSA, **own)
        assert done == [1] and study.runs.equals(whole.runs) and study.curves.equals(whole.curves)


@pytest.mark.parametrize(
    "change",
    [
        *({"seeds": 3}, {"alpha": 0.3}, {"alpha": "visits:1"}, {"gamma": 0.5}, {"episodes": 3}),
        *({"problem": "windy"}, {"time_limit": 9}, {"measure": "length"}, {"score": "final"}),
        *({"points": 1}, {"initial": np.ones(48)}, {"problem": ["cliff", "windy"]}, {"n": [1, 2]}),
    ],
    ids=lambda change: str(change)[:30],
)
def test_another_studys_folder_is_never_overwritten(tmp_path, change):
    own = {"problem": "cliff", "methods": SARSA, "episodes": 2, "seeds": 2, "out": tmp_path}
    tdlab.compare(**own)
    before = contents(tmp_path)
    with pytest.raises(tdlab.Error, match="different study: they differ in"):
        tdlab.compare(**own | change)
    assert before == contents(tmp_path)


def shop(price):
    def reset(rng):
        return 0

    def step(state, action, rng):
        return 0, price(), True

    return tdlab.Simulator(reset, step, states=1, actions=2)


def priced_simulator(number):
    config = SimpleNamespace(PRICE=number)
    return shop(lambda: config.PRICE), SARSA


def wrapped_environment(number):
    env = gymnasium.wrappers.StickyAction(gymnasium.make("FrozenLake-v1"), number / 100)
    return env, SARSA


def inherited_step(number):
    class Base(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            self.Q.move(S, A, R * number, 0.5)
            return self.policy.choose(self.Q, S2)

    class Derived(Base):
        pass

    return tdlab.load("cliff", time_limit=5), tdlab.method(Derived)(alpha=0.5, epsilon=0.1)


@pytest.mark.parametrize("make", [priced_simulator, wrapped_environment, inherited_step])
def test_a_changed_problem_or_rule_is_refused_and_an_unchanged_one_resumes(tmp_path, make):
    assert rerun(*make(5), out=tmp_path, **PYTHON)[1]
    assert not rerun(*make(5), out=tmp_path, **PYTHON)[1]
    with pytest.raises(tdlab.Error, match="they differ in"):
        tdlab.compare(*make(50), out=tmp_path, **PYTHON)


def test_where_identity_is_unknown_nothing_is_reused(tmp_path):
    (price := tmp_path / "price").write_text("5")
    problem, own = shop(lambda: float(price.read_text())), {"out": tmp_path / "study", **PYTHON}
    assert not tdlab.compare(problem, SARSA, **own).notes
    study, done = rerun(problem, SARSA, **own)
    assert done and "made again" in study.notes[-1] and "read_text" in study.notes[-1]
    price.write_text("50")
    before = contents(own["out"])
    with pytest.raises(tdlab.Error, match="now give other numbers"):
        tdlab.compare(problem, SARSA, **own)
    assert before == contents(own["out"])


def test_a_changed_measure_is_refused_if_its_numbers_change(tmp_path):
    own = {"steps": 10, "seeds": 2, "out": tmp_path}
    tdlab.compare("cliff", SARSA, measure=lambda run: run.steps, **own)
    assert rerun("cliff", SARSA, measure=lambda run: run.steps + 0, **own)[1]
    with pytest.raises(tdlab.Error, match="measure's code"):
        tdlab.compare("cliff", SARSA, measure=lambda run: run.steps + 1, **own)


@pytest.mark.slow
def test_a_study_with_a_users_code_resumes_in_a_new_process(tmp_path):
    program = """
import tdlab
PRICES = {"low": 1.0, "high": 5.0}
def reset(rng): return 0
def step(state, action, rng): return 0, PRICES["high"] * rng.random(), True
shop = tdlab.Simulator(reset, step, states=1, actions=2)
tdlab.compare(shop, "sarsa", episodes=2, measure=lambda run: run.values[0], compiled=False,
              workers=1, out="study", progress=print)
"""
    (tmp_path / "shop.py").write_text(program)
    how = {"cwd": tmp_path, "capture_output": True, "check": True}
    first, second = (subprocess.run([sys.executable, "shop.py"], **how).stdout for _ in range(2))
    assert first and not second


@pytest.mark.parametrize("other", [{}, {"alpha": 0.1}], ids=["same", "different"])
def test_a_folder_takes_one_study_at_a_time(tmp_path, other):
    own, refusals = {"episodes": 2, "seeds": 2, "out": tmp_path}, []

    def meanwhile(done):
        with pytest.raises(tdlab.Error, match="Another study is running") as refusal:
            tdlab.compare("cliff", SARSA, **own, **other)
        refusals.append(refusal)

    tdlab.compare("cliff", SARSA, progress=meanwhile, **own)
    assert refusals and not rerun("cliff", SARSA, **own)[1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("summary.csv", "mine", r"summary\.csv"),
        ("study.json", "{", "damaged"),
        ("study.json", '{"version": 2}', "damaged"),
        ("study.json", '{"version": 1, "settings": 3}', "damaged"),
        ("study.json", json.dumps({"version": 3}), "Upgrade"),
    ],
)
def test_a_strangers_file_is_never_overwritten(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(tdlab.Error, match=message):
        tdlab.compare("cliff", SARSA, episodes=2, out=tmp_path)
    assert (tmp_path / name).read_text() == text


def test_a_study_that_fails_at_once_leaves_its_folder_free(tmp_path):
    options = {"problem": "cliff", "episodes": 2, "seeds": 2, "out": tmp_path}
    with pytest.raises(tdlab.Error, match="initial"):
        tdlab.compare(methods=tdlab.Sarsa(initial=np.zeros(3)), **options)
    assert tdlab.compare(methods=SARSA, **options).scores.shape == (1, 2)
