"""What is chosen for states that cannot be listed."""

import numpy as np
import pytest

import tdlab
from tdlab.base.budget import Budget
from tdlab.training.task import Task, method_for


def drift(dimensions, high=1.0, **fields):
    return tdlab.Simulator(
        lambda rng: np.zeros(dimensions),
        lambda state, action, rng: (rng.random(dimensions), state[0], False),
        low=[0] * dimensions,
        high=[high] * dimensions,
        **{"actions": 2, **fields},
    )


def task(problem, method=None):
    return Task.of(tdlab.load(problem), method, None, Budget(), compiled=False)


@pytest.mark.parametrize("problem", ["MountainCar-v0", "CartPole-v1", "Acrobot-v1", drift(6)])
def test_few_dimensions_get_tiles(problem):
    method = task(problem).method
    assert (method.name, method.tiles, method.network) == ("sarsa", tdlab.Tiles(), None)


@pytest.mark.parametrize(
    "problem",
    [drift(7), drift(2, np.inf), drift(2, average=True), tdlab.load("lost-sales", simulator=True)],
)
def test_other_simulators_get_a_network(problem):
    method = task(problem).method
    assert (method.name, method.tiles, method.network) == ("q-learning", None, tdlab.Network())


def test_the_choice_follows_the_settings():
    assert task(drift(7), "sarsa-lambda").method.tiles == tdlab.Tiles()
    assert task(drift(7), "tree-backup").method.network == tdlab.Network()
    assert task(drift(7)).method.centring and not task(drift(7, gamma=1)).method.centring
    assert task(drift(7), tdlab.QLearning(centring=False)).method.centring is False
    assert method_for(None, drift(7), settings=["n"]).name == "sarsa"
    assert method_for(None, drift(2), settings=["network"]).name == "q-learning"


def test_centring_stays_stable_where_gamma_is_near_1_and_episodes_end():
    problem = tdlab.Simulator(
        lambda rng: rng.random(), lambda x, action, rng: (x, 1.0, True),
        actions=2, low=0, high=np.inf, gamma=0.99999,
    )  # fmt: skip
    run = tdlab.train(problem, steps=200, compiled=False)
    assert run.policy.action_values(0.5) == pytest.approx([1, 1], abs=0.2)


def test_dearer_steps_are_fewer():
    def steps(problem, hidden=128):
        return task(problem, tdlab.QLearning(network=tdlab.Network(hidden))).setup.budget.steps

    assert steps(drift(7)) > steps(drift(100)) > steps(drift(100), (256, 256)) > 100_000
    assert steps(drift(7)) > steps(drift(7, actions=200))
