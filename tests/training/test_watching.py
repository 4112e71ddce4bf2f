"""Callbacks, stopping on a stable policy, progress and signals."""

import signal

import gymnasium
import numpy as np
import pytest

import tdlab

METHOD = tdlab.QLearning(alpha=0.5, epsilon=0.1)


def train(**options):
    return tdlab.train("cliff", METHOD, **options)


@pytest.mark.parametrize("unit", ["steps", "episodes"])
def test_a_callback_sees_what_a_shorter_run_would_have_learned(unit):
    def seen(run):
        return {"sum": run.q.sum(), "visits": run.visits.sum()}

    run = train(callback=seen, checkpoints=4, **{unit: 100})
    assert run.measures[unit[:-1]].tolist() == [25, 50, 75, 100]
    assert run.measures["sum"].tolist() == [train(**{unit: n}).q.sum() for n in (25, 50, 75, 100)]
    assert run.measures["visits"].equals(run.measures["step"].astype(float))


def test_measures_go_on_after_a_saved_run(tmp_path):
    train(steps=50, callback=lambda run: run.q.min(), checkpoints=2, save=tmp_path / "run")
    later = {"steps": 100, "callback": lambda run: run.q.min(), "checkpoints": 4}
    assert train(resume=tmp_path / "run", compiled=False, **later).measures.equals(
        train(**later).measures
    )


def test_a_run_kept_from_a_checkpoint_never_answers_with_later_numbers():
    kept = []
    train(steps=100, callback=kept.append, checkpoints=2)
    with pytest.raises(tdlab.Error, match="has gone on since"):
        kept[0].q.sum()


def test_a_run_stops_once_its_policy_has_stood():
    run = train(steps=10**7, until_stable=20_000)
    assert run.finished and run.steps == run.stable_since + 20_000 < 10**6
    assert np.array_equal(train(steps=run.stable_since).policy.weights, run.policy.weights)
    assert not np.array_equal(
        train(steps=run.stable_since - 1000).policy.weights, run.policy.weights
    )


def test_progress_tells_the_recent_score():
    seen = []
    run = train(episodes=50, progress=seen.append)
    assert seen[-1] == 1 and seen[-1].recent.endswith(f"{run.episodes['return'].mean():,.5g}")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_request_to_stop_keeps_the_run(name, tmp_path):
    number = getattr(signal, name, signal.SIGTERM)
    with pytest.raises(tdlab.Interrupted) as stopped:
        train(steps=10**9, save=tmp_path / "run", progress=lambda _: signal.raise_signal(number))
    assert stopped.value.signal == number and signal.getsignal(number) == signal.SIG_DFL
    assert tdlab.load_run(tmp_path / "run", "cliff").steps == stopped.value.run.steps > 0


def test_a_run_outlives_a_save_that_fails(tmp_path):
    def block(_):
        (tmp_path / "run").mkdir(exist_ok=True)

    with pytest.raises(tdlab.UnsavedError) as unsaved:
        train(steps=100, save=tmp_path / "run", progress=block)
    assert unsaved.value.run.steps == 100
    with pytest.raises(tdlab.Error, match="log"):
        train(steps=100, save=tmp_path / "log.csv", log=tmp_path / "log.csv")


def test_the_library_has_the_notes_that_the_command_prints():
    assert "has not settled" in " ".join(tdlab.train("gambler", "q-learning", steps=10**6).notes)
    slow = tdlab.train("walk19", tdlab.TD(alpha=0.001, initial=-1), steps=100, compiled=False)
    assert "is far from" in " ".join(slow.notes)
    assert "exact value is -13" in str(run := train(episodes=500)) and not run.notes


@pytest.mark.parametrize("how", ["test", "simulate"])
def test_testing_at_a_checkpoint_leaves_the_environments_episode_alone(how):
    env = gymnasium.Wrapper(gymnasium.make("CliffWalking-v1", is_slippery=True))
    options = {"steps": 60, "time_limit": 25, "compiled": False}

    def tested(run):
        if how == "test":
            run.test(2)
        else:
            tdlab.simulate(env, run.policy, episodes=2, time_limit=25, compiled=False)
        return run.q.sum()

    alone = tdlab.train(env, METHOD, **options).q
    watched = tdlab.train(env, METHOD, callback=tested, checkpoints=3, **options)
    assert np.array_equal(watched.q, alone)
    study = tdlab.compare(env, METHOD, measure=tested, points=3, seeds=1, workers=1, **options)
    assert study.scores[0, 0] == alone.sum()
