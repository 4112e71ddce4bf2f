"""Learning for the long-run average, and reward centring under a discount."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from registered import METHODS, VARIANTS, model

import tdlab

# Staying pays 1 a step. The round trip pays 0 and then 3, which is better only in the long run.
TWO_WAYS = model(
    [(0, "stay", 0, 1, 1, False), (0, "go", 1, 1, 0, False), (1, "go", 0, 1, 3, False)]
)
CENTRED = [it for it in METHODS + VARIANTS if it.can_centre and not it.plans_in_sweeps]


def test_differential_sarsa_follows_the_book():
    method = tdlab.Sarsa(alpha=0.5, epsilon=1, average_step=0.2)
    run = tdlab.train(TWO_WAYS, method, average=True, steps=201, log=True, compiled=False)
    Q, average, rows = dict.fromkeys([(0, "stay"), (0, "go"), (1, "go")], 0.0), 0.0, run.log
    for now, then in zip(rows.itertuples(), rows[1:].itertuples(), strict=False):
        delta = now.reward - average + Q[then.state, then.action] - Q[now.state, now.action]
        average += 0.1 * delta
        Q[now.state, now.action] += 0.5 * delta
    run = tdlab.train(TWO_WAYS, method, average=True, steps=200, compiled=False)
    assert run.pair_q == pytest.approx(list(Q.values())) and run.start_value == pytest.approx(
        average
    )


@pytest.mark.parametrize("method", CENTRED, ids=repr)
def test_every_bootstrapping_method_learns_the_gain(method):
    given = {"alpha": tdlab.Linear(0.1, 0), "average_step": 0.1}
    if method.get("epsilon", 0) is None and not method.get("temperature"):
        given["epsilon"] = tdlab.Linear(0.5, 0.01) if method.get("target") is None else 0.5
    run = tdlab.train(TWO_WAYS, replace(method, **given), average=True, steps=3000, compiled=False)
    soft = 0.03 if method.learns_policy else None  # a softmax never quite drops an action
    assert run.policy_value == pytest.approx(4 / 3 if run.predicts else 1.5, abs=soft)
    assert run.start_value == pytest.approx(run.policy_value, abs=0.12)


def test_an_ending_restarts_with_no_extra_step_for_every_driver():
    # Ending at once pays 1 for one step, and the long way pays 3 for two.
    rows = [(0, 0, 2, 1, 1, True), (0, 1, 1, 1, 0, False), (1, 0, 2, 1, 3, True)]
    problem, method = model(rows), tdlab.QLearning(alpha=0.2, epsilon=0.5, average_step=0.1)
    compiled = tdlab.train(problem, method, average=True, steps=3000)
    assert (compiled.start_value, compiled.policy_value) == pytest.approx([1.5, 1.5])
    assert compiled.rms_error < 1e-6 and compiled.episode_count > 1000
    score = compiled.test(3)
    assert score.average and score.mean == pytest.approx(1.5)
    agent = tdlab.Agent(method, Discrete(3), Discrete(2), average=True, compiled=False)
    for _ in range(1000):
        if agent.begin(0) == 0:
            agent.step(1, 2, True)
        else:
            agent.step(0, 1, False)
            agent.step(3, 2, True)
    assert agent.rule.centring.average == pytest.approx(1.5)


@pytest.mark.parametrize("ends", [False, True])
def test_centring_changes_how_fast_values_are_learned_but_not_what_they_are(ends):
    problem = model(
        [(0, 0, 1, 1, 10, False), (1, 0, 0, 1, 12, False), (1, 1, 2, 1, 5, ends)][: 2 + ends]
    )
    exact, errors = tdlab.solve(problem, gamma=0.99), {}
    for centring, step in (True, 0.02), (False, None):
        method = tdlab.QLearning(alpha=0.5, centring=centring, average_step=step)
        run = tdlab.train(problem, method, gamma=0.99, steps=2000, compiled=False)
        errors[centring] = np.abs(run.pair_q - exact.pair_q).max()
    assert errors[True] < 0.05 and errors[False] > 1


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        (tdlab.Sarsa(), {"average": True, "gamma": 0.9}, "two different objectives"),
        (tdlab.MonteCarlo(), {"average": True}, "cannot optimise the long-run average"),
        (tdlab.Sarsa(average_step=0.1), {}, "average_step is for"),
        (tdlab.Sarsa(centring=True), {"gamma": 1}, "average=True"),
        (tdlab.Sarsa(centring=True), {"average": True}, "Leave centring out"),
    ],
)
def test_what_cannot_take_effect_is_refused(method, options, cause):
    with pytest.raises(tdlab.Error, match=cause):
        tdlab.train(TWO_WAYS, method, **options)


def test_an_endless_total_suggests_the_average():
    run = tdlab.train(TWO_WAYS, "q-learning", gamma=1, steps=100, compiled=False)
    assert "--average" in " ".join(run.notes)
