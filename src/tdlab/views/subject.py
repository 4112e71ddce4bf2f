"""What a picture needs to know of a solution, an evaluation, a run or a fit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error, counted
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import as_text
from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.views.words import Words, words_for

if TYPE_CHECKING:
    from tdlab.planning.solution import Evaluation

_MOST_WORK = 1_000_000_000  # visits to outcomes, for the exact answer: a few seconds


def grid_of(problem: Any, most_cells: float = math.inf) -> Grid | None:
    """The problem's grid, with an S only where episodes start: `start=` may have moved that."""
    grid: Grid | None = getattr(problem, "grid", None)
    if grid is None or math.prod(grid.shape) > most_cells:
        return None
    kinds, starts = np.array(grid.kinds, object), grid.cells[problem.start > 0]
    marked = starts[np.isin(kinds[*starts.T], ["start", "open"] if len(starts) == 1 else ["start"])]
    kinds[kinds == "start"] = "open"
    kinds[*marked.T] = "start"
    return replace(grid, kinds=tuple(map(tuple, kinds)))


@dataclass(frozen=True)
class Subject:
    result: Any
    other_policy: Policy | None = None  # to draw in place of the result's own

    def __post_init__(self) -> None:
        if not isinstance(self.result, Estimates):
            raise Error(
                f"This draws what solve, evaluate, train or fit returns, not {self.result!r:.60}."
            )

    @property
    def problem(self) -> Any:
        """None for a fit, which has only a log."""
        return getattr(self.result, "problem", None) or getattr(self.result, "model", None)

    @property
    def model(self) -> Model | None:
        return self.problem if isinstance(self.problem, Model) else None

    @cached_property
    def grid(self) -> Grid | None:
        return grid_of(self.problem)

    @property
    def pairs(self) -> Pairs:
        pairs: Pairs = self.result.pairs
        return pairs

    @property
    def policy(self) -> Policy:
        policy: Policy = self.other_policy or self.result.policy
        return policy

    @property
    def learned(self) -> bool:
        """Whether this is a run. To import `Run` here would slow the start of `solve`."""
        return hasattr(self.result, "scores")

    @property
    def predicts(self) -> bool:
        return bool(getattr(self.result, "predicts", False))

    @property
    def is_fit(self) -> bool:
        return self.problem is None

    @property
    def average(self) -> bool:
        """Whether the objective is the long-run average, so that values are relative."""
        return bool(getattr(self.result, "average", False))

    @property
    def worth(self) -> str:
        """What the values are called."""
        noun = "value" if self.result.sign > 0 else "cost"
        if self.average:
            return f"relative {noun} (bias)"
        return f"in-sample {noun}" if self.is_fit else noun

    @property
    def budget_in_episodes(self) -> bool:
        return bool(self.result.budget.in_episodes)

    @property
    def title(self) -> str:
        result = self.result
        name: str = (self.problem or result).name
        if self.other_policy is not None:
            return name
        if self.learned:
            count = result.episode_count if self.budget_in_episodes else result.steps
            length = counted(count, "episode" if self.budget_in_episodes else "step")
            return f"{name}: {result.method.name} after {length}"
        if self.is_fit:
            return f"{name}: {result.method} policy, γ = {result.gamma:g}"
        what = "the optimum" if hasattr(type(result), "optimal") else "a given policy"
        objective = f"γ = {result.gamma:.15g}"
        if self.average:
            objective = f"{result.start_value:.5g} per step in the long run"
        when = "" if result.converged else ", not converged"
        when += f", {result.horizon:,} steps to go" if result.horizon else ""
        return f"{name}: {what}, {objective}{when}"

    @cached_property
    def words(self) -> Words:
        return words_for(self.problem)

    def action_names(self, labels: Iterable[Any] | None = None) -> list[Any]:
        """Each action's word, or its label itself if it has none, so that numbers stay numbers."""
        named = ((it, self.words.action(it)) for it in labels or self.pairs.actions)
        return [label if word == as_text(label) else word for label, word in named]

    def exact_returns(self) -> tuple[float, float] | None:
        """What a run's greedy policy and the optimum earn: in an episode, or per step."""
        run, model = self.result, self.model
        if model is None or self.predicts or run.method.has_exploring_starts:
            return None
        if run.cut_episodes and not run.average and model.time_limit is None:
            return None  # the run restarted its episodes, so their returns are only partial
        try:
            scores = run.scores(_MOST_WORK)
            best = scores.optimal_value if run.average else scores.optimal_return
            earned = scores.policy_value if run.average else scores.policy_return
            return (earned, best) if math.isfinite(best) else None
        except Error:
            return None

    @cached_property
    def shown(self) -> Flags:
        """The states with something to decide. A run knows only those that it can reach, or did."""
        if self.model is None:
            visits = getattr(self.result, "visits", None)
            return self.pairs.counts > 0 if visits is None else np.asarray(visits.any(axis=1))
        return self.model.live if self.learned else ~self.model.terminal

    @cached_property
    def exact(self) -> "Evaluation | None":
        """What a run aims at, if that is defined and can be found in a few seconds."""
        scores = self.result.scores(_MOST_WORK) if self.learned else None
        try:
            return scores and (scores.evaluation if self.predicts else scores.solution)
        except Error:
            return None

    @cached_property
    def exact_values(self) -> Floats:
        """Relative values are defined only up to a constant, so they are shifted to the run's."""
        assert self.exact is not None
        gaps = (self.result.values - self.exact.values)[self.shown]
        return self.exact.values + (gaps.mean() if self.average and len(gaps) else 0.0)

    @cached_property
    def taken(self) -> Flags:
        """The pairs that the policy favours: in each state the likeliest, with any that tie."""
        weights, state = self.policy.weights, self.pairs.state
        likeliest = np.equal(weights, self.pairs.highest(weights)[state])
        return likeliest & (weights > 0) & self.shown[state]

    @cached_property
    def mistakes(self) -> Flags:
        """Those of them that are not optimal, in a run that looked for the optimum."""
        judged = not self.predicts and self.other_policy is None
        optimal = getattr(self.exact, "optimal", None) if judged else None
        return np.zeros_like(self.taken) if optimal is None else self.taken & ~optimal

    @cached_property
    def mistaken(self) -> Flags:
        """The states of those mistakes."""
        return self.pairs.total(self.mistakes) > 0

    def path(self) -> tuple[list[int], bool]:
        """The states on the way from the one start, and whether the way ends the episode.

        There is no path unless each step is more likely than not, and no loop unless it is sure.
        """
        model = self.model
        if model is None or np.count_nonzero(model.start) != 1:
            return [], False
        if getattr(self.result, "horizon", None):
            return [], False  # the policy shown holds only for the first step
        here = int(model.start.argmax())
        visited, sure = {here: None}, True
        while True:
            own = model.pairs.of(here)
            outcomes = slice(model.first_outcome[own.start], model.first_outcome[own.stop])
            chances = model.probability[outcomes] * self._first_choice(own, outcomes)
            targets, which = np.unique(model.next_state[outcomes], return_inverse=True)
            chances = np.bincount(which, chances)
            if not len(chances) or chances.max() <= 0.5:
                return [], False
            here, sure = int(targets[chances.argmax()]), sure and np.count_nonzero(chances) == 1
            if model.terminated[outcomes][which == chances.argmax()].all():
                return [*visited, here], True
            if here in visited:
                return list(visited) if sure else [], False
            visited[here] = None

    def _first_choice(self, own: slice, outcomes: slice) -> Any:
        """Each outcome's weight. A greedy policy's ties go to the first, as when it is called."""
        weights: Any = self.policy.weights[own]
        if self.learned and not self.predicts:
            weights = (np.arange(len(weights)) == weights.argmax()) & (weights > 0)
        return weights[self.problem.outcome_pair[outcomes] - own.start]
