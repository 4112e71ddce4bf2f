import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import gymnasium
import numpy as np
import pandas as pd
import pytest
from registered import METHODS, model

import tdlab
from tdlab.base.budget import Budget
from tdlab.studies import executors, plan, tally
from tdlab.studies.settings import expand

SARSA = tdlab.Sarsa(alpha=0.5, epsilon=0.1)
PAIR = [SARSA, tdlab.QLearning(alpha=0.5, epsilon=0.1)]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(plan, "share_size", lambda *_: 2)
    monkeypatch.setattr(tally, "_BLOCK_SECONDS", 0)


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_seed_k_is_the_run_that_train_makes(method):
    study = tdlab.compare("cliff", method, episodes=8, seeds=[4, 0, 9], measure="return", workers=1)
    run = tdlab.train("cliff", method, episodes=8, seed=9, compiled=False)
    assert study.scores[0, 2] == run.episodes["return"].mean()


@pytest.mark.parametrize("method", [it for it in METHODS if "alpha" in it.gaps()], ids=repr)
def test_settings_that_share_a_rule_each_get_their_own_step_size(method):
    alphas, options = np.linspace(0.01, 0.4, 40), {"problem": "cliff", "episodes": 8}
    measure = "return" if method.learns_q else "rms"
    swept = tdlab.compare(methods=method, alpha=alphas, seeds=3, workers=1, **options)
    for at in 0, 1, 39:
        alone = tdlab.compare(methods=method, alpha=alphas[at], seeds=3, measure=measure, **options)
        assert np.array_equal(swept.scores[at], alone.scores[0])
    assert not np.array_equal(swept.scores[0], swept.scores[39])


@pytest.mark.parametrize("problem", ["Taxi-v4", "CartPole-v1"])
def test_interleaved_runs_are_those_of_train_too(problem):
    method = tdlab.QLearning() if problem == "Taxi-v4" else tdlab.Sarsa(n=8)
    runs = tdlab.compare(problem, method, steps=30_000, seeds=5).runs
    for seed in 1, 4:
        episodes = tdlab.train(problem, method, steps=30_000, seed=seed).episodes
        expected = [episodes["return"].mean(), episodes["length"].mean(), len(episodes)]
        assert runs.loc[seed, ["score", "length", "episodes"]].tolist() == pytest.approx(expected)


def test_an_environments_own_step_runs_in_worker_processes():
    env = gymnasium.Wrapper(gymnasium.make("Taxi-v4"))
    study = tdlab.compare(env, PAIR, episodes=3, seeds=2, workers=2)
    assert (
        study.scores[0, 1] == tdlab.train(env, SARSA, episodes=3, seed=1).episodes["return"].mean()
    )


def test_the_numbers_do_not_depend_on_where_they_run(small_blocks):
    def curves(**where):
        return tdlab.compare("cliff", PAIR, episodes=30, seeds=9, **where).curves

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert curves(workers=1).equals(curves(workers=3)) and curves().equals(
            curves(executor=pool)
        )


@pytest.mark.parametrize("budget", [{"episodes": 5}, {"steps": 20_000}], ids=str)
def test_the_numbers_do_not_depend_on_how_shares_are_dealt(small_blocks, monkeypatch, budget):
    def study(calls):
        options = {"alpha": [0.1, 0.2, 0.3], "seeds": 7, "workers": 1, "progress": calls.append}
        return tdlab.compare("cliff", SARSA, **options, **budget)

    singly = study(single_calls := [])
    monkeypatch.setattr(tally, "_BLOCK_SECONDS", 1e9)
    together = study(joint_calls := [])
    assert (len(single_calls), len(joint_calls)) == (12, 4)  # of each size, one and the rest
    assert together.runs.equals(singly.runs) and together.curves.equals(singly.curves)


def test_a_quick_setting_does_not_put_a_slow_ones_shares_into_one_block():
    methods = [tdlab.DynaQ(planning=n, alpha=alpha) for n in (0, 500) for alpha in (0.1, 0.2, 0.3)]
    tasks = plan.tasks_for(tdlab.load("cliff"), methods, None, Budget(steps=10), alone=False)
    dealer, blocks = tally.Dealer(tally.Tally(6, 2, 1, 2), tasks, workers=1), []
    for shares in dealer:
        blocks.append([at for at, _ in shares])
        dealer.note(shares, seconds=1e-3 if shares[0][0] < 3 else 10)
    assert blocks == [[0], [3], [1, 2], [4], [5]]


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


def test_episodes_by_step():
    study = tdlab.compare("windy", SARSA, steps=8000, seeds=1, points=8, measure="episodes")
    ends = tdlab.train("windy", SARSA, steps=8000).episodes["step"]
    assert study.curves["mean"].tolist() == [(ends <= step).sum() for step in study.curves["step"]]


@pytest.mark.parametrize(
    ("method", "measure", "attribute"),
    [
        (tdlab.TD(alpha=0.2), None, "rms_error"),
        (SARSA, "rms", "rms_error"),
        (SARSA, "value", "policy_value"),
    ],
)
def test_exact_measures_are_those_of_shorter_runs(method, measure, attribute):
    study = tdlab.compare("cliff", method, gamma=0.9, episodes=4, seeds=1, measure=measure)
    runs = [tdlab.train("cliff", method, gamma=0.9, episodes=count) for count in (1, 2, 3, 4)]
    expected = [getattr(run, attribute) for run in runs]
    assert study.curves["mean"].tolist() == pytest.approx(expected)
    assert study.scores[0, 0] == pytest.approx(
        expected[-1] if measure == "value" else np.mean(expected)
    )


def test_a_parameter_applies_to_the_methods_that_have_it():
    summary = tdlab.compare("cliff", PAIR, n=[1, 2], alpha=[0.1, 0.2], episodes=2, seeds=2).summary
    assert summary["method"].tolist() == ["sarsa"] * 4 + ["q-learning"] * 2
    assert summary["n"].isna().tolist() == [False] * 4 + [True] * 2
    with pytest.raises(tdlab.Error, match="lam is not a setting of sarsa or q-learning"):
        tdlab.compare("cliff", PAIR, lam=[0.5])


def test_a_setting_that_diverges_is_shown_and_the_study_goes_on():
    study = tdlab.compare("walk19", tdlab.TDLambda(lam=1), alpha=[0.01, 1], episodes=100, seeds=6)
    assert study.summary["diverged"].tolist() == [0, 6]
    assert study.summary["mean"].isna().tolist() == [False, True]
    assert study.winner.setting.method.alpha == 0.01 and "diverged" in study.notes[-1]


def test_an_endless_episode_stalls_its_run_and_not_the_study():
    problem = model([(0, 0, 0, 1, 0, False), (0, 1, 1, 1, -1, True)])
    study = tdlab.compare(problem, tdlab.QLearning(epsilon=0), episodes=5, seeds=2)
    assert set(study.runs["status"]) == {"stalled"} and "never ended" in study.notes[-1]


def test_costs_are_minimised():
    rows = [("a", "cheap", "end", 1, 1, True), ("a", "dear", "end", 1, 5, True)]
    frame = pd.DataFrame(
        rows, columns=["state", "action", "next_state", "probability", "cost", "terminated"]
    )
    study = tdlab.compare(frame, "sarsa", epsilon=[1, 0.1], episodes=500, seeds=4)
    assert study.ranking == [1, 0] and study.summary["mean"].tolist() == pytest.approx(
        [3, 1.2], abs=0.15
    )


def test_a_killed_study_resumes_without_repeating_work(tmp_path, small_blocks):
    def study(progress, out=tmp_path):
        return tdlab.compare(
            "cliff", PAIR, episodes=30, seeds=10, workers=1, out=out, progress=progress
        )

    def kill(done):
        if done > 0.35:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study(kill)
    with (tmp_path / "progress.jsonl").open("a") as journal:
        journal.write("\n[1, 8, [[-3")
    done = []
    resumed, whole = study(done.append), study(None, out=None)
    assert done == pytest.approx([0.5, 0.6, 0.7, 0.8, 0.9, 1])
    assert resumed.curves.equals(whole.curves) and resumed.runs.equals(whole.runs)
    assert pd.read_csv(tmp_path / "summary.csv")["mean"].tolist() == whole.summary["mean"].tolist()


@pytest.mark.parametrize(
    "change", [{"seeds": 3}, {"alpha": 0.3}, {"gamma": 0.5}, {"episodes": 3}, {"problem": "windy"}]
)
def test_another_studys_folder_is_never_overwritten(tmp_path, change):
    own = {"problem": "cliff", "methods": SARSA, "episodes": 2, "seeds": 2, "out": tmp_path}
    tdlab.compare(**own)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(tdlab.Error, match="different study"):
        tdlab.compare(**own | change)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert json.loads(before[tmp_path / "study.json"])["version"] == 1


def test_errors_over_other_states_are_never_mixed_into_a_study(tmp_path):
    method = tdlab.MonteCarlo(exploring_starts=True, policy=tdlab.solve("cliff").policy)
    own = {"episodes": 2, "seeds": 2, "out": tmp_path}
    tdlab.compare("cliff", method, **own)
    identity = json.loads((tmp_path / "study.json").read_text())
    del identity["measured states"]  # as in a study of the policy's own path alone
    (tmp_path / "study.json").write_text(json.dumps(identity))
    with pytest.raises(tdlab.Error, match="differ in measured states"):
        tdlab.compare("cliff", method, **own)


def test_a_strangers_file_is_never_overwritten(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(tdlab.Error, match=r"summary\.csv"):
        tdlab.compare("cliff", episodes=2, out=tmp_path)


def test_other_keywords_go_to_the_problem():
    study = tdlab.compare("cliff", iter(PAIR), episodes=2, seeds=2, time_limit=3)
    assert study.runs["length"].tolist() == [3] * 4
    for mistake, cause in ("alhpa", "Did you mean 'alpha'"), ("seed", "seeds="):
        with pytest.raises(tdlab.Error, match=cause):
            tdlab.compare("cliff", PAIR, **{mistake: 1})


def test_an_array_is_one_policy_and_namesakes_are_numbered():
    left, right = np.zeros(3, int), np.ones(3, int)
    assert len(expand([tdlab.TD()], {"policy": left, "target": [1, 1, 1]})) == 1
    labels = [setting.label for setting in expand([tdlab.TD()], {"policy": [left, right]})]
    assert labels == ["td policy=given #1", "td policy=given #2"]


def test_restarted_episodes_are_owned_up_to():
    loop = model([(0, 0, 0, 1, 1, False), (0, 1, 0, 1, 1, False)])
    study = tdlab.compare(loop, SARSA, gamma=0.5, episodes=2, seeds=2)
    assert study.scores.tolist() == [[100, 100]]
    assert "restarted after 100 steps" in study.notes[-1]


def test_ctrl_c_kills_worker_processes_without_cancelling(monkeypatch):
    """A cancelled future can make the pool's thread die with a traceback."""
    submitted = []

    def press(pending, **_):
        submitted.extend(pending)
        raise KeyboardInterrupt

    monkeypatch.setattr(executors, "wait", press)
    with pytest.raises(KeyboardInterrupt):
        tdlab.compare("Acrobot-v1", SARSA, steps=10**6, seeds=20, workers=2)
    assert {(future.done(), future.cancelled()) for future in submitted} == {(True, False)}


def test_a_study_that_fails_at_once_leaves_its_folder_free(tmp_path):
    options = {"problem": "cliff", "episodes": 2, "seeds": 2, "out": tmp_path}
    with pytest.raises(tdlab.Error, match="initial"):
        tdlab.compare(methods=tdlab.Sarsa(initial=np.zeros(3)), **options)
    assert tdlab.compare(methods=SARSA, **options).scores.shape == (1, 2)
