import gzip
import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from registered import METHODS, VARIANTS, table

import tdlab

LAKE = tdlab.load("FrozenLake-v1", reward_schedule=(1, -1, -0.1), time_limit=7)
FADING = tdlab.Linear(0.5, 0.1, steps=300)


def with_own_span(method):
    """A default that decays spans the first budget, so it would differ from one longer run."""
    return replace(method, epsilon=FADING) if "epsilon" in method.gaps() else method


@pytest.fixture
def saved(tmp_path):
    tdlab.train(LAKE, tdlab.QLambda(), steps=203, save=tmp_path / "run.tdlab", compiled=False)
    return tmp_path / "run.tdlab"


def rewrite(path, change):
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.mark.parametrize("method", METHODS + VARIANTS, ids=repr)
def test_every_method_resumes_mid_episode_with_the_same_bits(method, tmp_path):
    method, how = with_own_span(method), {"compiled": False}
    tdlab.train(LAKE, method, steps=203, seed=3, save=tmp_path / "run", log=True, **how)
    resumed = tdlab.train(LAKE, resume=tmp_path / "run", steps=400, **how)
    whole = tdlab.train(LAKE, method, steps=400, seed=3, **how)
    assert np.array_equal(table(resumed), table(whole)) and resumed.episodes.equals(whole.episodes)


def test_a_simulator_with_tiles_resumes_with_the_same_bits():
    method = tdlab.Sarsa(n=8, alpha=FADING, epsilon=FADING)
    first, whole = (tdlab.train("CartPole-v1", method, steps=steps) for steps in (1234, 5000))
    assert tdlab.train("CartPole-v1", resume=first, steps=5000).episodes.equals(whole.episodes)
    assert first.steps == 1234


def test_a_run_through_step_keeps_its_masks_and_goes_on(tmp_path):
    env = gymnasium.Wrapper(tdlab.to_gymnasium("gambler", goal=8))
    run = tdlab.train(env, steps=500, save=tmp_path / "run", compiled=False)
    assert np.array_equal(tdlab.load_run(tmp_path / "run", env).q, run.q)
    assert tdlab.train(env, resume=tmp_path / "run", steps=900, compiled=False).steps == 900


def test_given_policies_and_initial_values_are_saved(tmp_path):
    method = tdlab.TreeBackup(target=lambda state: state % 4, initial=np.arange(16.0))
    run = tdlab.train(LAKE, method, steps=100, save=tmp_path / "run", compiled=False)
    loaded = tdlab.load_run(tmp_path / "run", LAKE)
    assert np.array_equal(loaded.q, run.q) and loaded.policy(6) == 2
    assert tdlab.train(LAKE, method, resume=loaded, steps=110, compiled=False).steps == 110
    other = tdlab.TreeBackup(target=lambda state: 0, initial=np.arange(16.0))
    with pytest.raises(tdlab.Error, match="other given values"):
        tdlab.train(LAKE, other, resume=loaded, steps=110)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("saved").glob("*.tdlab")), ids=lambda it: it.stem
)
def test_files_of_every_format_version_still_open(path):
    """Each file holds 203 steps, and the table beside it is what was learned in them."""
    run = tdlab.load_run(path, "CartPole-v1" if "tiles" in path.stem else LAKE)
    stored = json.loads(path.with_name("tables.json").read_text())[path.stem]
    learned = run.policy.action_values([0] * 4) if "tiles" in path.stem else table(run)
    assert run.steps == 203 and learned.tolist() == stored
    assert tdlab.train(run.problem, resume=path, steps=250, compiled=False).steps == 250


@pytest.mark.parametrize("name", ["q-learning", "sarsa"])
def test_a_run_goes_on_alike_from_each_format_version(name):
    paths = Path(__file__).with_name("saved").glob(f"v*-{name}.tdlab")
    first, *later = (tdlab.train(LAKE, resume=path, steps=900, compiled=False) for path in paths)
    assert later and all(np.array_equal(run.q, first.q) for run in later)


def test_agents_that_the_first_release_pickled_go_on_as_they_did_there():
    packed = (Path(__file__).with_name("saved") / "v1-agents.pickle.gz").read_bytes()
    for agent, actions, q in pickle.loads(gzip.decompress(packed)):
        action = agent.begin(0)
        for t, expected in enumerate(actions):
            action = agent.step(float(t * action % 3 - 1), (t + action) % 5, False)
            assert action == expected
        assert np.array_equal(agent.q, q)


def test_results_that_the_first_release_pickled_answer_as_they_did_there():
    packed = (Path(__file__).with_name("saved") / "v1-results.pickle.gz").read_bytes()
    solution, fitted = pickle.loads(gzip.decompress(packed))
    assert solution.optimal_actions("here") == ["go"]  # waiting ties in value, but never collects
    assert fitted.policy("s") == "b"  # as common as a, and better


def test_initial_values_with_gaps_are_the_same_method_when_resumed():
    def outcomes(state):
        return {action: [(1, 1 - state, 1.0, False)] for action in range(1 + state)}

    uneven = tdlab.Model.from_function(outcomes, 0, gamma=0.5)
    method = tdlab.QLearning(alpha=0.5, epsilon=0.1, initial=np.array([[1, np.nan], [2, 3]]))
    first, whole = (tdlab.train(uneven, method, steps=n, compiled=False) for n in (5, 10))
    resumed = tdlab.train(uneven, method, resume=first, steps=10, compiled=False)
    np.testing.assert_array_equal(resumed.q, whole.q)


@pytest.mark.parametrize(
    ("problem", "options", "cause"),
    [
        ("FrozenLake-v1", {}, "different problem"),
        (tdlab.load(LAKE, time_limit=8), {}, "time limit was 7"),
        (LAKE, {"gamma": 0.5}, "gamma is 0.99"),
        (LAKE, {"seed": 1}, "seed is 0"),
        (LAKE, {"method": tdlab.Sarsa()}, "method is QLambda"),
        (LAKE, {"steps": 100}, "already taken 203"),
    ],
)
def test_resuming_something_else_is_refused(saved, problem, options, cause):
    with pytest.raises(tdlab.Error, match=cause):
        tdlab.train(problem, resume=saved, **options)


def test_a_newer_format_is_refused(saved):
    rewrite(saved, lambda header, arrays: header.update(version=3))
    with pytest.raises(tdlab.Error, match="version 3"):
        tdlab.load_run(saved, LAKE)


def test_damage_is_refused_or_harmless(saved):
    data, q = saved.read_bytes(), tdlab.load_run(saved, LAKE).q
    flipped = (
        data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :] for at in range(0, len(data), 53)
    )
    refused = 0
    for damaged in b"", b"text", data[: len(data) // 2], *flipped:
        saved.write_bytes(damaged)
        try:
            assert np.array_equal(tdlab.load_run(saved, LAKE).q, q)
        except tdlab.Error:
            refused += 1
    assert refused > len(data) // 53 // 2


def test_a_pickle_in_the_file_is_never_loaded(saved):
    payload = io.BytesIO()
    np.save(payload, np.array([print], object))
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("extra.npy", payload.getvalue())
    with pytest.raises(tdlab.Error, match="damaged"):
        tdlab.load_run(saved, LAKE)


def test_an_index_edited_into_the_file_is_caught(saved):
    rewrite(saved, lambda header, arrays: header["state"].update({"learner.S": 10**12}))
    with pytest.raises(tdlab.Error, match="out of range"):
        tdlab.train(LAKE, resume=saved, steps=300)
