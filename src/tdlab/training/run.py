"""`Run`: what `train` gives back."""

import math
import os
import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base.arrays import Flags, Offsets
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.space import Space
from tdlab.methods.method import Method
from tdlab.methods.rule import Rule
from tdlab.parts.centring import AverageReward
from tdlab.parts.features import FeatureSet
from tdlab.problems.loading import Problem
from tdlab.training.assessment import SCORES, Assessment, assess, work_allowed
from tdlab.training.changed_problem import notes_on_changes
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.growth import notes_on_growth
from tdlab.training.learned import Learned
from tdlab.training.notes import notes_on_experience, notes_on_scores
from tdlab.training.scores import Scores
from tdlab.training.storage import runs
from tdlab.training.storage.origin import Origin
from tdlab.training.storage.snapshot import Snapshot
from tdlab.training.task import hidden_states
from tdlab.training.testing import MOST_EPISODES, TestScore, Trial
from tdlab.training.visits import VisitCounts

if TYPE_CHECKING:
    import pandas as pd


@stored("Run")
class Run(Learned):
    """What `train` has learned. Exact scores are worked out when they are first asked for.

    All values are in the user's units, so with costs they are costs.

    Attributes
    ----------
    policy : Policy
        `policy(state)` is the greedy action, and `policy.probabilities(state)` splits ties evenly.
        In prediction it is the given policy.
    q, values : ndarray or None
        Indexed [state, action] and [state]. None where the states cannot be listed.
    problem, method, gamma, average, seed, budget
        What was run. The method has its defaults filled in.
    steps, episode_count, cut_episodes, seconds
        How much was done, and the time that learning took. `steps` includes those from restarts,
        which belong to no episode.
    problem_changes : tuple of int
        The steps at which it went on with a changed problem. Exact scores are for the last one.
    path : {"compiled", "step"}
        "step" means through an environment's own `step`.
    finished : bool
        False if it was interrupted, or is seen at a checkpoint.
    stable_since : int or None
        If `until_stable` stopped it, the step from which the policy stood.
    log : DataFrame or None
        The experience, if `log=True` asked for it.

    Examples
    --------
    >>> run = tdlab.train("cliff", tdlab.QLearning(alpha=0.5, epsilon=0.1), episodes=500)
    >>> run.policy((3, 0)), run.policy_value, run.optimal_value
    ('up', -13.0, -13.0)
    """

    def __init__(
        self,
        driver: Driver,
        how: dict[str, bool],
        seconds: float = 0.0,
        origin: Origin | None = None,
    ) -> None:
        self._driver, self._how, self._given_origin = driver, how, origin
        setup, learner = driver.setup, driver.learner
        assert isinstance(setup.method, Method)
        self.problem: Problem = driver.task.problem
        self.method: Method = setup.method
        self.gamma, self.average, self.predicts = setup.gamma, setup.average, setup.predicts
        self.seed, self.seconds, self.path = driver.seed, seconds, driver.path
        limits = learner.last_step, learner.last_episode
        self.budget = Budget(*(None if limit == UNLIMITED else limit for limit in limits))
        self.steps, self.episode_count = learner.steps(), learner.episodes
        self.cut_episodes, self.finished = learner.cut_episodes, learner.steps_left() == 0
        self.problem_changes = tuple(origin.changes) if origin else ()
        self.stable_since: int | None = None
        self.log: pd.DataFrame | None = None
        hidden, compiled = hidden_states(self.problem), how.get("compiled", True)
        super().__init__(learner.rule, setup, driver.space, hidden, compiled=compiled)

    @property
    def space(self) -> Space:
        """The states and actions."""
        return self._space

    @property
    def rule(self) -> Rule:
        """The rule itself, with whatever it keeps. Its numbers are rewards, never costs."""
        return self._current_rule()

    @cached_property
    def visits(self) -> Offsets | None:
        """How often each action was taken, as [state, action]; None unless states are listed."""
        self._current_rule()
        visits, pairs = self._driver.learner.visits, self._space
        if not (isinstance(visits, VisitCounts) and isinstance(pairs, Pairs)):
            return None
        counts = visits.counts[visits.rows.cells_of(pairs)]
        # A run that was saved by tdlab 0.1.0 has no counts of its earlier steps.
        return (
            pairs.dense(counts.astype(np.float64), 0).astype(np.int64)
            if counts.sum() == self.steps
            else None
        )

    @cached_property
    def episodes(self) -> "pd.DataFrame":
        """Each episode's return, length and last step.

        Past 262,144 episodes a run keeps only `episode_sample`, and repeats itself to make this.
        One that cannot, on an environment or after a change of problem, warns and gives the sample.
        """
        log = self._episode_log
        if log.stride > 1 and self.path == "compiled" and not self.problem_changes:
            again = make_driver(
                self._driver.task, self.seed, whole := EpisodeLog(self.episode_count)
            )
            again.learner.allow(Budget(self.steps, self.episode_count), UNLIMITED)
            for _ in again.advancing(**self._how):
                pass
            sample = whole.last_steps[:: log.stride], whole.returns[:: log.stride]
            if np.array_equal(sample, [log.last_steps[: log.rows], log.returns[: log.rows]]):
                return whole.frame(self.sign)
        if log.stride > 1:
            warnings.warn(f"run.episodes holds only one episode in {log.stride}.", stacklevel=3)
        return self.episode_sample

    @cached_property
    def episode_sample(self) -> "pd.DataFrame":
        """As `episodes`, but for a very long run an evenly spaced sample of them."""
        return self._episode_log.frame(self.sign)

    @property
    def own_features(self) -> FeatureSet | None:
        """The problem's own features, if the run used those."""
        return self._setup.features if self.method.representation is None else None

    @property
    def readings(self) -> list[dict[str, float]]:
        """`measures`, as plain dicts."""
        return [it for it in self._driver.readings if it["step"] <= self.steps]

    @property
    def measures(self) -> "pd.DataFrame":
        """What `callback` returned, with a row for each checkpoint."""
        import pandas as pd

        return pd.DataFrame(self.readings)

    def scores(self, max_work: int | None = None) -> Scores | None:
        """The exact scores, each given up on past `max_work`; None without a model."""
        if not isinstance(self.problem, Model):
            return None
        known = self._driver.task.exact
        return Scores(self.problem, self.policy, self.gamma, max_work, self.average, known)

    @property
    def policy_value(self) -> float | None:
        """The policy's exact value from the start, or its gain; None without a model."""
        return None if self._exact is None else self._exact.policy_value

    @property
    def optimal_value(self) -> float | None:
        """The same for an optimal policy."""
        return None if self._exact is None else self._exact.optimal_value

    @property
    def policy_return(self) -> float | None:
        """The policy's exact undiscounted return, within the time limit if there is one."""
        return None if self._exact is None else self._exact.policy_return

    @property
    def optimal_return(self) -> float | None:
        """The same for the policy that is best within the time limit."""
        return None if self._exact is None else self._exact.optimal_return

    @property
    def start_value(self) -> float | None:
        """The run's own estimate of the value from the start, or of the gain."""
        model, centring = self.problem, self._current_rule().centring
        if self.average and isinstance(centring, AverageReward):
            return self.sign * centring.average + 0.0
        if not isinstance(model, Model) or self.values is None:
            return None
        return float(model.start @ self.values)

    @property
    def rms_error(self) -> float | None:
        """The root-mean-square error of `values`, over the states that the run can reach."""
        return None if self._exact is None else self.error_against(self._exact)

    def error_against(self, scores: Scores) -> float:
        """`rms_error`, by these exact scores."""
        truth = scores.evaluation if self.predicts else scores.solution
        assert self.values is not None
        errors = (self.values - truth.values)[self._driver.task.reachable]
        if self.average and len(errors):  # differential values are defined only up to a constant
            errors -= errors.mean()
        return float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0

    def test(self, episodes: int = 100) -> TestScore:
        """Score the policy on fresh episodes, as `simulate` does: the score without a model."""
        episodes = whole_number("episodes", episodes, 1, MOST_EPISODES)
        self._current_rule()
        trial = Trial(self._driver, self._how)
        horizon = trial.horizon()
        return trial.score(trial.run(episodes, horizon), horizon)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run to one file, from which `train(resume=...)` goes on."""
        self._current_rule()
        runs.save(self._driver, self._origin, path)

    def assessment(self, *, whatever_it_takes: bool = False) -> Assessment:
        """The exact scores that take no longer than the run did, and all its notes."""
        if not whatever_it_takes and "_assessment" in vars(self):
            return self._assessment
        notes = [*notes_on_growth(self._driver, self.values), *notes_on_experience(self._driver)]
        notes += notes_on_changes(self.method, self.problem_changes)
        try:
            exact = self.scores(None if whatever_it_takes else work_allowed(self.steps))
        except Error as refusal:  # the rule has no policy to score
            exact, notes = None, [*notes, str(refusal)]
        if exact is None:
            self._assessment: Assessment = Assessment(dict.fromkeys(SCORES), tuple(notes))
        else:
            found = assess(exact, self.error_against if self.predicts else None)
            notes += *found.notes, *notes_on_scores(self._driver, self.start_value, found.scores)
            self._assessment = Assessment(found.scores, tuple(notes))
        return self._assessment

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know before trusting the result."""
        return self.assessment().notes

    def summary(self) -> list[str]:
        """The score in words: the exact one if that is quick to find, or else that of the run."""
        if not isinstance(self.problem, Model):
            return self._recent_score()
        scores, what = self.assessment().scores, "gain" if self.average else "value"
        if (earned := scores["policy_value"]) is None:
            return []
        best = scores["optimal_value"]
        beside = "" if best is None else f", and the optimum is {best:.7g}"
        return [f"The policy's exact {what} is {earned:.7g}{beside}."]

    def __repr__(self) -> str:
        objective = "for the average" if self.average else f"at gamma {self.gamma:g}"
        counts = f"{self.steps:,} steps, {self.episode_count:,} episodes, {self.path} path"
        head = f"<Run of {self.method!r} on {self.problem.name} {objective}: {counts}>"
        return "\n".join([head, *self.summary(), *self.notes])

    def _recent_score(self) -> list[str]:
        log = self._driver.learner.log
        if not isinstance(log, EpisodeLog) or not log.rows or self.method.has_exploring_starts:
            return ["To score the policy, call test()."]
        last = slice(log.rows - math.ceil(log.rows / 10), log.rows)
        count = np.abs(log.lengths[last]).sum() if self.average else len(log.returns[last])
        what = "cost" if self.sign < 0 else "reward" if self.average else "return"
        mean = self.sign * log.returns[last].sum() / count
        return [
            f"In the last tenth of training, while it still explored, the mean {what} per "
            f"{'step' if self.average else 'episode'} was {mean:.5g}. "
            "To score the policy itself, call test()."
        ]

    def _current_rule(self) -> Rule:
        if self._driver.learner.steps() != self.steps:
            raise Error(
                "This run was seen at a checkpoint, and has gone on since. Take what you need from "
                "it inside the callback, or keep copy.deepcopy(run)."
            )
        return self._rule

    @property
    def _episode_log(self) -> EpisodeLog:
        self._current_rule()
        if not isinstance(log := self._driver.learner.log, EpisodeLog):
            raise Error("The runs of a study keep no episodes. Use the measure 'return' for those.")
        return log

    @cached_property
    def _origin(self) -> Origin:
        return self._given_origin or runs.origin_of(self._driver.task)

    @cached_property
    def _exact(self) -> Scores | None:
        return self.scores()

    def _endings(self) -> Flags | None:
        model, setup = self.problem, self._setup
        starts_at_zero = setup.storage == "table" and not np.any(self.method.initial)
        if (
            not isinstance(model, Model)
            or self.average
            or (starts_at_zero and not self.method.centring)
        ):
            return None
        entered = np.bincount(model.next_state[model.terminated], minlength=len(model.states)) > 0
        return model.terminal | (entered & ~model.live)

    def _stored_fields(self) -> dict[str, Any]:
        self._current_rule()
        own = {name: vars(self)[name] for name in ("problem", "seconds", "log", "stable_since")}
        return (
            own | self._how | {"snapshot": runs.snapshot_of(self._driver), "origin": self._origin}
        )

    @classmethod
    def _from_stored(
        cls,
        problem: Problem,
        snapshot: Snapshot,
        seconds: float,
        log: "pd.DataFrame | None",
        origin: Origin | None = None,
        compiled: bool = True,
        checked: bool = False,
        stable_since: int | None = None,
    ) -> "Run":
        how = {"compiled": compiled, "checked": checked}
        run = cls(runs.restored(snapshot, problem), how, seconds, origin)
        run.log, run.stable_since = log, stable_since
        run.finished |= stable_since is not None
        return run
