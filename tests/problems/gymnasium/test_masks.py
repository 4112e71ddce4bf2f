import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import tdlab
from tdlab.problems.gymnasium.masks import allowed_actions
from tdlab.problems.gymnasium.spaces import SpaceLabels


class Pick(gymnasium.Env):
    """Take two of the prizes 1, 2 and 5. The best is 7 with masks, and 10 without."""

    observation_space, action_space = MultiBinary(3), Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.taken, self.turns = np.zeros(3, np.int8), 0
        return self.observe(), self.info()

    def step(self, action):
        self.taken[action] = 1
        self.turns += 1
        return self.observe(), [1.0, 2.0, 5.0][action], self.turns == 2, False, self.info()

    def observe(self):
        return self.taken.copy()

    def info(self):
        return {}


def free(env):
    return 1 - env.taken


def pick(**members):
    return type("Pick", (Pick,), members)()


def in_info():
    return pick(info=lambda env: {"action_mask": free(env)})


def in_observation(mask_space):
    return pick(
        observation_space=Dict(observation=MultiBinary(3), action_mask=mask_space),
        observe=lambda env: {
            "observation": env.taken.copy(),
            "action_mask": free(env).astype(mask_space.dtype),
        },
    )


class Masker(gymnasium.Wrapper):
    def action_masks(self):
        return free(self.unwrapped)


def reversed_actions(env):
    return wrappers.TransformAction(env, lambda action: 2 - action, Discrete(3))


class ReversedMasker(gymnasium.Wrapper):
    def action_masks(self):
        return free(self.unwrapped)[::-1]


def learn(env, steps=400):
    return tdlab.train(
        env, tdlab.QLearning(alpha=1, epsilon=1), gamma=1, steps=steps, compiled=False
    )


@pytest.mark.parametrize(
    "env",
    [
        in_info(),
        pick(info=lambda env: {"action_masks": free(env).tolist()}),
        in_observation(MultiBinary(3)),
        in_observation(Box(0, 1, (3,), np.float32)),
        pick(action_masks=free),
        pick(action_mask=free),
        pick(action_masks=free, observation_space=Box(0, 1, (3,))),
        pick(action_mask=property(free)),
        wrappers.TimeLimit(wrappers.ClipReward(pick(action_masks=free), 0, 9), 5),
        wrappers.TimeLimit(Masker(Pick()), 5),
        Masker(pick(info=lambda env: {"action_mask": np.ones(3)})),
        ReversedMasker(reversed_actions(in_info())),
    ],
)
def test_a_mask_is_obeyed_wherever_it_is_kept(env):
    run = learn(env)
    assert run.episodes["return"].max() == run.test(3).mean == 7


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (reversed_actions(in_info()), "TransformAction changes the actions"),
        (reversed_actions(pick(action_masks=free)), "TransformAction changes the actions"),
        (
            wrappers.FilterObservation(in_observation(MultiBinary(3)), ["observation"]),
            "FilterObservation hides the action mask",
        ),
        (pick(action_mask=lambda env, state: state), "needs arguments"),
        (pick(info=lambda env: {"action_mask": free(env)} if env.turns else {}), "first reset"),
        (pick(action_masks=lambda env: [0, 2]), "a 0 or 1 for each of 3 actions"),
    ],
)
def test_a_mask_that_cannot_be_obeyed_is_refused(env, message):
    with pytest.raises(tdlab.Error, match=message):
        learn(env)


def test_taxis_mask_is_advice_until_the_user_adopts_it():
    class Adopted(gymnasium.Wrapper):
        def action_masks(self):
            return self.unwrapped.action_mask(self.unwrapped.s)

    taxi = gymnasium.make("Taxi-v4", max_episode_steps=1)
    assert learn(gymnasium.Wrapper(taxi), 50).episodes["return"].min() == -10
    assert learn(Adopted(taxi), 50).episodes["return"].min() == -1


def allowed(space, mask):
    labels = SpaceLabels(space, "action")
    return [labels[index] for index in np.flatnonzero(allowed_actions(space, mask))]


@pytest.mark.parametrize(
    ("space", "mask", "actions"),
    [
        (MultiDiscrete([2, 2]), (np.array([1, 0]), np.array([1, 1])), [(0, 0), (0, 1)]),
        (MultiDiscrete([2, 2]), [1, 1, 1, 1], [(0, 0), (0, 1), (1, 0), (1, 1)]),
        (MultiDiscrete([2, 3], start=[1, 0]), [[0, 1], [1, 0, 1]], [(2, 0), (2, 2)]),
        (MultiDiscrete([2, 3]), np.array([0, 1, 1, 0, 1], bool), [(1, 0), (1, 2)]),
        (MultiDiscrete([2, 3]), [0, 1, 0, 1, 0, 0], [(0, 1), (1, 0)]),
        (MultiDiscrete([2, 3]), np.array([[0, 1, 0], [1, 0, 0]]), [(0, 1), (1, 0)]),
        (MultiDiscrete([3, 3]), np.array([[0, 1, 0], [1, 0, 0]]), [(1, 0)]),
        (MultiDiscrete([[2], [2]]), (([0, 1],), ([1, 0],)), [(1, 0)]),
        (MultiDiscrete([3]), ([0, 1, 1],), [1, 2]),
        (MultiBinary(3), np.array([0, 1, 2]), [(0, 1, 0), (0, 1, 1)]),
        (MultiBinary(3), [1, 0, 0, 1, 1, 1], [(0, 1, 0), (0, 1, 1)]),
        (Tuple([Discrete(2), Discrete(2)]), ([0, 1], None), [(1, 0), (1, 1)]),
        (Dict(a=Discrete(2), b=Discrete(3)), {"b": [0, 0, 1], "a": [1, 0]}, [(0, 2)]),
    ],
)
def test_the_forms_of_a_mask(space, mask, actions):
    assert allowed(space, mask) == actions


def test_an_agent_finds_the_mask_in_an_observation():
    space = Dict(place=Discrete(2), action_mask=MultiBinary(3))
    agent = tdlab.Agent(tdlab.QLearning(epsilon=1), space, Discrete(3), steps=9, compiled=False)
    observation = {"place": 0, "action_mask": np.array([1, 0, 1], np.int8)}
    assert {agent.begin(observation) for _ in range(30)} == {0, 2}


def test_an_agent_takes_a_mask_for_each_dimension_and_refuses_an_ambiguous_one():
    agent = tdlab.Agent(
        tdlab.QLearning(epsilon=1), Discrete(2), MultiDiscrete([2, 2]), steps=9, compiled=False
    )
    mask = np.array([1, 0], np.int8), np.array([1, 1], np.int8)
    assert {tuple(agent.begin(0, mask=mask)) for _ in range(30)} == {(0, 0), (0, 1)}
    for flat in [1, 0, 1, 1], np.stack(mask):
        with pytest.raises(tdlab.Error, match=r"state 1 is ambiguous.*a tuple of arrays"):
            agent.begin(1, mask=flat)


@pytest.mark.parametrize("name", ["legal_actions", "valid_moves", "avail_actions"])
def test_allowed_actions_under_another_name_are_not_ignored(name):
    env = pick(info=lambda env: {name: np.flatnonzero(free(env))})
    with pytest.raises(tdlab.Error, match=f"{name}.*action_masks"):
        tdlab.train(env, steps=10, compiled=False)
    assert tdlab.train(Masker(env), gamma=1, steps=300, compiled=False).test(2).mean == 7
