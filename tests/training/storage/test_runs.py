import io
import json
import logging
import zipfile
from collections import defaultdict, deque
from dataclasses import replace
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
import stored_cases as cases
from registered import METHODS, VARIANTS, table

import tdlab

LAKE = tdlab.load("FrozenLake-v1", reward_schedule=(1, -1, -0.1), time_limit=7)
FADING = tdlab.Linear(0.5, 0.1, steps=300)


def with_own_span(method):
    """A default that decays spans the first budget, so it would differ from one longer run."""
    defaults = method.suitable_defaults()
    decaying = [it for it in method.gaps() if hasattr(getattr(defaults, it), "span")]
    return replace(method, **dict.fromkeys(decaying, FADING))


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
    rewrite(saved, lambda header, arrays: header.update(version=99))
    with pytest.raises(tdlab.Error, match="version 99"):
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


def lose_an_array(header, arrays):
    del arrays["state/learner.rule.Q.weights"]


def lengthen_an_array(header, arrays):
    arrays["state/learner.rule.Q.weights"] = np.ones(10**4)


def retype_an_array(header, arrays):
    arrays["state/learner.rule.z.place"] = np.ones(3)


@pytest.mark.parametrize(
    "change",
    [
        lose_an_array,
        lengthen_an_array,
        retype_an_array,
        lambda header, _: header["state"].pop("learner.S"),
        lambda header, _: header["state"].update({"learner.S": 2**70}),
        lambda header, _: header["state"].update({"learner.S": "here"}),
        lambda header, _: header["state"].update({"learner.nothing": 1}),
        lambda header, _: header.pop("method"),
        lambda header, _: header.update(version=0),
        lambda header, _: header.update(budget=5),
        lambda header, _: header.update(seed="one"),
        lambda header, _: header.update(episode_limit="soon"),
        lambda header, _: header.update(budget={"record": ["Model", {}]}),
    ],
)
def test_contents_that_do_not_fit_are_refused(saved, change):
    rewrite(saved, change)
    with pytest.raises(tdlab.Error, match="damaged"):
        tdlab.load_run(saved, LAKE)


def test_a_mask_edited_into_the_file_is_refused(tmp_path):
    cases.run("masks", save=tmp_path / "run")
    rewrite(tmp_path / "run", lambda header, _: header["masks"].append([5, [-1, 7]]))
    with pytest.raises(tdlab.Error, match="out of range"):
        tdlab.load_run(tmp_path / "run", cases.Corridor())


@pytest.mark.parametrize("name", [name for name in cases.RUNS if name not in cases.LEARNERS])
def test_a_run_on_each_kind_of_problem_opens_as_it_was(name, tmp_path):
    run = cases.run(name, save=tmp_path / "run")
    loaded = tdlab.load_run(tmp_path / "run", cases.RUNS[name][0]())
    assert cases.answers(loaded, "run") == cases.answers(run, "run")


def test_a_function_among_the_settings_is_given_again(tmp_path):
    path, method = tmp_path / "run", tdlab.TD(policy=cases.towards_the_goal, **cases.ON_TILES)
    cases.steered().save(path)
    with pytest.raises(tdlab.Error, match="as method="):
        tdlab.load_run(path, cases.car())
    with pytest.raises(tdlab.Error, match="policy of td has changed"):
        tdlab.load_run(path, cases.car(), method=replace(method, policy=lambda _: 1))
    resumed, whole = (
        tdlab.train(cases.car(), method, resume=start, steps=300, compiled=False)
        for start in (path, None)
    )
    assert cases.learned(resumed) == cases.learned(whole)


def test_a_tiled_policy_among_the_settings_is_saved_whole(tmp_path):
    run = cases.steered(cases.run("car").policy)
    run.save(tmp_path / "run")
    resumed = tdlab.train(cases.car(), resume=tmp_path / "run", steps=300, compiled=False)
    whole = tdlab.train(cases.car(), run.method, steps=300, compiled=False)
    assert cases.learned(resumed) == cases.learned(whole)


class Pair(NamedTuple):
    state: int
    action: int


class Fading:
    rate = 0.1

    def __call__(self):
        self.rate *= 0.99
        return self.rate


class Bookkeeping(tdlab.Rule):
    """Keeps state in all the ways that plain Python allows."""

    def __init__(self, setup):
        super().__init__(setup)
        self._setup, self._n, self.pair = setup, 0, Pair(0, 1)
        self.fading, self._log = Fading(), logging.getLogger("rule")
        self._tries, self._recent = defaultdict(int), deque(maxlen=3)
        self._rng, self.tables = np.random.default_rng(0), [setup.action_values()]
        self.sums = setup.zeros()
        self.flat = self.sums.reshape(-1)

    def step(self, S, A, R, S2, terminated, truncated):
        self._n += 0.5
        self._tries[S, A] += 1
        self.sums[S, A] += R
        self._recent.append(R + self.flat[0])
        self.pair, self.seen = (
            self.pair._replace(state=S, action=A),
            getattr(self, "seen", set()) | {S},
        )
        self.tables[0].move(S, A, self._rng.random(), 0.5)
        bonus = sum(self._recent) + self._n / self._tries[S, A] + len(self.seen)
        self.Q.move(*self.pair, bonus + self.tables[0][S, A], self.fading())
        return self.policy.choose(self.Q, S2)


def test_a_rule_of_ones_own_saves_every_attribute(tmp_path):
    method = tdlab.method(Bookkeeping)(epsilon=0.5)
    first = tdlab.train(LAKE, method, steps=50, save=tmp_path / "run", compiled=False)
    whole = tdlab.train(LAKE, method, steps=99, compiled=False)
    for start in tmp_path / "run", first, first:  # resuming leaves the first run as it was
        assert np.array_equal(tdlab.train(LAKE, resume=start, steps=99, compiled=False).q, whole.q)


def test_an_attribute_that_no_file_can_hold_is_refused_before_training(tmp_path):
    class Chatty(cases.own_rule()):
        def __init__(self, setup):
            super().__init__(setup)
            self.diary = io.StringIO()

    options = {"save": tmp_path / "run", "compiled": False}
    with pytest.raises(tdlab.Error, match=r"diary, which is a StringIO.*derived"):
        tdlab.train(LAKE, tdlab.method(Chatty)(), steps=10**12, **options)
    Chatty.derived = ("diary",)
    tdlab.train(LAKE, tdlab.method(Chatty)(), steps=5, **options)
    assert tdlab.load_run(tmp_path / "run", LAKE).steps == 5
