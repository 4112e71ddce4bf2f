import gymnasium
import numpy as np
import pytest
from registered import model

import tdlab
from tdlab.planning.occupancy import state_distribution

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
PYTHON = {"compiled": False, "workers": 1}


def coin():
    def reset(rng):
        return 0

    def step(state, action, rng):
        return 0, rng.random(), True

    return tdlab.Simulator(reset, step, states=1, actions=2)


def shorter_runs(method, counts, unit="episodes", **options):
    return [tdlab.train("cliff", method, **{unit: it}, compiled=False, **options) for it in counts]


def test_episodes_by_step():
    study = tdlab.compare("windy", SARSA, steps=8000, seeds=1, points=8, measure="episodes")
    ends = tdlab.train("windy", SARSA, steps=8000).episodes["step"]
    assert study.curves["mean"].tolist() == [(ends <= step).sum() for step in study.curves["step"]]


def error_of_q(run):
    best = tdlab.solve(run.problem, gamma=run.gamma)
    return np.sqrt(np.mean((run.q - best.q)[run.problem.live] ** 2))


def weighted_error(run):
    """The optimal path is 13 steps, each in a state of its own."""
    best = tdlab.solve(run.problem, gamma=run.gamma)
    path = [36, *range(24, 36)]
    return np.sqrt(np.mean((run.values - best.values)[path] ** 2))


@pytest.mark.parametrize(
    ("options", "of_run", "final"),
    [
        ({"measure": "rms"}, lambda run: run.rms_error, False),
        ({"measure": "rms", "score": "final"}, lambda run: run.rms_error, True),
        ({"measure": "value"}, lambda run: run.policy_value, True),
        ({"measure": "value", "score": "mean"}, lambda run: run.policy_value, False),
        ({"measure": "q-rms"}, error_of_q, False),
        ({"measure": "weighted-rms"}, weighted_error, False),
        ({"measure": lambda run: run.q.min(initial=0, where=np.isfinite(run.q))}, None, True),
    ],
    ids=lambda it: "-".join(map(str, it.values()))[:20] if isinstance(it, dict) else "",
)
def test_each_point_is_the_measure_of_a_shorter_run(options, of_run, final):
    study = tdlab.compare("cliff", SARSA, gamma=0.9, episodes=4, seeds=1, **options)
    runs = shorter_runs(SARSA, (1, 2, 3, 4), gamma=0.9)
    expected = list(map(of_run or options["measure"], runs))
    assert study.curves["mean"].tolist() == pytest.approx(expected)
    assert study.scores[0, 0] == pytest.approx(expected[-1] if final else np.mean(expected))
    facts = runs[-1].episodes[["return", "length"]].mean().tolist()
    assert study.runs.loc[0, ["return", "length"]].tolist() == pytest.approx(facts)


def test_the_largest_change_is_since_the_checkpoint_before():
    method = tdlab.Sarsa(alpha=0.5, epsilon=0.1, initial=2)
    study = tdlab.compare("cliff", method, steps=90, points=3, seeds=1, measure="change")
    live = tdlab.load("cliff").live
    tables = [run.q[live] for run in shorter_runs(method, (30, 60, 90), "steps")]
    changes = np.abs(np.diff([np.full_like(tables[0], 2), *tables], axis=0)).max(axis=(1, 2))
    assert study.curves["mean"].tolist() == changes.tolist() and study.maximised is None


def test_seconds_add_up():
    curve = tdlab.compare("cliff", SARSA, steps=1000, seeds=1, measure="seconds").curves["mean"]
    assert (np.diff(curve, prepend=0) > 0).all()


@pytest.mark.parametrize("path", ["compiled", "python", "step"])
def test_reward_per_step_counts_unfinished_episodes(path):
    problem = gymnasium.Wrapper(gymnasium.make("CliffWalking-v1")) if path == "step" else "cliff"
    how, steps = ({}, 20_003) if path == "compiled" else (PYTHON, 403)
    options = {"steps": steps, "time_limit": 29}
    study = tdlab.compare(problem, SARSA, measure="reward", points=7, seeds=3, **options, **how)
    logs = [
        tdlab.train(problem, SARSA, seed=k, log=True, compiled=not how, **options).log
        for k in range(3)
    ]
    rewards = np.array([log["reward"] for log in logs])
    stretches = np.split(rewards, study.curves["step"][:-1], axis=1)
    assert study.curves["mean"].tolist() == pytest.approx([it.mean() for it in stretches])
    assert study.scores[0] == pytest.approx(rewards.mean(axis=1))


def test_the_state_distribution_is_the_share_of_steps():
    walk = tdlab.load("walk5")
    uniform = tdlab.evaluate(walk).policy
    assert state_distribution(walk, uniform) == pytest.approx(np.array([0, 1, 2, 3, 2, 1, 0]) / 9)
    two_steps = state_distribution(tdlab.load(walk, time_limit=2), uniform)
    assert two_steps == pytest.approx([0, 0, 0.25, 0.5, 0.25, 0, 0])
    endless = model([(0, 0, 1, 1, 0, False), (1, 0, 1, 0.75, 0, False), (1, 0, 0, 0.25, 0, False)])
    shares = state_distribution(endless, tdlab.evaluate(endless).policy)
    assert shares == pytest.approx([0.2, 0.8])


def progress_of(run):
    return {"alpha": run.method.alpha + run.seed, "steps": run.steps} | (
        {"late": 1} if run.finished else {}
    )


def test_a_dict_gives_a_column_for_each_name_and_its_first_is_the_score():
    options = {"alpha": [0.25, 0.5], "steps": 10, "points": 2, "seeds": 4}
    study = tdlab.compare("cliff", SARSA, measure=progress_of, better="lower", **options)
    assert study.quantities == ("alpha", "steps", "late")
    assert study.summary["mean"].tolist() == study.summary["measured alpha"].tolist() == [1.75, 2]
    assert study.winner.setting.label == "sarsa alpha=0.25" and set(study.runs["steps"]) == {10}
    assert study.curves["steps"].tolist() == [5, 10] * 2
    assert study.curves["late"].isna().tolist() == [True, False] * 2
    assert study.by("alpha", "higher").ranking == [1, 0] and study.by("alpha").ranking == [0, 1]
    assert study.by("steps").maximised is None and study.by("steps").scores.max() == 10


def test_with_no_direction_nothing_is_ranked():
    study = tdlab.compare("cliff", SARSA, alpha=[0.2, 0.5], steps=10, seeds=4, measure=progress_of)
    assert study.winner is None and study.summary["rank"].isna().all()
    assert len(study.notes) == 1 and "better=" in study.notes[0]


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (lambda run: 1 / 0, r"ZeroDivisionError on seed 0(.|\n)*line"),
        (lambda run: None, "a number"),
    ],
)
def test_a_measure_that_fails_is_located(measure, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.compare("cliff", SARSA, steps=10, seeds=1, measure=measure)


def test_a_measure_that_gives_no_number_is_noted():
    study = tdlab.compare("cliff", SARSA, steps=10, seeds=2, measure=lambda run: np.nan)
    assert study.notes == ("2 runs of sarsa gave no number for the final measure.",)


@pytest.mark.parametrize("method", [tdlab.TD(), tdlab.QLearning(policy="uniform")], ids=repr)
def test_returns_that_learning_cannot_change_are_not_the_default(method):
    options = {"alpha": [0.01, 0.5], "episodes": 20, "seeds": 4, **PYTHON}
    with pytest.raises(tdlab.Error, match="Give a measure"):
        tdlab.compare(coin(), method, **options)
    by_return = tdlab.compare(coin(), method, measure="return", **options)
    assert "learning cannot change" in by_return.notes[-1]
    own = tdlab.compare(
        coin(), method, measure=lambda run: abs(run.values[0] - 0.5), better="lower", **options
    )
    assert own.winner.setting.method.alpha == 0.5
    exact = tdlab.compare("cliff", method, episodes=1, seeds=1, gamma=0.9, time_limit=5, **PYTHON)
    assert exact.measure.name == ("value" if method.learns_q else "rms")


def test_a_measure_sees_visits_and_episodes():
    def counts(run):
        return {"visits": run.visits.sum(), "episodes": len(run.episodes) - run.episode_count}

    study = tdlab.compare("cliff", SARSA, steps=900, points=3, seeds=1, measure=counts)
    assert study.curves[["visits", "episodes"]].T.values.tolist() == [[300, 600, 900], [0, 0, 0]]


def test_the_average_objective_is_measured_per_step_and_by_the_exact_gain():
    options = {"average": True, "steps": 300, "compiled": False}
    run = tdlab.train("access-control", SARSA, log=True, **options)
    expected = {None: run.log["reward"].mean(), "value": run.policy_value, "rms": run.rms_error}
    for measure, score in expected.items():
        study = tdlab.compare(
            "access-control", SARSA, measure=measure, points=1, seeds=1, workers=1, **options
        )
        assert study.scores[0, 0] == pytest.approx(score) and study.gamma is None
        assert study.notes == () and set(study.runs["status"]) == {"finished"}
        assert study.measure.name == {None: "reward", "value": "gain"}.get(measure, measure)


def test_steps_from_restarts_are_in_no_episode_and_earn_nothing():
    paid = model([(0, a, 0, 0.5, 2, ends) for a in (0, 1) for ends in (False, True)])
    study = tdlab.compare(paid, steps=300, seeds=3, measure="reward", points=30, **PYTHON)
    assert study.settings[0].method.restarts and "restarts" in study.notes[-1]
    assert set(study.curves["mean"]) == set(study.scores[0]) == {2}
    runs = tdlab.compare(paid, steps=300, seeds=3, measure="return", **PYTHON).runs
    assert set(runs["status"]) == {"finished"}


@pytest.mark.parametrize("has_model", [True, False])
def test_the_default_method_is_ranked_by_the_policy_that_it_learns(has_model):
    def step(state, action, rng):
        return 1, 1.0 + action if state else 4.0 - action, state == 1

    rows = [(s, a, 1, 1, *step(s, a, None)[1:]) for s in (0, 1) for a in (0, 1)]
    simulator = tdlab.Simulator(lambda rng: 0, step, states=2, actions=2)
    problem, frozen = (
        model(rows) if has_model else simulator,
        tdlab.Sarsa(alpha=0, initial=[[0, 1]] * 2),
    )
    options = {"gamma": 0.5, "steps": 60, "seeds": 4, "points": 2, **PYTHON}
    assert tdlab.compare(problem, **options).scores.tolist() == [[5] * 4]
    study = tdlab.compare(problem, [frozen, None], **options)
    assert study.measure.name == ("value" if has_model else "test")
    assert study.summary["mean"].tolist() == [4, 5] and study.winner.setting is study.settings[1]
