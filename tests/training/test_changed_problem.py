"""Going on with a run when the problem's dynamics change."""

import pickle

import pytest

import tdlab
from tdlab.training import episode_log

METHOD = tdlab.QLearning(alpha=1, epsilon=0.5)
PLAIN = {"compiled": False}


def room(text="A.S..B", **rewards):
    return tdlab.gridworld(text, rewards={"A": 0, "B": 0} | rewards, ends="AB", gamma=0.9)


@pytest.fixture
def first():
    return tdlab.train(room(A=1), METHOD, steps=301, **PLAIN)


def test_it_keeps_what_it_knew_and_learns_the_new_problem(first):
    soon, late = (
        tdlab.train(room(B=1), resume=first, problem_changed=True, steps=steps, **PLAIN)
        for steps in (302, 3000)
    )
    assert (soon.q != first.q).sum() <= 1 and soon.policy((0, 2)) == "left"
    assert late.q == pytest.approx(tdlab.solve(room(B=1)).q, abs=1e-4)
    assert late.policy_value == pytest.approx(0.81) and late.problem_changes == (301,)
    assert late.episodes[: first.episode_count].equals(first.episodes)


def test_files_and_pickles_remember_the_changes(first, tmp_path):
    first.save(path := tmp_path / "run")
    how = {"resume": path, "save": path, **PLAIN}
    tdlab.train(room(B=1), problem_changed=True, steps=400, **how)
    tdlab.train(room(B=1), steps=450, **how)
    last = tdlab.train(room(B=2), problem_changed=True, steps=500, **how)
    for run in last, tdlab.load_run(path, room(B=2)), pickle.loads(pickle.dumps(last)):
        assert run.problem_changes == (301, 450)
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.load_run(path, room(A=1))


def test_a_long_run_is_not_repeated_to_fill_in_its_episodes(monkeypatch):
    """Only episode 2 tells the two problems apart, and the sample leaves that one out."""
    monkeypatch.setattr(episode_log, "CAPACITY", 4)
    pays = [tdlab.Model.from_function(lambda _, r=r: {0: [(1, None, r, True)]}, 0) for r in (0, 1)]
    run = tdlab.train(pays[0], METHOD, steps=1, **PLAIN)
    for steps, problem in (2, pays[1]), (7, pays[0]):
        run = tdlab.train(problem, resume=run, problem_changed=True, steps=steps, **PLAIN)
    with pytest.warns(UserWarning, match="one episode in 2"):
        assert run.episodes["episode"].tolist() == [1, 3, 5, 7]


def test_a_falling_step_size_gets_a_note():
    run = tdlab.train(room(A=1), "q-learning", steps=50, **PLAIN)
    run = tdlab.train(room(B=1), resume=run, problem_changed=True, steps=60, **PLAIN)
    assert "changed at step 50" in " ".join(run.notes)


def test_what_is_refused(first):
    changed = {"resume": first, "problem_changed": True}
    counting = tdlab.train(room(A=1), "prioritized-sweeping", steps=5, **PLAIN)
    for problem, how, words in [
        (room(B=1), {"resume": first}, "different problem.*problem_changed"),
        (room(B=1), {"problem_changed": True}, "Give the run"),
        (room("A.S...B"), changed, "its states"),
        (room(B=1), changed | {"time_limit": 9}, "time limit"),
        (room(B=1), changed | {"resume": counting}, "never forget"),
    ]:
        with pytest.raises(tdlab.Error, match=words):
            tdlab.train(problem, steps=400, **how, **PLAIN)
