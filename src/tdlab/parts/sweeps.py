"""Solves a counted model while a run goes on, by sweeps of expected updates (Sections 4.6, 8.5)."""

import numpy as np

from tdlab.jit.part import Constant, Part
from tdlab.parts.outcome_counts import OutcomeCounts
from tdlab.parts.tables import Table

# The work that planning may do for each step, in slots read. It is more while steps are few.
_WORK, _EARLY_WORK, _EARLY_STEPS, _MOST_SAVED = 12, 300, 500_000, 400_000_000
_LEAST_SWEEPS, _OVERHEAD = 5, 3  # that are worth a plan, and what the rest of one costs in sweeps
_LONGEST_INTERVAL = 2**24  # steps
_MOST_EVALUATIONS = 10  # sweeps of the greedy actions alone, after each sweep of all
_DAMPING = 0.8  # so that relative values settle on a periodic model too
# At γ = 1, putting a reward off for ever would tie with collecting it.
_IMPATIENCE = 1 - 1e-12


class Allowance(Part):
    """Work that is earned by taking steps, so that planning takes a bounded share of a run."""

    saved = "work", "steps"

    def __init__(self) -> None:
        self.work = self.steps = 0

    def earn(self, steps: int) -> None:
        """The run has now taken so many."""
        early = min(steps, _EARLY_STEPS) - min(self.steps, _EARLY_STEPS)
        self.work = min(self.work + _WORK * (steps - self.steps) + _EARLY_WORK * early, _MOST_SAVED)
        self.steps = steps


class Planner(Part, trusted=True):
    """Modified policy iteration over the pairs that have been tried.

    A plan is due whenever experience has grown by a sixteenth, or later if the model is so
    large that it cannot be afforded yet. That depends on no budget, so a run that is resumed equals
    an unbroken one. Each plan goes on from the last one's values.
    """

    saved = (
        *("steps", "due", "sweeps", "work_of_a_sweep", "work_from_zero"),
        *("V", "best", "drift", "error", "settled"),
    )
    not_rewound = ("changes",)

    def __init__(self, model: OutcomeCounts, Q: Table, gamma: float, average: bool) -> None:
        self.model, self.Q, self.gamma, self.average = model, Q, gamma, Constant(average)
        self.impatience = _IMPATIENCE if gamma == 1 and not average else 1.0
        self.allowance = Allowance()
        self.steps, self.due = 0, 1
        self.V, self.changes = np.zeros(Q.rows.states), np.zeros(Q.rows.states)
        self.best = np.full(Q.rows.states, -1)  # -1 until an action has been tried
        self.drift = 0.0  # what a sweep adds to all values alike; under the average, the gain
        self.sweeps = self.work_of_a_sweep = self.work_from_zero = 0
        self.error, self.settled = 0.0, False  # of the last plan

    def is_due(self) -> bool:
        """Call it once at each step."""
        self.steps += 1
        if self.steps < self.due:
            return False
        self.due = self.steps + min(1 + self.steps // 16, _LONGEST_INTERVAL)
        self.allowance.earn(self.steps)
        return self.allowance.work >= min(_LEAST_SWEEPS * self.work_of_a_sweep, _MOST_SAVED)

    def target(self, S: int, A: int) -> float:
        """Σ p(S', R | S, A)[R + γV(S')]"""
        later = self.gamma * self.model.expectation(S, A, self.V)
        return self.model.mean_reward(S, A) + min(later, self.impatience * later)

    def solve(self) -> None:
        """Sweep until the values settle or the allowance is spent, and write them to Q."""
        self.prepare()
        before, evaluations = self.allowance.work, 0
        while True:
            work = self.sweep(evaluations == 0)
            self.allowance.work -= work
            if evaluations > 0:
                evaluations -= 1
            elif self.settled or self.allowance.work <= 0:
                break
            else:
                evaluations = min(work // (8 * self.model.seen.count), _MOST_EVALUATIONS)
        self.work_from_zero += before - self.allowance.work
        self.work_of_a_sweep = work
        self.allowance.work -= _OVERHEAD * work
        if self.is_relative() and not self.average:
            for place in range(self.model.seen.count):
                self.V[self.model.seen.at(place, False)] += self.drift / (1 - self.gamma)
        for place in range(self.model.seen.count):
            self.write(self.model.seen.at(place, False))

    def is_relative(self) -> bool:
        """With no endings, what all values share changes no choice, and is slowest to settle."""
        return bool(self.average) or (self.gamma < 1 and not self.model.has_ended)

    def prepare(self) -> None:
        """A state that is new starts as low as any, so that nothing unknown is attractive.

        At γ = 1, a loop that earns nothing would keep a wrong value for ever. So values begin again
        from 0, whenever there is the allowance for it.
        """
        seen, lowest = self.model.seen, self.V[self.model.seen.at(0, False)]
        afresh = self.impatience < 1 and self.settled
        afresh &= self.allowance.work > 2 * self.work_from_zero
        for place in range(seen.count):
            S = seen.at(place, False)
            lowest = min(lowest, self.V[S]) if self.best[S] >= 0 else lowest
        for place in range(seen.count):
            S = seen.at(place, False)
            self.V[S] = 0.0 if afresh else lowest if self.best[S] < 0 else self.V[S]
        self.work_from_zero = 0 if afresh else self.work_from_zero

    def sweep(self, improving: bool) -> int:
        """Update each state from all its actions, or else from the best. Return the work done."""
        model, V, relative, work = self.model, self.V, self.is_relative(), 0
        self.sweeps += 1
        backwards = self.sweeps % 3 > 0  # mostly from the far end
        for place in range(model.seen.count):
            S = model.seen.at(place, backwards)
            value, first, end = -np.inf, 0, self.Q.actions(S)
            if not improving and self.best[S] >= 0:
                first, end = int(self.best[S]), int(self.best[S] + 1)
            for A in range(first, end):
                work += model.work(S, A)
                if model.tries(S, A) > 0:
                    target = self.target(S, A)
                    if target > value:
                        value, self.best[S] = target, A
            self.changes[S] = value - V[S] if self.best[S] >= 0 else 0.0
            if self.best[S] >= 0 and not relative:
                V[S] = value
        if relative:
            self.move_relative_values()
        if improving:
            self.judge(max(0.01 / self.steps, 1e-8))  # far finer than the counts are
        return work + model.seen.count

    def move_relative_values(self) -> None:
        """Relative value iteration: all states move at once, less what they have in common.

        Under the average that is the start's change, since other states may have other gains.
        """
        seen, total, count = self.model.seen, 0.0, 0
        for place in range(1 if self.average else seen.count):
            total += self.changes[seen.at(place, False)]
            count += 1 if self.best[seen.at(place, False)] >= 0 else 0
        self.drift = total / max(count, 1)
        for place in range(seen.count):
            S = seen.at(place, False)
            self.changes[S] -= self.drift if self.best[S] >= 0 else 0.0
            self.V[S] += _DAMPING * self.changes[S]

    def judge(self, tolerance: float) -> None:
        """With endings, each value is judged by its own size, since far ones may be tiny."""
        seen, low, high, change, each_settled = self.model.seen, np.inf, -np.inf, 0.0, True
        for place in range(seen.count):
            S = seen.at(place, False)
            low, high = min(low, self.V[S]), max(high, self.V[S])
            change = max(change, abs(self.changes[S]))
            each_settled &= abs(self.changes[S]) <= tolerance * abs(self.V[S])
        largest = max(abs(low), abs(high))
        scale = high - low if self.is_relative() else largest
        self.error = float(change / max(scale, 1e-9 * largest, 1e-300))
        self.settled = bool(self.error <= tolerance if self.is_relative() else each_settled)

    def write(self, S: int) -> None:
        """An action that was never tried is put below those that were."""
        Q, lowest = self.Q, np.inf
        for A in range(Q.actions(S)):
            if self.model.tries(S, A) > 0:
                value = self.target(S, A) - (self.drift if self.average else 0.0)
                Q.weights[Q.rows.cell(S, A)], lowest = value, min(lowest, value)
        below = lowest - 1e-6 * max(abs(lowest), 1.0) if lowest < np.inf else self.V[S]
        for A in range(Q.actions(S)):
            if self.model.tries(S, A) == 0:
                Q.weights[Q.rows.cell(S, A)] = below
