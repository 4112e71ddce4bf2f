"""Prediction with tiles: a given policy on a line, whose values are known."""

import numpy as np
import pytest

import tdlab


def reset(rng):
    return rng.integers(0, 4) + 0.5


def step(x, action, rng):
    x += 2 * action - 1
    return x, -1.0, not 0 < x < 4


def rightwards(observation):
    return 1


def outwards(observation):
    return int(observation[0] > 2)


LINE = tdlab.Simulator(reset, step, actions=2, low=0, high=4, gamma=1, time_limit=9)
BINS = {"tiles": tdlab.Tiles(1, 4), "alpha": 0.3}
PLACES = 0.5, 1.5, 2.5, 3.5


def values(run):
    """Of each place, under the run's policy."""
    rows = ((run.policy.action_values([x]), run.policy([x])) for x in PLACES)
    return [row[action % len(row)] for row, action in rows]


def train(method, compiled=False):
    return tdlab.train(LINE, method, steps=2000, compiled=compiled)


@pytest.mark.parametrize(
    "method",
    [
        tdlab.TD(n=3, policy=rightwards, **BINS),
        tdlab.TD(target=rightwards, **BINS),
        tdlab.TreeBackup(n=2, policy="uniform", target=rightwards, **BINS),
        tdlab.MonteCarlo(policy=rightwards, **BINS),
    ],
    ids=repr,
)
def test_a_function_s_values_are_learned(method):
    run = train(method)
    assert values(run) == pytest.approx([-4, -3, -2, -1], abs=1e-6)
    assert run.policy.probabilities([0.5]) == {0: 0, 1: 1}
    assert run.test(20).cut == 0


def test_a_learned_policy_and_a_function_give_the_same_bits_compiled():
    control = train(tdlab.MonteCarlo(epsilon=0.2, tiles=BINS["tiles"], alpha=0.05))
    runs = [train(tdlab.TD(policy=policy, **BINS), True) for policy in (control.policy, outwards)]
    assert np.array_equal(*map(values, runs))
    assert values(runs[0]) == pytest.approx([-1, -2, -2, -1])


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (tdlab.TD(policy=lambda _: 2), "not one of the actions"),
        (tdlab.TD(policy=lambda _: [0.5, 0.5]), "an integer"),
        (tdlab.TD(policy=[0, 1]), "a plain function"),
        (tdlab.QLearning(policy=rightwards), "does not cover"),
        (tdlab.MonteCarlo(target="uniform"), "needs a table"),
    ],
)
def test_what_cannot_work_says_so(method, cause):
    with pytest.raises(tdlab.Error, match=cause):
        train(method)
