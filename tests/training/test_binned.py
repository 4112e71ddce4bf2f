"""Learning over bins, and models that are estimated over them."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import tdlab

PLAIN = {"compiled": False}
BOXES = [[-0.8, 0.8], [-0.5, 0.5], [-0.105, -0.0175, 0, 0.0175, 0.105], [-0.87, 0.87]]


def creep(x, action, rng):
    """Action 1 reaches the end in eight steps, of which four begin in each half."""
    x += 0.125 * action
    return x, -1.0, x >= 1


LINE = tdlab.Simulator(lambda rng: 0.0, creep, low=0, high=1, actions=2, gamma=1, time_limit=30)


class Line(gymnasium.Env):
    observation_space = spaces.Dict({"x": spaces.Box(0, 1, (1,)), "y": spaces.Discrete(2)})
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.x = 0.0
        return {"x": np.zeros(1, np.float32), "y": 1}, {}

    def step(self, action):
        self.x, reward, ended = creep(self.x, action, None)
        return {"x": np.float32([self.x]), "y": 1}, reward, ended, False, {}


def forward(state):
    return 1


def test_the_world_keeps_the_true_state():
    method = tdlab.MonteCarlo(policy=forward, visits="first")
    run = tdlab.train(LINE, method, state_bins=2, episodes=3, **PLAIN)
    assert run.values.tolist() == [-8, -4] and run.visits.sum(axis=-1).tolist() == [12, 12]
    assert run.table()["state_0"].tolist() == [0.25, 0.75]


def test_a_simulator_an_environment_and_an_agent_learn_the_same_table():
    method, how = tdlab.DynaQ(alpha=tdlab.Visits(0.8)), {"gamma": 1, "steps": 200, **PLAIN}
    simulated = tdlab.train(LINE, method, state_bins=2, **how)
    stepped = tdlab.train(Line(), method, state_bins=[2, 1], time_limit=30, **how)
    env = gymnasium.wrappers.TimeLimit(Line(), 30)
    agent = tdlab.Agent(method, env.observation_space, env.action_space, state_bins=[2, 1], **how)
    action = None
    for _ in range(200):
        action = agent.begin(env.reset()[0]) if action is None else action
        observation, reward, *ending, _ = env.step(action)
        agent = pickle.loads(pickle.dumps(agent)) if any(ending) else agent
        action = agent.step(reward, observation, *ending)
    assert simulated.q.min() < -1
    assert simulated.q.tolist() == stepped.q.tolist() == agent.q.tolist()


@pytest.mark.parametrize(
    ("problem", "bins", "raw"),
    [(LINE, 8, 0.3), (Line(), {"x_0": 8}, {"x": np.array([0.3]), "y": 1})],
)
def test_a_saved_policy_takes_raw_observations(problem, bins, raw, tmp_path):
    path, how = tmp_path / "run.tdlab", {"gamma": 0.9, "episodes": 40, **PLAIN}
    run = tdlab.train(problem, tdlab.QLearning(alpha=1), state_bins=bins, save=path, **how)
    saved = tdlab.load_run(path, tdlab.load(problem, state_bins=bins))
    for policy in saved.policy, pickle.loads(pickle.dumps(run.policy)):
        assert policy(raw) == 1
        assert tdlab.simulate(problem, policy, episodes=2, horizon=20, **PLAIN).mean == -8
    assert run.test(2).mean == -8
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.load_run(path, tdlab.load(problem, state_bins=4))


def test_a_saved_agent_keeps_its_bins(tmp_path):
    box, method = spaces.Box(0, 1, (1,)), tdlab.Sarsa(alpha=1, policy=forward)
    agent = tdlab.Agent(method, box, spaces.Discrete(2), state_bins=2, **PLAIN)
    agent.begin([0.7])
    agent.save(tmp_path / "agent.tdlab")
    agent = tdlab.load_agent(tmp_path / "agent.tdlab")
    agent.step(5.0, [0.1], True)
    assert agent.q.tolist() == [[0, 0], [0, 5]]


def test_a_run_resumes_within_a_bin(tmp_path):
    path, method = tmp_path / "run.tdlab", tdlab.Sarsa(alpha=0.5, epsilon=0.5)
    whole = tdlab.train(LINE, method, state_bins=2, steps=60, **PLAIN)
    tdlab.train(LINE, method, state_bins=2, steps=5, save=path, **PLAIN)
    resumed = tdlab.train(LINE, state_bins=2, steps=60, resume=path, **PLAIN)
    assert resumed.q.tolist() == whole.q.tolist()


def test_simulate_shows_a_function_the_true_state():
    score = tdlab.simulate(LINE, lambda x: int(x != 0.5), state_bins=2, episodes=1, **PLAIN)
    assert score.mean == -30


def test_compare_sweeps_bins_and_keeps_the_tiles_own():
    how = {"steps": 20, "seeds": 2, "workers": 1, **PLAIN}
    study = tdlab.compare(
        LINE, "sarsa", sweep={"state_bins": [2, tdlab.Bins({"state_0": 4})]}, **how
    )
    assert [len(it.problem.space.states) for it in study.settings] == [2, 4]
    assert tdlab.compare(LINE, "sarsa", bins=3, **how).settings[0].method.tiles.bins == 3


def test_the_estimated_model_has_the_true_chances():
    model = tdlab.estimate_model(LINE, 2, samples=1024)
    best = tdlab.solve(model)  # a quarter of each bin is left in one step
    assert best.values == pytest.approx([-8, -4], abs=0.05) and model.start.tolist() == [1, 0]
    assert "exact only for the estimated model" in repr(best)
    assert (best.policy(0.9), model.time_limit) == (1, 30)


def test_bins_of_single_integers_give_the_exact_model_in_its_own_units():
    def step(state, action, rng):
        return (min(state[0] + action, 2), 1 - state[1]), 3.0 - state[0] + action, False

    wear = tdlab.Simulator(
        lambda rng: (0, 1), step, states=(3, 2), actions=2, costs=True, average=True
    )
    model = tdlab.estimate_model(wear, [None, 1], samples=3)
    assert list(model.states) == [(0, 0), (1, 0), (2, 0)] and (model.probability == 1).all()
    assert tdlab.solve(model).start_value == pytest.approx(1)


def test_a_policy_over_coarse_bins_acts_in_all_the_finer_ones():
    coarse, fine = (tdlab.estimate_model(LINE, bins, samples=64) for bins in (2, 8))
    assert tdlab.evaluate(fine, tdlab.solve(coarse).policy).start_value == pytest.approx(-8)


def test_the_solved_model_balances_the_pole():
    policy = tdlab.solve(tdlab.estimate_model("CartPole-v1", BOXES)).policy
    env = gymnasium.make("CartPole-v1")
    observation, ended = env.reset(seed=0)[0], False
    for _ in range(500):
        observation, _, ended, _, _ = env.step(policy(observation))
        assert not ended


def test_compiling_changes_no_number():
    car = tdlab.load("MountainCar-v0", state_bins=20)
    models = [tdlab.estimate_model(car, samples=50, compiled=it) for it in (True, False)]
    assert models[0].fingerprint == models[1].fingerprint
    runs = [tdlab.train(car, "q-learning", steps=2000, compiled=it) for it in (True, False)]
    assert runs[0].path == "compiled" and (runs[0].q == runs[1].q).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tdlab.load("cliff", state_bins=2), "is a model"),
        (lambda: tdlab.train(LINE, bins=tdlab.Bins(2)), "as state_bins="),
        (lambda: tdlab.solve(LINE, state_bins=2), "estimate_model"),
        (lambda: tdlab.estimate_model(LINE), "give state_bins"),
        (lambda: tdlab.estimate_model(Line(), 2), "needs a simulator"),
        (lambda: tdlab.estimate_model(LINE, 10**5, samples=10**6), "the limit is"),
        (lambda: tdlab.to_gymnasium(LINE, state_bins=2), "Leave out state_bins"),
        (lambda: tdlab.train(LINE, tdlab.QLearning(restarts=True), state_bins=2), "restarts"),
        (
            lambda: tdlab.Simulator(
                LINE.reset, creep, low=0, high=1, actions=2, allowed=lambda s, a: True, state_bins=2
            ),
            "different actions",
        ),
    ],
)
def test_what_cannot_work_is_refused(call, words):
    with pytest.raises(tdlab.Error, match=words):
        call()


def test_the_command_tests_its_policy_on_the_real_problem(command):
    status, output, _ = command("solve", "MountainCar-v0", "--state-bins", "20", "--samples", "50")
    policy = tdlab.solve(tdlab.estimate_model("MountainCar-v0", 20, samples=50)).policy
    score = tdlab.simulate("MountainCar-v0", policy)
    assert status == 0 and "exact only for the estimated model" in output
    assert score.mean > -200 and str(score) in output
