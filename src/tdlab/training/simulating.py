"""`simulate`: score any policy by trying it."""

from dataclasses import replace
from typing import Any, ClassVar

from tdlab.base import checks
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.base.intervals import Interval
from tdlab.base.progress_bar import with_progress_bar
from tdlab.mdp.binned import BinnedLabels
from tdlab.mdp.bins import Bins
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.methods.method import Method
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, Storage
from tdlab.methods.setup import Setup
from tdlab.parts.values import ActionValues
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem, ProblemLike, load, with_bins
from tdlab.problems.policies import PolicyLike
from tdlab.training.drivers import make_driver
from tdlab.training.learner import Observer
from tdlab.training.task import Task
from tdlab.training.testing import MOST_EPISODES, TestScore, Trial


@with_progress_bar("Simulating")
def simulate(
    problem: ProblemLike,
    policy: PolicyLike = "uniform",
    *,
    episodes: int = 100,
    seed: int = 0,
    against: PolicyLike | None = None,
    horizon: int | None = None,
    gamma: float | None = None,
    average: bool | None = None,
    compiled: bool = True,
    **options: Any,
) -> TestScore:
    """Score a policy by running it, with a 95% interval.

    Episode k has the same random numbers whatever the policy, so the difference between two
    policies is known far better than either score.

    Parameters
    ----------
    problem : problem
        Anything that `load` takes.
    policy : policy, default "uniform"
        A function from a state to an action, a result's policy, or a table of any kind. A function
        that cannot be compiled runs as plain Python. A policy over bins brings its own bins.
    episodes : int, default 100
    seed : int, default 0
    against : policy, default None
        A second policy, to run on the same random numbers.
    horizon : int, default None
        The most steps in an episode. By default it is the problem's time limit. Without one it is
        at least 2,000, and long enough for the episodes to end, if they do. Under the average
        objective it is 10,000, or 2,000 through an environment's own `step`.
    gamma : float, default None
        For the discounted return. By default, the problem's own.
    average : bool, default None
        Score the long-run average per step. By default, as the problem says.
    compiled : bool, default True
        False runs everything as plain Python.
    **options
        Passed to `load`.

    Returns
    -------
    TestScore
        With `mean`, `low` and `high`.

    Examples
    --------
    >>> def with_the_swing(state):
    ...     return 2 if state[1] >= 0 else 0
    >>> score = tdlab.simulate(
    ...     "MountainCar-v0", with_the_swing, against="uniform", episodes=5, compiled=False
    ... )
    >>> score.against.mean, score.difference.low > 50
    (-200.0, True)
    """
    loaded = load(problem, **options)
    episodes = checks.whole_number("episodes", episodes, 1, MOST_EPISODES)
    how = checks.seed(seed), gamma, average, checks.flag("compiled", compiled)
    trials = [
        _trial(loaded, it, *how) for it in ([policy] if against is None else [policy, against])
    ]
    if horizon is None:
        horizon = max(trial.horizon() for trial in trials)
    elif checks.whole_number("horizon", horizon) > (loaded.time_limit or horizon):
        raise Error(
            f"{loaded.name} cuts its episodes at {loaded.time_limit:,} steps. For longer ones, "
            "give time_limit in place of horizon."
        )
    cards = [trial.run(episodes, int(horizon)) for trial in trials]
    score, *other = (it.score(card, int(horizon)) for it, card in zip(trials, cards, strict=True))
    if not other:
        return score
    ours, theirs = map(Trial.outcomes, trials, cards)
    return replace(score, against=other[0], difference=Interval.of(ours - theirs))


def _trial(
    problem: Problem, policy: Any, seed: int, gamma: Any, average: Any, compiled: bool
) -> Trial:
    if policy is None:
        raise Error('simulate needs a policy, such as a function, run.policy or "uniform".')
    problem = _as_seen_by(policy, problem)
    task = Task.of(problem, _Following(policy=policy), gamma, Budget(1), average, compiled=compiled)
    if isinstance(problem, Environment):  # making its driver resets it
        with problem.for_testing() as spare:
            driver = make_driver(replace(task, problem=spare), seed, Observer())
        driver.task = task
    else:
        driver = make_driver(task, seed, Observer())
    trial = Trial(driver, {"compiled": compiled}, reseed=True)
    if compiled and callable(policy) and not task.setup.space.tabular:
        try:
            trial.run(1, 1)
        except Error:  # if compiling was not the cause, plain Python meets the same error
            return Trial(driver, {"compiled": False}, reseed=True)
    return trial


def _as_seen_by(policy: Any, problem: Problem) -> Problem:
    """A policy over bins sees its own bins, and a function sees the true state."""
    if isinstance(problem, Model):
        return problem
    if isinstance(policy, Policy) and isinstance(states := policy.pairs.states, BinnedLabels):
        try:
            return with_bins(problem, Bins(states.axes))
        except Error as error:
            raise Error(
                f"The policy's bins of {', '.join(states.columns)} do not fit {problem.name}."
            ) from error
    if callable(policy) and problem.state_bins is not None:
        return replace(problem, state_bins=None)
    return problem


class _NoValues(ActionValues):
    def __getitem__(self, pair: tuple[int, int]) -> float:
        return 0.0

    def exceeds(self, bound: float) -> bool:
        return False


class _Follower(Rule):
    def make_values(self, setup: Setup) -> ActionValues:
        return _NoValues(setup.representation.state_rows())


class _Following(Method, trusted=True):
    """Follows a given policy, and learns nothing."""

    name = "simulate"
    stores_values = False
    defaults: ClassVar[dict[Storage, Defaults]] = {"table": Defaults(alpha=0.0)}

    def rule(self, setup: Setup) -> Rule:
        return _Follower(setup)
