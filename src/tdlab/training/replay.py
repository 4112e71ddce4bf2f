"""Plays recorded experience through any rule."""

from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.arrays import frozen
from tdlab.base.errors import Error
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Scripted
from tdlab.training.experience import Experience
from tdlab.training.learner import Observer
from tdlab.training.loop import Loop
from tdlab.training.task import make_learner
from tdlab.training.worlds import Outcome, World


class ReplayWorld(World, trusted=True):
    """A world that repeats some experience, pass after pass, and dictates the actions."""

    def __init__(self, experience: Experience, script: Scripted) -> None:
        super().__init__(None)
        self.script, self.row, self.rows = script, 0, len(experience)
        self.states, self.next_states = _shared(experience.state), _shared(experience.next_state)
        self.actions, self.next_actions = (
            _shared(experience.action),
            _shared(experience.next_action),
        )
        self.b, self.next_b = _shared(experience.probability), _shared(experience.next_probability)
        self.rewards = _shared(experience.reward)
        self.endings, self.cuts = _shared(experience.terminated), _shared(experience.truncated)

    def reset(self) -> int:
        self.script.action, self.script.b = int(self.actions[self.row]), self.b[self.row]
        return int(self.states[self.row])

    def step(self, S: int, A: int) -> Outcome:
        row = self.row
        self.script.action, self.script.b = int(self.next_actions[row]), self.next_b[row]
        self.row = row + 1 if row + 1 < self.rows else 0
        return int(self.next_states[row]), self.rewards[row], self.endings[row], self.cuts[row]


def _shared(column: Any) -> Any:
    return frozen(np.ascontiguousarray(column).view())


def replay_loop(setup: Setup, experience: Experience, seed: int, log: Observer) -> Loop:
    """A loop in which the setup's rule relives the experience, for as long as its budget lasts."""
    learner = make_learner(replace(setup, wrap=Scripted), log)
    rule = learner.rule
    if rule.needs_behaviour_probabilities and not (experience.probability > 0).all():
        raise Error(
            f"{setup.method!r} needs the probability of each logged action, in a column named "
            "behaviour_probability. q-learning and tree-backup need none."
        )
    assert isinstance(rule.policy, Scripted)
    return Loop(learner, ReplayWorld(experience, rule.policy), seed)
