"""What `train` learns, against exact answers, and what it says when it cannot."""

import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from registered import METHODS, VARIANTS, model, table

import tdlab
from tdlab.base.budget import Budget
from tdlab.training.episode_log import CAPACITY
from tdlab.training.task import Task

LOOP = model([(0, 0, 0, 1, 1, False)], time_limit=5)
TWO_LOOPS = model([(0, 0, 0, 1, 1, False), (0, 1, 0, 1, 0, False)], time_limit=10**6)


@pytest.mark.parametrize(
    "name",
    ["Taxi-v4", "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "Blackjack-v1"],
)
def test_the_defaults_find_a_policy_within_one_percent(name):
    run = tdlab.train(name)
    allowed = 0.001 if name == "Blackjack-v1" else 0.01 * abs(run.optimal_value)
    assert -1e-6 < run.optimal_value - run.policy_value < allowed


def test_taxi_is_scored_with_and_without_its_time_limit():
    run = tdlab.train("Taxi-v4", steps=2_000_000)
    assert (run.policy_value, run.optimal_value) == pytest.approx([6.3274643149] * 2)
    assert (run.policy_return, run.optimal_return) == pytest.approx([7.93] * 2)
    assert tdlab.evaluate("Taxi-v4", run.policy).start_value == run.policy_value


def test_test_episodes_agree_with_the_exact_return():
    run = tdlab.train("FrozenLake-v1", steps=5_000)
    test = run.test(100_000)
    assert test.mean == pytest.approx(run.policy_return, abs=test.high - test.low)


@pytest.mark.parametrize("method", METHODS + VARIANTS, ids=repr)
def test_every_method_bootstraps_through_a_time_limit(method):
    if "alpha" in method.setting_names() and not isinstance(method, tdlab.MonteCarlo):
        method = replace(method, alpha=0.3)
    run = tdlab.train(LOOP, method, gamma=0.5, steps=3000, compiled=False)
    assert run.values[0] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    "method",
    [
        tdlab.TD(n=2),
        tdlab.Sarsa(n=2),
        tdlab.ExpectedSarsa(),
        tdlab.ExpectedSarsa(n=3),
        tdlab.TreeBackup(n=3),
        tdlab.QSigma(n=3),
        tdlab.TreeBackupLambda(),
        tdlab.Retrace(),
        tdlab.MonteCarlo(),
        tdlab.MonteCarlo(sampling="ordinary", learns="q"),
    ],
    ids=repr,
)
def test_off_policy_methods_converge_to_the_targets_values(method):
    problem = tdlab.gridworld("S.G\n..H", slip=0.2, step=-0.1, gamma=0.8)
    target = np.random.default_rng(0).dirichlet([3] * 4, len(problem.states))
    run = tdlab.train(problem, replace(method, policy="uniform", target=target), steps=4_000_000)
    exact = tdlab.evaluate(problem, target)
    assert np.abs(table(run) - (exact.values if run.q is None else exact.q)).max() < 0.02
    assert np.abs(tdlab.evaluate(problem).values - exact.values).max() > 0.08
    assert run.rms_error < 0.01 and run.policy_value == pytest.approx(exact.start_value)


def test_sarsa_estimates_q_for_a_fixed_policy():
    run = tdlab.train("gridworld", tdlab.Sarsa(policy="uniform"), steps=5_000_000)
    assert np.abs(run.q - tdlab.evaluate("gridworld").q).max() < 0.5


def test_the_ratio_takes_in_the_bootstrapped_action():
    problem = model([(0, 0, 1, 1, 0, False), (1, 0, 2, 1, 1, True), (1, 1, 2, 1, 0, True)])
    method = tdlab.Sarsa(policy="uniform", target={0: 0, 1: {0: 0.9, 1: 0.1}})
    assert tdlab.train(problem, method, gamma=1, steps=10**6).q[0, 0] == pytest.approx(
        0.9, abs=0.01
    )


def test_weighted_sampling_survives_ratios_that_underflow():
    rows = [(0, a, s, p, s, s == 1) for a in (0, 1) for s, p in ((0, 0.9999), (1, 0.0001))]
    method = tdlab.MonteCarlo(target={0: {0: 0.9, 1: 0.1}})
    run = tdlab.train(model(rows), method, gamma=1, episodes=1, seed=1, compiled=False)
    assert run.steps > 2000 and run.values[0] == 1


def test_ratios_that_blow_up_are_reported_and_tree_backup_converges():
    settings = {"n": 8, "alpha": 0.5, "policy": "uniform", "target": [0]}
    with pytest.raises(tdlab.DivergenceError, match="Importance ratios"):
        tdlab.train(TWO_LOOPS, tdlab.Sarsa(**settings), gamma=0.9, steps=100_000)
    run = tdlab.train(TWO_LOOPS, tdlab.TreeBackup(**settings), gamma=0.9, steps=100_000)
    assert run.values[0] == pytest.approx(10)


def test_accumulating_traces_that_blow_up_are_reported():
    with pytest.raises(tdlab.DivergenceError, match="Accumulating"):
        tdlab.train("walk19", tdlab.TDLambda(lam=1, alpha=1), episodes=100, compiled=False)


def test_prioritized_sweeping_is_right_on_a_stochastic_problem():
    run = tdlab.train("FrozenLake-v1", tdlab.PrioritizedSweeping(epsilon=1), steps=1_000_000)
    assert run.rms_error < 0.02 and run.policy_value > 0.98 * run.optimal_value


def test_exploring_starts_find_blackjacks_strategy():
    run = tdlab.train("blackjack", tdlab.MonteCarlo(exploring_starts=True), steps=20_000_000)
    assert run.optimal_value - run.policy_value < 0.002


def test_a_behaviour_that_does_not_cover_the_target_is_refused():
    with pytest.raises(tdlab.Error, match="in state 0 it never takes action 1"):
        tdlab.train(TWO_LOOPS, tdlab.Sarsa(policy=[0], target="uniform"))
    with pytest.raises(tdlab.Error, match="does not cover"):
        tdlab.train(TWO_LOOPS, tdlab.Retrace(epsilon=0, target="uniform"))


def test_a_policy_with_a_gap_is_refused_when_the_gap_is_reached():
    with pytest.raises(tdlab.Error, match=r"no action for state \(2, 0\)"):
        tdlab.train("cliff", tdlab.TD(policy={(3, 0): "up"}), steps=10)


def test_an_episode_that_never_ends_stops_the_run_and_says_so():
    problem = model([(0, 0, 0, 1, 0, False), (0, 1, 1, 1, -1, True)])
    run = tdlab.train(problem, tdlab.QLearning(epsilon=0), gamma=0.9, episodes=100)
    assert run.episode_count <= 1 and run.policy_value == 0
    assert any("step budget" in note for note in run.notes)


def test_a_run_that_saw_no_reward_says_why():
    run = tdlab.train(tdlab.gridworld("S....G"), "q-learning", time_limit=3, steps=1000)
    assert "No reward" in run.notes[0] and "limit of 3 steps: it takes 5" in run.notes[0]


def test_monte_carlo_reports_cut_episodes():
    run = tdlab.train(LOOP, tdlab.MonteCarlo(), episodes=4, compiled=False)
    assert run.cut_episodes == 4 and run.notes[0].startswith("4 of 4 episodes were cut")


def test_an_ending_is_worth_nothing_whatever_the_initial_values():
    run = tdlab.train(
        model([(0, 0, 1, 1, 1, True)]), tdlab.TD(alpha=1, initial=5), gamma=1, episodes=2
    )
    assert run.values.tolist() == [1, 0]


def test_costs_are_minimised_and_reported_and_every_start_is_visited():
    rows = [
        ("ok", "run", "bad", 1, 1),
        ("bad", "fix", "ok", 1, 4),
        ("bad", "scrap", "ok", 1, 9),
        ("new", "run", "ok", 1, 0),
    ]
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "cost"])
    run = tdlab.train(frame, gamma=0.5, steps=100_000)
    learned = run.table().set_index("state")
    assert learned["value"].to_dict() == pytest.approx({"ok": 4, "bad": 6, "new": 2})
    assert run.policy("bad") == "fix" and run.episodes["return"].min() > 0
    assert run.policy_value == pytest.approx(4)


def test_a_long_run_gives_every_episode_and_an_even_sample_of_them():
    short, long = (
        tdlab.train("FrozenLake-v1", "q-learning", episodes=count)
        for count in (CAPACITY, 3 * CAPACITY)
    )
    assert len(long.episodes) == 3 * CAPACITY and long.episodes["length"].sum() == long.steps
    assert long.episodes.head(CAPACITY).equals(short.episodes)
    assert long.episode_sample.equals(long.episodes.iloc[::4].reset_index(drop=True))


def test_ctrl_c_keeps_the_run_and_resuming_gives_the_same_bits(tmp_path):
    def press(done):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(tdlab.Interrupted) as stopped:
        tdlab.train("cliff", tdlab.Sarsa(), steps=10**6, save=tmp_path / "run", progress=press)
    assert 0 < stopped.value.run.steps < 10**6
    resumed = tdlab.train("cliff", resume=tmp_path / "run")
    assert np.array_equal(resumed.q, tdlab.train("cliff", tdlab.Sarsa(), steps=10**6).q)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tdlab.train("cliff", "q-lerning"), "Did you mean 'q-learning'"),
        (lambda: tdlab.train("cliff", gamma=1.5), "gamma must be"),
        (lambda: tdlab.train("cliff", steps=0), "steps must be"),
        (lambda: tdlab.train("cliff", steps=2.5), "steps must be"),
        (lambda: tdlab.train("cliff", seed=-1), "seed must be"),
        (lambda: tdlab.train("cliff", alpha=0.1), r"train\(problem, tdlab.Sarsa\(alpha"),
        (lambda: tdlab.train("cliff", tdlab.Sarsa(initial=[1, 2])), "shape"),
        (lambda: tdlab.train("cliff", tdlab.Sarsa(tiles=tdlab.Tiles())), "are discrete"),
        (lambda: tdlab.train("MountainCar-v0", tdlab.DynaQ()), "cannot work with tiles"),
        (lambda: tdlab.train("cliff", tdlab.Sarsa(initial=[[1, 2], [3]])), "shape"),
        (lambda: tdlab.train("cliff", progress=True), "must be a function"),
        (lambda: tdlab.train("cliff", save=True), "as a path"),
        (lambda: tdlab.train("CartPole-v1", steps=1, compiled=False).table(), "no table"),
        (lambda: tdlab.Sarsa(n=0), "n must be"),
        (lambda: tdlab.Sarsa(alpha=float("nan")), "alpha must be"),
        (lambda: tdlab.Sarsa(alpha=-0.1), "alpha must be"),
        (lambda: tdlab.Sarsa(epsilon=1.1), "epsilon must be"),
        (lambda: tdlab.Sarsa(epsilon=0.1, temperature=1), "not both"),
        (lambda: tdlab.Sarsa(epsilom=0.1), "Did you mean 'epsilon'"),
        (lambda: tdlab.SarsaLambda(trace="dutch"), "true-online"),
    ],
)
def test_bad_parameters_name_their_cause(call, cause):
    with pytest.raises(tdlab.Error, match=cause):
        call()


def test_a_run_that_could_not_be_saved_never_starts(tmp_path):
    (tmp_path / "file").touch()
    for path in tmp_path, tmp_path / "file" / "run":
        with pytest.raises(tdlab.Error, match="Cannot write"):
            tdlab.train("cliff", save=path, progress=lambda _: pytest.fail("it started"))


def test_the_default_budget_shrinks_where_planning_is_dear():
    def steps(problem, method):
        return Task.of(tdlab.load(problem), method, None, Budget()).setup.budget.steps

    sweeping = tdlab.PrioritizedSweeping()
    assert (
        steps("cliff", sweeping)
        == sweeping.defaults["table"].steps
        > 5 * steps("car-rental", sweeping)
    )
    assert steps("cliff", tdlab.DynaQ()) == 50 * steps("cliff", tdlab.DynaQ(planning=1000))


def test_dyna_q_says_that_chance_biases_it():
    def notes(problem):
        return " ".join(tdlab.train(problem, "dyna-q", steps=50, compiled=False).notes)

    assert "biased" in notes("walk5")
    assert "biased" not in notes("cliff")


def test_with_exploring_starts_the_error_covers_states_off_the_policys_path():
    method = tdlab.MonteCarlo(exploring_starts=True, policy=tdlab.solve("cliff").policy)
    run = tdlab.train("cliff", method, episodes=3, compiled=False)
    errors = (run.values - tdlab.solve("cliff").values)[run.problem.live]
    assert run.rms_error == pytest.approx(np.sqrt(np.mean(errors**2)))
