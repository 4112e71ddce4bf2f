import json

import numpy as np
import pytest
import stored_cases as cases
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import tdlab

AGENTS = [name for name in cases.PICKLES | cases.CLOUDPICKLES if name.startswith("agent")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent"


@pytest.mark.parametrize("name", [name for name in AGENTS if "compiled" not in name])
def test_an_agent_goes_on_from_the_step_at_which_it_was_saved(name, path):
    agent = (cases.PICKLES | cases.CLOUDPICKLES)[name]()
    agent.save(path)
    assert cases.answers(tdlab.load_agent(path), name) == cases.answers(agent, name)


@pytest.mark.parametrize(
    "space",
    [
        Discrete(3, start=-1),
        MultiDiscrete([[2, 3]], start=[[1, 0]]),
        Tuple([MultiBinary(2), Box(0, 2, (1,), np.int8)]),
        Dict([("z", Discrete(2)), ("a", Discrete(3))]),
    ],
    ids=str,
)
def test_every_kind_of_space_is_saved(space, path):
    agent = tdlab.Agent("q-learning", space, space, compiled=False)
    space.seed(0)
    agent.begin(space.sample())
    agent.save(path)
    loaded = tdlab.load_agent(path)
    for observation in [space.sample() for _ in range(9)]:
        assert repr(loaded.step(1, observation, False)) == repr(agent.step(1, observation, False))
    assert np.array_equal(loaded.q, agent.q)


def test_probabilities_keep_their_bits(path):
    policy = np.random.default_rng(0).dirichlet([1, 1, 1], 6)
    agent = cases.agent(tdlab.Sarsa(policy=policy, target="uniform"))
    agent.save(path)
    assert cases.answers(tdlab.load_agent(path), "agent") == cases.answers(agent, "agent")


def test_a_changed_rule_is_refused(path):
    cases.agent(tdlab.method(cases.own_rule("Changing"))()).save(path)
    changed = cases.own_rule("Changing")
    changed.step = lambda self, S, A, R, S2, terminated, truncated: 0
    tdlab.method(changed)
    with pytest.raises(tdlab.Error, match="rule of changing has changed"):
        tdlab.load_agent(path)


def test_a_run_and_an_agent_are_not_taken_for_each_other(path):
    cases.agent("sarsa").save(path)
    with pytest.raises(tdlab.Error, match=r"is a saved agent. Open it with tdlab.load_agent"):
        tdlab.load_run(path, "cliff")
    cases.run("td", save=path)
    with pytest.raises(tdlab.Error, match=r"is a saved run. Open it with tdlab.load_run"):
        tdlab.load_agent(path)


@pytest.mark.slow
def test_an_index_edited_into_the_file_is_caught(path):
    cases.agent("q-learning", compiled=True).save(path)
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].tobytes())
    header["state"]["S"] = 10**12
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(tdlab.Error, match="out of range"):
        tdlab.load_agent(path).step(0.0, 0, False)
