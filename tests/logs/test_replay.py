import numpy as np
import pytest
from pytest import approx
from sample_logs import by_label, drawn, example_6_4, ladder, log

import tdlab
from tdlab.logs import replay
from tdlab.methods.method import REGISTRY


@pytest.mark.parametrize(
    ("method", "of_a"), [("td", 0.75), (tdlab.TD(alpha=0.1), 0.75), ("monte-carlo", 0)]
)
def test_example_6_4(method, of_a):
    values = by_label(tdlab.fit(example_6_4(), method, gamma=1))
    assert values == approx({"A": of_a, "B": 0.75, "END": 0}, abs=1e-4)


def test_one_pass_is_the_rule_applied_to_each_row_in_turn(interpreted):
    rows = log("a,x,1,b,0", "b,x,2,END,1", "a,x,1,b,0", "b,x,2,END,1")
    fitted = tdlab.fit(rows, tdlab.QLearning(alpha=0.5), gamma=1, passes=1)
    assert by_label(fitted) == {"a": 1.25, "b": 1.5, "END": 0}


@pytest.mark.parametrize("method", [tdlab.QLearning(alpha=0.2), tdlab.Sarsa(n=3, alpha=0.2)])
def test_one_pass_over_the_log_of_a_run_repeats_the_run(method, interpreted):
    run = tdlab.train(ladder(costs=True), method, gamma=0.9, episodes=300, log=True)
    again = tdlab.fit(run.log, method, gamma=0.9, passes=1).q_table()
    both = again.merge(run.q_table(), on=["state", "action"])
    assert both["q_x"].tolist() == both["q_y"].tolist() and len(both) == 6


def test_a_return_never_crosses_a_break(interpreted):
    rows = log("a,x,1,b,0", "c,x,100,END,1", "b,x,2,END,1")
    fitted = tdlab.fit(rows, tdlab.TD(n=4, alpha=1), gamma=1, passes=2)
    assert by_label(fitted)["a"] == 3


@pytest.mark.parametrize("gamma", [0.5, 0.99])
def test_convergence_reaches_the_batch_answers(gamma):
    P = np.random.default_rng(0).dirichlet(np.ones(5), (5, 2))
    model = tdlab.Model.from_arrays(P, np.arange(10.0).reshape(5, 2) % 3, axes="sas")
    rows = drawn(model, 300)
    greedy, usual = (
        tdlab.fit(rows, gamma=gamma, **how) for how in ({"greedy": True}, {"policy": "behaviour"})
    )
    assert tdlab.fit(rows, "q-learning", gamma=gamma).q == approx(greedy.q, rel=3e-4)
    assert tdlab.fit(rows, "td", gamma=gamma).values == approx(usual.values, rel=3e-4)
    assert tdlab.fit(rows, "expected-sarsa", gamma=gamma).q == approx(usual.q, rel=3e-4)


@pytest.mark.parametrize(
    "name",
    sorted(
        name
        for name in REGISTRY
        if "tdlab" in REGISTRY[name].__module__ and not REGISTRY[name].learns_policy
    ),
)
def test_every_method_replays(name, interpreted):
    rows = ["a,x,1,b,0,0.5", "b,x,2,END,1,1", "a,y,3,END,1,0.5"] * 3
    fitted = tdlab.fit(log(*rows, header="s,a,r,sp,done,propensity"), name, gamma=1, passes=100)
    assert by_label(fitted) == approx({"a": 3, "b": 2, "END": 0}, abs=0.01)


def test_only_methods_with_ratios_ask_for_probabilities(interpreted):
    rows = log("a,x,0,b,0", "b,x,1,END,1", "a,y,0,END,1", "b,y,0,END,1")
    always_x = {"a": "x", "b": "x"}
    with pytest.raises(tdlab.Error, match="behaviour_probability"):
        tdlab.fit(rows, "td", policy=always_x)
    assert by_label(tdlab.fit(rows, tdlab.TreeBackup(n=2), policy=always_x, gamma=1))[
        "a"
    ] == approx(1)
    ordinary = tdlab.MonteCarlo(target=always_x, sampling="ordinary")
    fitted = tdlab.fit(rows.assign(behaviour_probability=0.5), ordinary, gamma=1)
    assert by_label(fitted) == approx({"a": 2, "b": 1, "END": 0}, abs=1e-4)
    with pytest.raises(tdlab.Error, match="never logged"):
        tdlab.fit(rows, "tree-backup", policy={"a": "z", "b": "x"})


def test_running_out_of_passes_is_not_silent(monkeypatch):
    monkeypatch.setattr(replay, "_LEAST_UPDATES", 1)
    monkeypatch.setattr(replay, "_MOST_UPDATES", 1)
    assert "Not converged" in tdlab.fit(example_6_4(), "td", gamma=1).notes[-1]


def test_a_schedule_needs_passes_to_span():
    with pytest.raises(tdlab.Error, match="number of passes"):
        tdlab.fit(example_6_4(), tdlab.TD(alpha=tdlab.Linear(1, 0)))
