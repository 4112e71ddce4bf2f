"""A study's runs are those of `train`, however they are divided and wherever they run."""

import random
from dataclasses import replace

import gymnasium
import numba
import numpy as np
import pandas as pd
import pytest
from registered import METHODS, VARIANTS, model, table

import tdlab
from tdlab.base.budget import Budget
from tdlab.jit.lanes import Lanes
from tdlab.studies import interleaving, scheduling
from tdlab.studies.cases import Case
from tdlab.studies.grids import grid_points
from tdlab.studies.measures import MEASURES
from tdlab.studies.plan import rows_of
from tdlab.studies.results import Batch
from tdlab.training.drivers import make_driver
from tdlab.training.learner import Observer
from tdlab.training.run import Run
from tdlab.training.task import Task

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
PAIR = [SARSA, tdlab.QLearning(alpha=0.5, epsilon=0.1)]
EVERY_METHOD = [
    pytest.param(it, id=it.name, marks=[] if it.name in ("sarsa", "td") else pytest.mark.slow)
    for it in METHODS
]


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_seed_k_is_the_run_that_train_makes_with_each_step_size(method):
    """Settings that differ only in α share one rule, and one compiled call."""
    most = 0.04 if method.name == "emphatic-td" else 0.4  # its emphasis reaches 1 / (1 − γ)
    grid = {"alpha": np.linspace(0.01, most, 12)} if "alpha" in method.gaps() else {}
    options = {"episodes": 4, "gamma": 0.9, "time_limit": 200}
    controls = method.learns_q or method.learns_policy
    measure = "return" if controls else "rms"
    study = tdlab.compare(
        "cliff", method, seeds=[4, 0, 9], measure=measure, workers=1, **grid, **options
    )
    for row in {0, len(study.settings) // 2, len(study.settings) - 1}:
        run = tdlab.train("cliff", study.settings[row].method, seed=9, compiled=False, **options)
        if controls:
            assert study.scores[row, 2] == run.episodes["return"].mean()
        else:
            own = study.settings[row].method
            alone = tdlab.compare("cliff", own, seeds=[9], compiled=False, workers=1, **options)
            assert study.scores[row, 2] == alone.scores[0, 0]
            assert alone.curves["mean"].iloc[-1] == pytest.approx(run.rms_error)


STORAGE = {
    "table": {},
    "linear": {"features": tdlab.Polynomial(1)},
    "network": {"network": tdlab.Network(hidden=4)},
}


@pytest.mark.parametrize("method", [*METHODS, *VARIANTS], ids=repr)
def test_no_built_in_rule_depends_on_the_step_size_that_it_was_made_with(method):
    """A sweep over α makes one rule, and then sets `rule.alpha.value` for each run."""

    def learned(stored, made_with):
        given = replace(method, alpha=made_with, **stored)
        task = Task.of(tdlab.load("cliff", time_limit=6), given, 0.9, Budget(40))
        driver = make_driver(task, 0, Observer())
        driver.learner.rule.alpha.value = 0.02
        list(driver.advancing(compiled=False))
        run = Run(driver, {"compiled": False})
        return repr(replace(task.method, alpha=0.02)), table(run), run.policy.weights

    for storage, stored in STORAGE.items():
        needs_table = stored and isinstance(method, tdlab.MonteCarlo) and method.target
        if "alpha" in method.gaps() and method.can_store(storage) and not needs_table:
            np.testing.assert_equal(learned(stored, 0.5), learned(stored, 0.02))


@pytest.mark.parametrize("problem", ["cliff", pytest.param("CartPole-v1", marks=pytest.mark.slow)])
def test_interleaved_runs_are_those_of_train_too(problem):
    runs = tdlab.compare(problem, SARSA, steps=30_000, seeds=5).runs
    for seed in 1, 4:
        episodes = tdlab.train(problem, SARSA, steps=30_000, seed=seed).episodes
        expected = [episodes["return"].mean(), episodes["length"].mean(), len(episodes)]
        assert runs.loc[seed, ["score", "length", "episodes"]].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_a_simulator_that_differs_when_compiled_is_refused():
    def reset(rng):
        return 0

    def step(state, action, rng):
        return 0, reward(), True

    prices = np.array([1.0])
    reward = numba.njit(lambda: prices[0])
    reward()  # which builds today's price into its machine code
    prices[0] = 2.0
    stale = tdlab.Simulator(reset, step, states=1, actions=2)
    with pytest.raises(tdlab.Error, match="another result when it is compiled"):
        tdlab.compare(stale, SARSA, episodes=50, seeds=2)


class Shop(gymnasium.Env, gymnasium.utils.EzPickle):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)
    open_copies = 0

    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)
        self.pay, self.is_open = 1.0, False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        Shop.open_copies += not self.is_open
        self.is_open = True
        return 0, {}

    def step(self, action):
        return 0, self.pay, True, False, {}

    def close(self):
        Shop.open_copies -= self.is_open
        self.is_open = False


def test_copies_of_an_environment_are_faithful_and_are_closed():
    shop = Shop()
    shop.pay = 100.0
    study = tdlab.compare(shop, SARSA, episodes=3, seeds=2, workers=1, compiled=False)
    assert study.scores.tolist() == [[100, 100]] and Shop.open_copies == 0


@pytest.mark.parametrize("budget", [{"episodes": 5}, {"steps": 20_000}], ids=str)
def test_the_numbers_do_not_depend_on_how_batches_are_grouped(small_blocks, monkeypatch, budget):
    def study(calls, workers=1):
        options = {"alpha": [0.1, 0.2, 0.3], "seeds": 7, "progress": calls.append}
        return tdlab.compare("cliff", SARSA, workers=workers, **options, **budget)

    singly, threaded = study(single_calls := []), study([], workers=3)
    monkeypatch.setattr(scheduling, "_BLOCK_SECONDS", 1e9)
    together = study(joint_calls := [])
    assert (len(single_calls), len(joint_calls)) == (12, 4)  # of each size, one and the rest
    for other in together, threaded:
        assert other.runs.equals(singly.runs) and other.curves.equals(singly.curves)


def tasks(methods, **grid):
    case = Case(tdlab.load("cliff"), None, {})
    return [row.task for row in rows_of(case, grid_points(methods, grid), Budget(100_000), None)]


def test_a_quick_setting_does_not_put_a_slow_ones_batches_into_one_block():
    six = tasks([tdlab.DynaQ()], planning=[0, 500], alpha=[0.1, 0.2, 0.3])
    scheduler, blocks = scheduling.Scheduler([Batch(at, 0, 2) for at in range(6)], six, 1, 1), []
    for batches in scheduler:
        blocks.append([batch.setting for batch in batches])
        scheduler.note(batches, seconds=1e-3 if batches[0].setting < 3 else 10)
    assert blocks == [[0], [3], [1, 2], [4], [5]]


def test_runs_with_costly_steps_are_recorded_one_by_one():
    cheap, costly = tasks([tdlab.DynaQ()], planning=[5, 1_000_000])
    sizes = [scheduling.batch_size(it, 30, 100, MEASURES["return"]) for it in (cheap, costly)]
    assert sizes == [40, 1]


def test_curves_are_means_over_seeds_with_students_intervals():
    study = tdlab.compare("cliff", SARSA, episodes=20, seeds=5)
    returns = np.array(
        [tdlab.train("cliff", SARSA, episodes=20, seed=k).episodes["return"] for k in range(5)]
    )
    half = 2.7764451 * returns.std(axis=0, ddof=1) / 5**0.5
    assert study.curves["episode"].tolist() == list(range(1, 21))
    np.testing.assert_allclose(
        study.curves[["mean", "high"]].T, returns.mean(axis=0) + [[0], [1]] * half
    )


def test_a_setting_that_diverges_is_shown_and_the_study_goes_on():
    study = tdlab.compare("walk19", tdlab.TDLambda(lam=1), alpha=[0.01, 1], episodes=100, seeds=6)
    assert study.summary["diverged"].tolist() == [0, 6]
    assert study.summary["mean"].isna().tolist() == [False, True]
    assert study.winner.setting.method.alpha == 0.01 and "diverged" in study.notes[-1]
    assert study.winner.runner_up is None


def test_an_endless_episode_stalls_its_run_and_not_the_study():
    problem = model([(0, 0, 0, 1, 0, False), (0, 1, 1, 1, -1, True)])
    study = tdlab.compare(problem, tdlab.Sarsa(alpha=0.5, epsilon=0), episodes=5, seeds=2)
    assert set(study.runs["status"]) == {"stalled"} and "never ended" in study.notes[-1]


def test_an_episode_that_takes_most_of_a_run_is_counted():
    """The first episode ends at once. Then the run has learned to stay for ever."""
    trap = model([(0, 0, 1, 1, -5, True), (0, 1, 0, 1, -1, False)])
    method = tdlab.Sarsa(alpha=1, epsilon=0, initial=[[1, 0], [0, 0]])
    study = tdlab.compare(trap, method, gamma=0.5, steps=102, seeds=1, compiled=False)
    assert study.runs[["episodes", "status"]].values.tolist() == [[1, "stalled"]]
    assert study.scores == (-5 - 101) / 2


def test_costs_are_minimised():
    rows = [("a", "cheap", "end", 1, 1, True), ("a", "dear", "end", 1, 5, True)]
    frame = pd.DataFrame(
        rows, columns=["state", "action", "next_state", "probability", "cost", "terminated"]
    )
    study = tdlab.compare(frame, SARSA, epsilon=[1, 0.1], episodes=500, seeds=4)
    assert study.ranking == [1, 0] and study.measure.title == "mean cost"
    assert study.summary["mean"].tolist() == pytest.approx([3, 1.2], abs=0.15)
    assert study.winner.margin.mean == pytest.approx(1.8, abs=0.2)
    assert study.winner.score.low < study.winner.score.mean == study.summary["mean"][1]
    assert study.differences["low"][0] == pytest.approx(study.winner.margin.low)


def test_a_note_says_when_episodes_were_restarted():
    loop = model([(0, 0, 0, 1, 1, False), (0, 1, 0, 1, 1, False)])
    study = tdlab.compare(loop, SARSA, gamma=0.5, episodes=2, seeds=2)
    assert study.scores.tolist() == [[100, 100]]
    assert "restarted after 100 steps" in study.notes[-1]


def test_other_keywords_go_to_the_problem():
    study = tdlab.compare("cliff", iter(PAIR), episodes=2, seeds=2, time_limit=3)
    assert study.runs["length"].tolist() == [3] * 4


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"alhpa": 1}, "Did you mean 'alpha'"),
        ({"seed": 1}, "seeds="),
        ({"seeds": [1, 1.0]}, "listed twice"),
        ({"lam": [0.5]}, "lam is not a setting of sarsa or q-learning"),
        ({"points": 3}, "points=2 or fewer"),
        ({"workers": 1, "executor": "any"}, "leave out workers"),
        ({"executor": 3}, "executor must be"),
        ({"better": "lower"}, "already knows"),
        ({"score": "best"}, "Unknown score"),
        ({"measure": "seconds", "score": "mean"}, "running total"),
        ({"measure": "reward"}, "budget in steps"),
        ({"measure": "gain"}, "average=True"),
        ({"time_limit": 3, "sweep": {"time_limit": [4]}}, "given twice"),
        ({"sweep": ["p"]}, "sweep must be a dict"),
        ({"gamma": []}, "from 1 to"),
    ],
    ids=str,
)
def test_an_option_that_cannot_take_effect_is_refused(mistake, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.compare("cliff", PAIR, episodes=2, **mistake)


@pytest.mark.parametrize("measure", ["reward", pytest.param("return", marks=pytest.mark.slow)])
def test_the_runs_of_a_large_model_are_interleaved_with_the_same_numbers(monkeypatch, measure):
    own = {"alpha": [0.1, 0.5], "steps": 700, "seeds": 11, "measure": measure, "workers": 1}
    plain, made = tdlab.compare("windy-stochastic", SARSA, compiled=False, **own), []
    monkeypatch.setattr(interleaving, "_LARGE_MODEL", 0)
    monkeypatch.setattr(
        interleaving, "Lanes", lambda parts: made.append(len(parts)) or Lanes(parts)
    )
    assert tdlab.compare("windy-stochastic", SARSA, **own).runs.equals(plain.runs)
    assert sorted(made) == [3, 3, 8, 8]


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState, random.Random])
def test_an_environments_own_generator_gives_each_seed_other_numbers(kind):
    class Lottery(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)

        def __init__(self):
            self.sources = {"prize": kind(3)}

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, self.sources["prize"].random(), True, False, {}

    env = gymnasium.Wrapper(Lottery())
    options = {"episodes": 1, "measure": "return", "compiled": False, "workers": 1}
    scores = tdlab.compare(env, SARSA, seeds=5, **options).scores[0]
    assert len(set(scores)) == 5 and scores[0] == kind(3).random()
    assert tdlab.compare(env, SARSA, seeds=[3], **options).scores[0, 0] == scores[3]
