"""Scores a policy by test episodes, where there is no model to solve."""

from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.intervals import Interval
from tdlab.base.stored import stored
from tdlab.jit.copying import readable_copy
from tdlab.jit.part import Constant
from tdlab.parts.randomness import TEST, WORLD, Random
from tdlab.training.acting import acting_for
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_world
from tdlab.training.learner import Learner, Observer
from tdlab.training.loop import Loop
from tdlab.training.restarts import EpisodeLimit, restart_interval
from tdlab.training.stepped import SteppedDriver
from tdlab.training.worlds import Outcome, World

MOST_EPISODES = 2**22
_USUAL_HORIZON = 2_000  # where the problem has no time limit of its own
_WARM_UP_SHARE = 10  # under the average objective, a tenth of each episode is not counted


@stored("TestScore")
@dataclass(frozen=True, repr=False)
class TestScore(Interval):
    """What a policy earned in test episodes. For a problem with costs, all are costs.

    Attributes
    ----------
    mean, low, high : float
        The mean undiscounted return of an episode, and its 95% interval. Under the average
        objective it is the mean reward per step, after a warm-up of a tenth of the horizon.
    episodes, cut : int
        How many episodes there were, and how many of them reached the horizon.
    horizon : int
        The most steps that an episode could last.
    discounted : Interval
        The discounted return, within that horizon. None under the average objective.
    per_step : Interval
        The reward per step.
    average : bool
        Whether the objective was the long-run average.
    against, difference : TestScore, Interval
        If `simulate` was given a second policy: its score, and this mean less that one.

    Examples
    --------
    >>> print(tdlab.simulate("cliff", tdlab.solve("cliff").policy, episodes=2, compiled=False))
    Mean return of 2 episodes: -13 (95%: -13 to -13)
    """

    episodes: int
    cut: int
    horizon: int | None = None
    discounted: Interval | None = None
    per_step: Interval | None = None
    average: bool = False
    against: "TestScore | None" = None
    difference: Interval | None = None
    costs: bool = False

    __test__ = False  # for pytest, which collects classes by this kind of name

    def __str__(self) -> str:
        step, total = ("cost", "cost") if self.costs else ("reward", "return")
        mean, lines = super().__str__(), []
        if self.average:
            runs = f"{self.episodes:,} runs of {self.horizon:,} steps"
            lines.append(f"Mean {step} per step in {runs}: {mean}")
        else:
            lines.append(f"Mean {total} of {self.episodes:,} episodes: {mean}")
        if self.cut and self.horizon and not self.average:
            lines.append(f"{self.cut:,} of them were cut at the horizon of {self.horizon:,} steps.")
            lines += [
                f"Discounted {total}: {self.discounted}",
                f"Mean {step} per step: {self.per_step}",
            ]
        if self.against is not None:
            lines.append(f"The other policy: {Interval.__str__(self.against)}")
            lines.append(f"The difference, on the same random numbers: {self.difference}")
        return "\n".join(lines)

    __repr__ = __str__


class Scorecard(Observer, trusted=True):
    """Each episode's sums. The first `warm_up` steps are left out of them."""

    def __init__(self, episodes: int, gamma: float, warm_up: int) -> None:
        self.gamma, self.warm_up = gamma, warm_up
        self.totals, self.discounted = np.zeros(episodes), np.zeros(episodes)
        self.lengths = np.zeros(episodes)
        self.row, self.t, self.discount, self.cut = 0, 0, 1.0, 0

    def step(self, R: float, observation: Any, A: int, terminated: bool, truncated: bool) -> None:
        self.t += 1
        if self.t > self.warm_up:
            self.totals[self.row] += R
            self.discounted[self.row] += self.discount * R
            self.lengths[self.row] += 1
            self.discount *= self.gamma
        if terminated or truncated:
            self.row, self.t, self.discount = self.row + 1, 0, 1.0
            self.cut += 0 if terminated else 1


class _TestWorld(World):
    """With `reseed`, each episode has a stream of its own, which two policies can thus share."""

    def __init__(self, inner: World, horizon: int, reseed: bool, continuing: bool) -> None:
        super().__init__(horizon)
        self.inner, self.reseed, self.continuing = inner, reseed, Constant(continuing)

    def seed(self, seed: int, stream: int) -> None:
        self.random.seed(seed, TEST)
        self.inner.seed(seed, stream)

    def reset(self) -> Any:
        if self.reseed:
            self.inner.seed(self.random.bits(), WORLD)
        return self.inner.reset()

    def step(self, S: int, A: int) -> Outcome:
        observation, R, terminated, _ = self.inner.step(S, A)
        if self.continuing and terminated:
            return self.inner.reset(), R, False, False
        return observation, R, terminated, False


@dataclass(frozen=True)
class Trial:
    """Runs a copy of a driver's policy, on a stream of the seed that training never uses."""

    trained: Driver
    how: dict[str, bool]
    reseed: bool = False

    def horizon(self) -> int:
        """The problem's time limit; or else long enough for this policy's episodes, if they end."""
        setup, stepped = self.trained.setup, isinstance(self.trained, SteppedDriver)
        if setup.average:
            return _USUAL_HORIZON if stepped else restart_interval(1)
        if limit := self.trained.task.problem.time_limit:
            return limit
        probe = self.run(1, 10 * _USUAL_HORIZON if stepped else 100 * _USUAL_HORIZON)
        discount_lasts = restart_interval(setup.gamma) if setup.gamma < 1 else 0
        return max(_USUAL_HORIZON, discount_lasts if probe.cut else 50 * int(probe.lengths[0]))

    def run(self, episodes: int, horizon: int) -> Scorecard:
        driver = copy(self.trained)
        if not isinstance(driver, SteppedDriver):
            return self._run(driver, episodes, horizon)
        with driver.problem.for_testing() as problem:
            driver.task, driver.env = replace(driver.task, problem=problem), problem.env
            return self._run(driver, episodes, horizon)

    def _run(self, driver: Driver, episodes: int, horizon: int) -> Scorecard:
        trained, random, setup = self.trained, Random(), self.trained.setup
        random.seed(trained.seed, TEST)
        driver.seed, acting = random.below(2**62), acting_for(trained.learner.rule)
        if trained.masks is None:
            acting = readable_copy(acting)
        else:
            acting, driver.masks = deepcopy((acting, trained.masks))
        driver.learner = driver.root = learner = Learner(acting, Observer(), np.inf)
        card = Scorecard(episodes, setup.gamma, horizon // _WARM_UP_SHARE if setup.average else 0)
        learner.tape = card
        learner.allow(Budget(episodes=episodes), UNLIMITED)
        if isinstance(driver, SteppedDriver):
            from tdlab.problems.gymnasium.trial import TrialEnv

            driver.env = TrialEnv(driver.env, self.reseed, setup.average)
            driver.limits, driver.seeded = EpisodeLimit(horizon), False
        else:
            inner = make_world(trained.task, from_the_start=True)
            world = _TestWorld(inner, horizon, self.reseed, setup.average)
            driver.root = Loop(learner, world, driver.seed)
        with np.errstate(all="ignore"):
            for _ in driver.advancing(**self.how):
                pass
        return card

    def outcomes(self, card: Scorecard) -> Floats:
        """Each episode's score, in the user's units."""
        setup = self.trained.setup
        return setup.sign * (card.totals / card.lengths if setup.average else card.totals) + 0.0

    def score(self, card: Scorecard, horizon: int) -> TestScore:
        setup, lengths = self.trained.setup, card.lengths
        # The ratio of two means, with the interval of its first-order expansion.
        rate = card.totals.sum() / lengths.sum()
        per_step = rate + (card.totals - rate * lengths) / lengths.mean()
        return TestScore(
            **vars(Interval.of(self.outcomes(card))),
            episodes=len(lengths),
            cut=card.cut,
            horizon=horizon,
            discounted=None if setup.average else Interval.of(setup.sign * card.discounted + 0.0),
            per_step=Interval.of(setup.sign * per_step + 0.0),
            average=setup.average,
            costs=setup.sign < 0,
        )
