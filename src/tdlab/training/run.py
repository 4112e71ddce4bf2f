"""`Run`: what `train` gives back."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tdlab.base.arrays import Flags
from tdlab.base.checks import whole_number
from tdlab.mdp.model import Model
from tdlab.methods.method import Method
from tdlab.methods.monte_carlo import EpisodeRule
from tdlab.problems.loading import Problem
from tdlab.training import saving, testing
from tdlab.training.driver import Driver
from tdlab.training.episode_log import CAPACITY, EpisodeLog
from tdlab.training.learned import Learned
from tdlab.training.scores import Scores

if TYPE_CHECKING:
    import pandas as pd


class Run(Learned):
    """A finished or interrupted run. Exact scores are worked out when they are first asked for."""

    def __init__(self, driver: Driver, how: dict[str, bool], seconds: float = 0.0) -> None:
        self._driver, self._how = driver, how
        self.problem: Problem = driver.task.problem
        self.method: Method = driver.setup.method  # with its defaults filled in
        self.gamma, self.seed, self.seconds = driver.setup.gamma, driver.seed, seconds
        self.path = driver.path  # "compiled", or "step" for an environment's own
        learner = driver.learner
        self.steps, self.episode_count = learner.steps(), learner.episodes
        self.cut_episodes = learner.cut_episodes
        self.finished = learner.steps_left() == 0
        self.predicts = driver.setup.predicts
        self.log: pd.DataFrame | None = None  # the experience, if `log=True` asked for it
        looks_like = getattr(self.problem, "looks_like", None)
        super().__init__(learner.rule, driver.setup, driver.space, looks_like)

    @cached_property
    def episodes(self) -> "pd.DataFrame":
        """Each episode's return, length and last step; past 262,144, an even sample of them."""
        log = self._driver.learner.log
        assert isinstance(log, EpisodeLog)
        return log.frame(self.sign)

    def scores(self, max_work: int | None = None) -> Scores | None:
        """The exact scores, each given up on past `max_work`; None without a model."""
        if not isinstance(self.problem, Model):
            return None
        return Scores(self.problem, self.policy, self.gamma, max_work)

    @property
    def policy_value(self) -> float | None:
        """The policy's exact value from the start."""
        return None if self._exact is None else self._exact.policy_value

    @property
    def optimal_value(self) -> float | None:
        return None if self._exact is None else self._exact.optimal_value

    @property
    def policy_return(self) -> float | None:
        """The policy's exact undiscounted return, within the time limit if there is one."""
        return None if self._exact is None else self._exact.policy_return

    @property
    def optimal_return(self) -> float | None:
        return None if self._exact is None else self._exact.optimal_return

    @property
    def start_value(self) -> float | None:
        """The run's own estimate of the value from the start."""
        model, values = self.problem, self.values
        return (
            float(model.start @ values) if isinstance(model, Model) and values is not None else None
        )

    @property
    def rms_error(self) -> float | None:
        """The error of `values`, over the states that the run can reach."""
        return None if self._exact is None else self.error_against(self._exact)

    def error_against(self, scores: Scores) -> float:
        truth = scores.evaluation if self.predicts else scores.solution
        assert self.values is not None
        errors = (self.values - truth.values)[self._driver.task.reachable]
        return float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0

    def test(self, episodes: int = 100) -> testing.TestScore:
        """The policy's mean undiscounted return over fresh episodes, with a 95% interval."""
        episodes = whole_number("episodes", episodes, 1, CAPACITY)
        return testing.test(self._driver, episodes, **self._how)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run to one file, from which `train(resume=...)` goes on."""
        saving.write(saving.snapshot(self._driver), path)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What the user should know before trusting the result."""
        learner = self._driver.learner
        notes = []
        if learner.largest_reward == 0:
            notes.append(
                f"No reward was ever seen, so nothing was learned. {self._why_no_reward()}"
            )
        if learner.length >= learner.endless:
            notes.append(
                f"The run stopped at its step budget: an episode had not ended after "
                f"{learner.length:,} steps. Give a time limit, or a budget in steps."
            )
        elif learner.episodes == 0 and isinstance(learner.rule, EpisodeRule):
            notes.append("No episode ended, and Monte Carlo learns only when one does.")
        if learner.cut_episodes and isinstance(learner.rule, EpisodeRule):
            notes.append(
                f"{learner.cut_episodes:,} of {learner.episodes:,} episodes were cut short and "
                "have no true return. Monte Carlo finished them with its own estimates."
            )
        if learner.cut_episodes and (restarted := self._driver.task.restart_note):
            notes.append(restarted)
        if self.method.if_stochastic and self._is_stochastic():
            notes.append(self.method.if_stochastic)
        return tuple(notes)

    def __repr__(self) -> str:
        head = f"<Run of {self.method!r} on {self.problem.name} at gamma {self.gamma:g}"
        counts = f"{self.steps:,} steps, {self.episode_count:,} episodes"
        return "\n".join([f"{head}: {counts}, {self.path} path>", *self.notes])

    @cached_property
    def _exact(self) -> Scores | None:
        return self.scores()

    def _endings(self) -> Flags | None:
        model = self.problem
        if not isinstance(model, Model) or not np.any(self.method.initial):
            return None
        entered = np.bincount(model.next_state[model.terminated], minlength=len(model.states)) > 0
        return model.terminal | (entered & ~model.live)

    def _is_stochastic(self) -> bool:
        model = self.problem
        return isinstance(model, Model) and len(model.reward) > len(model.pairs)

    def _why_no_reward(self) -> str:
        model, limit = self.problem, self._setup.longest_episode
        if isinstance(model, Model):
            distances = model.distance[model.pairs.state[model.outcome_pair[model.reward != 0]]]
            if not (distances >= 0).any():
                return "No reward can be reached from the start."
            if limit and (nearest := distances[distances >= 0].min() + 1) > limit:
                return f"None is reachable within the limit of {limit} steps: it takes {nearest}."
        return (
            "Train for longer, or explore more with a larger epsilon or optimistic initial values."
        )
