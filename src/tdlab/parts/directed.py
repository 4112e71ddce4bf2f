"""Ways of exploring that a counted model directs. None depends on the scale of the rewards."""

from typing import ClassVar

import numpy as np

from tdlab.jit.part import Part
from tdlab.jit.primitives import select
from tdlab.parts.exploration import Chooser
from tdlab.parts.randomness import Random
from tdlab.parts.sweeps import Allowance, Planner
from tdlab.parts.tables import Table
from tdlab.parts.values import ActionValues

_DOUBT = 2.0  # an action this many standard errors behind has a quarter of the best one's weight
_NEARER = 0.99  # a tour's discount
_MOST_TOUR_SWEEPS = 100


class Explorer(Part):
    """Is told what a planning rule sees. This one is for a rule that explores in another way."""

    def begin(self, S: int) -> None:
        pass

    def note(self, S: int, A: int) -> None:
        """The pair has been counted once more."""

    def review(self) -> None:
        """There is a new plan."""


class CloseCalls(Chooser, Explorer, trusted=True):
    """Takes each action by how likely it still is to be the best.

    One that is z standard errors behind has the weight (1 + (z / 2)²)⁻². So samples go to the
    choices that are in doubt, in the states where a good policy spends its time.
    """

    saved: ClassVar[tuple[str, ...]] = "running_weights", "turn"

    def __init__(self, random: Random, planner: Planner) -> None:
        self.random, self.planner, self.rows = random, planner, planner.Q.rows
        self.running_weights = np.zeros(self.rows.size)  # all 0 in a state that is new
        self.turn = 0

    def choose(self, Q: ActionValues, S: int) -> int:
        row, left = self.rows.start(S), self.rows.count(S)
        total = self.running_weights[row + left - 1]
        if total == 0:
            return self.random.below(left)
        ticket, A = self.random.uniform() * total, 0
        while left > 1:
            half = left >> 1
            A = select(self.running_weights[row + A + half - 1] <= ticket, A + half, A)
            left -= half
        return A

    def choose_any(self, Q: ActionValues, S: int) -> int:
        """In turn, since restarts come to a state once for each of its actions."""
        self.turn = self.turn + 1 if self.turn + 1 < self.rows.count(S) else 0
        return self.turn

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        row, actions, running = self.rows.start(S), self.rows.count(S), self.running_weights
        if running[row + actions - 1] == 0:
            return 1 / actions
        weight = running[row + A] - (running[row + A - 1] if A else 0.0)
        return float(weight / running[row + actions - 1])

    def review(self) -> None:
        seen = self.planner.model.seen
        for place in range(seen.count):
            S, total = seen.at(place, False), 0.0
            best = int(self.planner.best[S])
            noise_of_best = self.squared_error(S, best) if best >= 0 else 0.0
            for A in range(self.rows.count(S) if best >= 0 else 0):
                total += self.weight(S, A, best, noise_of_best)
                self.running_weights[self.rows.cell(S, A)] = total

    def weight(self, S: int, A: int, best: int, noise_of_best: float) -> float:
        tries, gap = self.planner.model.tries(S, A), self.planner.Q[S, best] - self.planner.Q[S, A]
        if tries == 0 or not gap > 0:
            return 1.0
        # A few tries may all have missed an outcome that closes the gap, whatever their variance.
        doubt = (self.squared_error(S, A) + noise_of_best) / gap / gap + 1 / (tries * tries)
        share = 1 / (1 + 1 / (_DOUBT * _DOUBT * doubt))
        return share * share

    def squared_error(self, S: int, A: int) -> float:
        model = self.planner.model
        return model.variance(S, A, self.planner.V) / model.tries(S, A)


class Tours(CloseCalls, trusted=True):
    """For a run that cannot restart: for half of its steps it travels to the least tried pairs.

    A pair's novelty is 1 / (1 + tries), or the discounted novelty that it leads to, if more.
    """

    saved = "U", "starts", "episodes", "after_ending", "touring", "lead"

    def __init__(self, random: Random, planner: Planner, novelty: Table) -> None:
        super().__init__(random, planner)
        self.novelty, self.allowance = novelty, Allowance()
        self.U = np.ones(self.rows.states)  # each state's greatest novelty
        self.starts, self.episodes, self.after_ending = np.zeros(self.rows.states), 0, 1.0
        self.touring, self.lead = True, 0  # how many more steps have been tours than not

    def choose(self, Q: ActionValues, S: int) -> int:
        return self.novelty.greedy(S, self.random.bits()) if self.touring else super().choose(Q, S)

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return self.novelty.greedy_share(S, A) if self.touring else super().probability(Q, S, A)

    def begin(self, S: int) -> None:
        self.starts[S] += 1
        self.episodes += 1
        self.after_ending += 0.25 * (float(self.U[S]) - self.after_ending)
        self.touring = self.lead <= 0

    def note(self, S: int, A: int) -> None:
        self.refresh(S, A)
        self.U[S] = self.novelty.max(S)
        self.lead += 1 if self.touring else -1
        if abs(self.lead) > 100 + self.planner.steps // 32:  # within an episode that is long
            self.touring = self.lead < 0

    def refresh(self, S: int, A: int) -> None:
        model, tries, later = self.planner.model, self.planner.model.tries(S, A), 0.0
        if tries > 0:
            later = model.expectation(S, A, self.U) + model.ending_chance(S, A) * self.after_ending
        self.novelty.weights[self.rows.cell(S, A)] = max(1 / (1 + tries), _NEARER * later)

    def review(self) -> None:
        """Novelty only falls, so it is found afresh from below."""
        super().review()
        seen = self.planner.model.seen
        self.allowance.earn(self.planner.steps)
        if self.allowance.work <= 0:
            return
        for place in range(seen.count):
            self.U[seen.at(place, False)] = 0.0
        self.after_ending = 0.0
        for sweep in range(_MOST_TOUR_SWEEPS):
            if not self.sweep(sweep % 2 == 0):
                break

    def sweep(self, backwards: bool) -> bool:
        """Say whether any state's novelty is still rising."""
        model, rising, at_start = self.planner.model, False, 0.0
        for place in range(model.seen.count):
            S = model.seen.at(place, backwards)
            for A in range(self.rows.count(S)):
                self.refresh(S, A)
                self.allowance.work -= model.work(S, A)
            novelty = self.novelty.max(S)
            rising |= bool(novelty > 1.003 * self.U[S])
            self.U[S] = novelty
            at_start += self.starts[S] * novelty
        self.after_ending = float(at_start / self.episodes)
        return rising
