"""Everything that each release stored opens, and answers as it did there."""

import gzip
import json
import pickle
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import stored_cases as cases
from registered import table

import tdlab

SAVED = Path(__file__).parents[1] / "saved"
RELEASES = {path.stem: zipfile.ZipFile(path) for path in sorted(SAVED.glob("*.zip"))}
ANSWERS = {name: json.loads(it.read("answers.json")) for name, it in RELEASES.items()}


def entries(suffix):
    return [
        (release, name.removesuffix(suffix))
        for release, archive in RELEASES.items()
        for name in archive.namelist()
        if name.endswith(suffix)
    ]


def needs_its_python(release):
    if ANSWERS[release]["python"] != list(sys.version_info[:2]):
        pytest.skip("this is tied to the bytecode of the Python that wrote it")


@pytest.mark.parametrize(("release", "name"), entries(".pickle"))
def test_a_pickle_answers_as_it_did_and_can_be_pickled_again(release, name):
    if name in cases.CLOUDPICKLES:
        needs_its_python(release)
    if name == "run with log":  # pandas cannot read the pickle of a later version's DataFrame
        pytest.importorskip("pandas", minversion="3")
    thing = pickle.loads(RELEASES[release].read(f"{name}.pickle"))
    again = cases.dumps(thing, name)
    assert repr(thing) and getattr(thing, "_repr_html_", thing.__repr__)()
    cases.assert_alike(cases.answers(thing, name), ANSWERS[release][name])
    cases.assert_alike(cases.answers(pickle.loads(again), name), ANSWERS[release][name])


@pytest.mark.parametrize(("release", "name"), entries(".tdlab"))
def test_a_saved_run_opens_and_goes_on_as_it_did(release, name, tmp_path):
    if name in ("simulator", "own-tiles"):
        needs_its_python(release)
    path, problem = RELEASES[release].extract(f"{name}.tdlab", tmp_path), cases.RUNS[name][0]
    run = tdlab.load_run(path, problem())
    cases.assert_alike(cases.answers(run, f"run {name}"), ANSWERS[release][f"run {name}"])
    resumed = tdlab.train(problem(), cases.RUNS[name][1], resume=path, steps=210, compiled=False)
    assert resumed.steps == 210


@pytest.mark.parametrize("name", ["explanation", "explanation traces"])
def test_an_old_explanation_ends_with_the_estimates_that_its_changes_left(name):
    needs_its_python("0.1.0")
    for record in pickle.loads(RELEASES["0.1.0"].read(f"{name}.pickle")).recording.records:
        expected = np.zeros_like(record.estimates)
        for state, action, _, new in (it for update in record.updates for it in update.changes):
            expected[state if action is None else record.space.first[state] + action] = new
        assert np.array_equal(record.estimates, expected)


@pytest.mark.parametrize("env", [cases.MaskedByMethod, cases.MaskedByObservation])
def test_a_run_that_overlooked_its_masks_opens_but_does_not_go_on(env, tmp_path):
    path = RELEASES["0.1.0"].extract(env.__name__, tmp_path)
    assert tdlab.load_run(path, env()).q.tolist() == ANSWERS["0.1.0"][env.__name__]
    with pytest.raises(tdlab.Error, match="learned without action masks"):
        tdlab.train(env(), resume=path, steps=60, compiled=False)


def test_an_old_fingerprint_still_tells_a_changed_simulator(tmp_path, monkeypatch):
    path = RELEASES["0.1.0"].extract("simulator.tdlab", tmp_path)
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.load_run(path, replace(cases.shop(), costs=True))
    monkeypatch.setattr(cases, "PRICE", 3.0)
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.load_run(path, cases.shop())


@pytest.mark.parametrize("lost", ["state/learner.rule.Q.weights", "state/learner.log.returns"])
def test_an_old_file_that_has_lost_an_array_is_refused(tmp_path, lost):
    arrays = dict(np.load(SAVED / "v2-q-learning.tdlab"))
    del arrays[lost]
    np.savez(tmp_path / "run.npz", **arrays)
    with pytest.raises(tdlab.Error, match="damaged"):
        tdlab.load_run(tmp_path / "run.npz", cases.lake())


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.tdlab")), ids=lambda it: it.stem)
def test_files_of_versions_1_and_2_open(path):
    """Each file holds 203 steps, and the table beside it is what was learned in them."""
    run = tdlab.load_run(path, "CartPole-v1" if "tiles" in path.stem else cases.lake())
    stored = json.loads(path.with_name("tables.json").read_text())[path.stem]
    learned = run.policy.action_values([0] * 4) if "tiles" in path.stem else table(run)
    assert run.steps == 203 and learned.tolist() == stored
    assert tdlab.train(run.problem, resume=path, steps=250, compiled=False).steps == 250


@pytest.mark.parametrize("name", ["q-learning", "sarsa"])
def test_a_run_goes_on_alike_from_versions_1_and_2(name):
    first, second = (
        tdlab.train(cases.lake(), resume=path, steps=900, compiled=False)
        for path in SAVED.glob(f"v*-{name}.tdlab")
    )
    assert np.array_equal(first.q, second.q)


def test_agents_pickled_in_version_1_go_on_as_they_did():
    packed = (SAVED / "v1-agents.pickle.gz").read_bytes()
    for agent, actions, q in pickle.loads(gzip.decompress(packed)):
        action = agent.begin(0)
        for t, expected in enumerate(actions):
            action = agent.step(float(t * action % 3 - 1), (t + action) % 5, False)
            assert action == expected
        assert np.array_equal(agent.q, q)


def test_results_pickled_in_version_1_answer_as_they_did():
    solution, fitted = pickle.loads(gzip.decompress((SAVED / "v1-results.pickle.gz").read_bytes()))
    assert solution.optimal_actions("here") == ["go"]  # waiting ties in value, but never collects
    assert fitted.policy("s") == "b"  # as common as a, and better
