"""Files and pickles keep every representation, allowed actions and the average objective."""

import pickle

import gymnasium
import numpy as np
import pytest
import stored_cases as cases
from gymnasium.spaces import Box, Discrete

import tdlab
from tdlab.jit.identity import identity
from tdlab.problems.builtin.catalogue import BUILTINS

FIXED = {"alpha": 0.1, "epsilon": 0.3}


def empty(rng):
    return 0, 0


def order(state, action, rng):
    stock = min(state[0] + state[1], 3)
    sold = min(stock, int(rng.integers(3)))
    return (stock - sold, action), 2.0 * sold - action, rng.random() < 0.05


def fits(state, action):
    return state[0] + action <= 3


def ordered(state, action):
    return (min(state[0] + state[1], 3), action), -1.0 * action


def numbers(state):
    return 1.0, state[0] / 3, state[1] / 2


def indices(state):
    return [int(state[0]), 4 + int(state[1])][: 1 + (state[1] > 0)]


def listed(**options):
    return tdlab.Simulator(empty, order, states=(4, 3), actions=3, **options)


def unlisted(**options):
    return tdlab.Simulator(empty, order, low=(0, 0), high=(3, 2), actions=3, **options)


def sarsa(**settings):
    return tdlab.Sarsa(n=2, **FIXED, **settings)


CASES = {
    "tuples": (listed, sarsa()),
    "listed afterstates": (lambda: listed(afterstate=ordered, allowed=fits), sarsa()),
    "listed features": (listed, sarsa(features=numbers)),
    "array": (cases.lake, sarsa(features=np.random.default_rng(0).random((16, 3)))),
    "average": (lambda: listed(average=True, costs=True), sarsa()),
    "centring": (unlisted, sarsa(centring=True, tiles=cases.TILES)),
    "function": (unlisted, tdlab.SarsaLambda(features=numbers, **FIXED)),
    "own features": (lambda: unlisted(features=numbers, average=True), sarsa()),
    "sparse": (unlisted, sarsa(features=tdlab.Sparse(indices, size=7))),
    "fourier": (lambda: unlisted(allowed=fits), sarsa(features=tdlab.Fourier(order=2))),
    "bins": (lambda: tdlab.load(unlisted(), state_bins=2), sarsa()),
    "network": (lambda: unlisted(allowed=fits), sarsa(network=tdlab.Network(hidden=4))),
    "n-tuples": (unlisted, sarsa(features=tdlab.NTuples([(0, 1), (1,)], values=4))),
    "afterstates": (lambda: unlisted(afterstate=ordered, allowed=fits), sarsa(tiles=cases.TILES)),
}
NEEDS_ITS_METHOD = "listed features", "function", "sparse"
STATES = [(stock, due) for stock in range(4) for due in range(3)]


def train(problem, method=None, steps=150, **options):
    return tdlab.train(problem, method, steps=steps, compiled=False, **options)


def learned(result):
    if result.q is not None:
        return result.q.tolist()
    return [result.policy.action_values(state).tolist() for state in STATES]


def repickled(thing):
    packed = pickle.dumps(thing)
    assert b"tdlab." not in packed
    return pickle.loads(packed)


@pytest.mark.parametrize("name", CASES)
def test_a_run_resumes_with_the_same_bits(name, tmp_path):
    (make, method), path = CASES[name], tmp_path / "run"
    first, whole = train(make(), method, 73, save=path), train(make(), method)
    given = method if name in NEEDS_ITS_METHOD else None
    assert learned(tdlab.load_run(path, make(), method=given)) == learned(first)
    for start in path, first, repickled(first):
        resumed = train(make(), given, resume=start)
        assert learned(resumed) == learned(whole) and np.array_equal(resumed.visits, whole.visits)
    policy = repickled(first.policy)
    for state in STATES if name != "array" else range(16):
        assert policy.probabilities(state) == first.policy.probabilities(state)


@pytest.mark.parametrize("name", [name for name in CASES if name != "array"])
def test_an_agent_for_a_problem_goes_on_from_the_same_step(name, tmp_path):
    def feed(agent):
        return [agent.step(sum(state) - 2.0, state, False) for state in STATES], learned(agent)

    (make, method), path = CASES[name], tmp_path / "agent"
    agent = tdlab.Agent(method, make(), compiled=False)
    agent.begin((0, 0))
    feed(agent)
    agent.save(path)
    given = method if name in NEEDS_ITS_METHOD else None
    twins = tdlab.load_agent(path, make(), method=given), repickled(agent)
    assert feed(twins[0]) == feed(twins[1]) == feed(agent)


def test_an_agent_for_a_problem_needs_that_problem(tmp_path):
    tdlab.Agent("sarsa", listed(), compiled=False).save(tmp_path / "agent")
    with pytest.raises(tdlab.Error, match=r"load_agent\(path, problem\)"):
        tdlab.load_agent(tmp_path / "agent")
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.load_agent(tmp_path / "agent", listed(allowed=fits))


def test_masks_over_vectors_are_kept(tmp_path):
    def corridor():
        space = Box(0.0, 5.0, (1,))
        return gymnasium.wrappers.TransformObservation(cases.Corridor(), np.atleast_1d, space)

    agent = cases.agent(sarsa(tiles=cases.TILES), cases.SQUARE, masked=True)
    agent.save(tmp_path / "agent")
    twins = tdlab.load_agent(tmp_path / "agent"), repickled(agent), agent
    first, second, expected = (cases.feed(it, 20, masked=True) for it in twins)
    assert first == second == expected
    run = train(corridor(), sarsa(tiles=cases.TILES), save=tmp_path / "run")
    for policy in tdlab.load_run(tmp_path / "run", corridor()).policy, repickled(run.policy):
        assert np.array_equal(*(it.action_values([1], [1, 1, 0]) for it in (policy, run.policy)))
    assert train(corridor(), resume=tmp_path / "run", steps=160).steps == 160


def test_a_policy_that_holds_a_function_is_given_again(tmp_path):
    method = tdlab.TD(policy=train(unlisted(), sarsa(features=numbers)).policy, alpha=0.1)
    train(unlisted(), method, 73, save=tmp_path / "run")
    with pytest.raises(tdlab.Error, match="function as the policy"):
        tdlab.load_run(tmp_path / "run", unlisted())
    resumed = train(unlisted(), method, resume=tmp_path / "run")
    assert learned(resumed) == learned(train(unlisted(), method))


@pytest.mark.parametrize("name", [name for name in BUILTINS if name != "car-rental"])  # 40 MB
def test_every_built_in_problem_is_pickled_as_the_same_problem(name):
    problem = tdlab.load(name)
    assert identity(repickled(problem)) == identity(problem) is not None


def test_a_built_in_simulator_of_closures_is_pickled_with_its_run():
    problem = tdlab.load("lost-sales", lead_time=3, simulator=True)
    run = train(problem, sarsa(network=tdlab.Network(hidden=4)), 20)
    resumed = train(problem, resume=repickled(run), steps=40)
    assert np.array_equal(
        *(it.policy.action_values((1, 2, 3)) for it in (resumed, train(problem, run.method, 40)))
    )
    assert repickled(run.policy)((1, 2, 3)) == run.policy((1, 2, 3))


def test_an_agent_keeps_its_bins(tmp_path):
    method = tdlab.Sarsa(policy=[0, 1, 1, 0])
    agent = tdlab.Agent(method, cases.SQUARE, Discrete(2), state_bins=[2, [0.1]], compiled=False)
    agent.begin([0.2, 0.7])
    agent.save(tmp_path / "agent")
    twins = tdlab.load_agent(tmp_path / "agent"), repickled(agent), agent
    for twin in twins:
        twin.step(1.0, [0.9, 0.0], True)
    assert agent.q.any() and all(np.array_equal(twin.q, agent.q) for twin in twins)
