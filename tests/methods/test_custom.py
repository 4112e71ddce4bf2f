"""A user's own rule."""

import random
import runpy
from types import ModuleType

import numpy as np
import pytest

import tdlab

SCALE = 1.0
settings = ModuleType("settings")


def pay():
    return settings.PAY


def scaled(reward):
    return SCALE * reward


@tdlab.method
class CountingQ(tdlab.Rule):
    power: float = 1

    def __init__(self, setup):
        super().__init__(setup)
        self.visits = setup.zeros()

    def step(self, S, A, R, S2, terminated, truncated):
        self.visits[S, A] += 1
        G = scaled(R) + (0.0 if terminated else self.gamma * self.Q.max(S2))
        self.Q[S, A] += (G - self.Q[S, A]) / self.visits[S, A] ** self.power
        return self.policy.choose(self.Q, S2)


@tdlab.method
class OwnTD(tdlab.StateRule):
    def step(self, S, A, R, S2, terminated, truncated):
        self.V.move(S, R if terminated else R + self.gamma * self.V[S2], self.alpha(S))
        return self.policy.choose(self.Q, S2)


def test_it_learns_what_the_built_in_rule_does_compiled_or_not():
    built_in = tdlab.train("windy", tdlab.TD(alpha=0.1), steps=3000).values
    for compiled in True, False:
        own = tdlab.train("windy", OwnTD(alpha=0.1), steps=3000, compiled=compiled)
        assert np.array_equal(own.values, built_in)


def test_it_is_registered_swept_and_saved(tmp_path):
    study = tdlab.compare("cliff", "counting-q", power=[0.6, 0.9], episodes=20, seeds=3)
    tdlab.train(
        "cliff", CountingQ(power=0.9), episodes=10, seed=2, save=tmp_path / "run", compiled=False
    )
    run = tdlab.train("cliff", resume=tmp_path / "run", episodes=20, compiled=False)
    assert study.scores[1, 2] == pytest.approx(run.episodes["return"].mean())


def test_a_changed_global_is_noticed(monkeypatch):
    before = tdlab.train("cliff", CountingQ(), steps=500).q
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert np.array_equal(tdlab.train("cliff", CountingQ(), steps=500).q, 2 * before)


class PastTheRow(tdlab.Rule):
    def step(self, S, A, R, S2, terminated, truncated):
        self.Q.move(S, A + 4, R, 0.1)
        return A


class BadAction(tdlab.Rule):
    def step(self, S, A, R, S2, terminated, truncated):
        return -1


class PastItsArray(tdlab.Rule):
    def __init__(self, setup):
        super().__init__(setup)
        self.seen = np.zeros(3)

    def step(self, S, A, R, S2, terminated, truncated):
        self.seen[S] += 1
        return A


class Misspelt(tdlab.Rule):
    def step(self, S, A, R, S2, terminated, truncated):
        self.Q.move(S, A, R + self.gama, 0.1)
        return A


class Truncating(tdlab.Rule):
    def __init__(self, setup):
        super().__init__(setup)
        self.average = 0

    def step(self, S, A, R, S2, terminated, truncated):
        self.average += 0.1 * (R - self.average)
        return A


class Unseeded(tdlab.Rule):
    def step(self, S, A, R, S2, terminated, truncated):
        return random.randrange(4)


class Forgetful(tdlab.Rule):
    def step(self, S, A, R, S2, terminated, truncated):
        self.Q.move(S, A, R, 0.1)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (PastTheRow, r"(?s)action is out of range.*line \d+: self.Q.move\(S, A \+ 4"),
        (BadAction, "BadAction: an action is out of range"),
        (PastItsArray, r"(?s)out of range.*line \d+: self.seen\[S\]"),
        (Misspelt, r"(?s)'gama'.*line \d+: self.Q.move\(S, A, R \+ self.gama"),
        (Truncating, r"self.average began as an integer"),
        (Unseeded, "global random generator"),
        (Forgetful, "must return the next action"),
    ],
)
def test_a_mistake_gives_a_short_error(rule, message):
    with pytest.raises(tdlab.Error, match=message) as caught:
        tdlab.train("cliff", tdlab.method(rule)(), steps=100)
    assert len(str(caught.value)) < 500


def test_a_bonus_before_any_reward_is_not_divergence():
    @tdlab.method
    class SelfRewarding(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            self.Q.move(S, A, R + 1, 1.0)
            return self.policy.choose(self.Q, S2)

    assert tdlab.train("FrozenLake-v1", SelfRewarding(), steps=1, compiled=False).q.sum() == 1


def test_a_changed_attribute_of_a_module_is_noticed(monkeypatch):
    @tdlab.method
    class Paid(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            self.Q[S, A] = pay()
            return 0

    for amount in 1.0, 2.0:
        monkeypatch.setattr(settings, "PAY", amount, raising=False)
        assert tdlab.train("windy", Paid(), steps=5).q.max() == amount


def test_a_log_holds_the_actions_that_a_rule_picks_itself():
    @tdlab.method
    class Wandering(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            self.Q[S, A] += 1
            return self.random.below(self.Q.actions(S2))

    run = tdlab.train("FrozenLake-v1", Wandering(), steps=300, log=True)
    logged = np.zeros((16, 4))
    np.add.at(logged, (run.log["state"], run.log["action"]), 1)
    assert np.array_equal(logged, np.nan_to_num(run.q))
    chosen_by_the_policy = run.log.groupby("episode").cumcount() == 0  # in `begin`
    assert run.log["behaviour_probability"].notna().equals(chosen_by_the_policy)


def test_a_setting_may_not_hide_a_method_of_every_rule():
    with pytest.raises(tdlab.Error, match="may not declare 'leave'"):

        @tdlab.method
        class Leaving(tdlab.Rule):
            leave: float = 0.5

            def step(self, S, A, R, S2, terminated, truncated):
                return 0


def test_a_forgotten_super_is_named():
    @tdlab.method
    class Orphan(tdlab.Rule):
        def __init__(self, setup):
            self.count = 0

        def step(self, S, A, R, S2, terminated, truncated):
            return 0

    with pytest.raises(tdlab.Error, match=r"super\(\).__init__"):
        tdlab.train("windy", Orphan(), steps=5)


def test_a_users_line_is_shown_wherever_the_file_lies(tmp_path):
    (tmp_path / "tdlab").mkdir()
    (path := tmp_path / "tdlab" / "rule.py").write_text(
        "import tdlab\n@tdlab.method\nclass Typo(tdlab.Rule):\n"
        "    def step(self, S, A, R, S2, terminated, truncated):\n        return self.Q.mxa(S)\n"
    )
    with pytest.raises(tdlab.Error, match=r"rule.py, line 5"):
        tdlab.train("windy", runpy.run_path(path)["Typo"](), steps=5)
