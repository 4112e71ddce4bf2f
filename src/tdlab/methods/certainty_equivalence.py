"""Certainty equivalence: count what follows each action, and plan as if the counts were exact."""

from typing import ClassVar

from tdlab.base.errors import Error
from tdlab.jit.primitives import rarely
from tdlab.mdp.afterstates import AfterstateTable
from tdlab.mdp.pairs import Pairs
from tdlab.methods.facts import Facts
from tdlab.methods.method import Control
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, Storage
from tdlab.methods.setup import Setup
from tdlab.parts.afterstates import Afterstates, ListedAfterstates
from tdlab.parts.centring import PlannedAverage
from tdlab.parts.directed import CloseCalls, Explorer, Tours
from tdlab.parts.outcome_counts import MOST_STATES, OutcomeCounts, Unshared
from tdlab.parts.sweeps import Planner
from tdlab.parts.tables import Table


class PlanningOnCounts(Rule):
    """Sections 6.3 and 8.5:  Q(s, a) ← Σ p(s', r | s, a)[r + γ max Q(s', a')], for every pair

    p is the share of the pair's tries that had that outcome. The updates are swept until they
    settle, each time that experience has grown by a sixteenth.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert isinstance(self.Q, Table)
        # Under the average, an ending may lead to any start.
        outcomes = None if setup.average else setup.outcomes
        self.model = OutcomeCounts(_cells(setup, self.Q), setup.states, outcomes)
        self.planner = Planner(self.model, self.Q, setup.gamma, setup.average)
        self.centring = self.gain = PlannedAverage()
        self.explorer = Explorer()
        if isinstance(setup.method, CertaintyEquivalence) and setup.method.explores_by_counts:
            self.explorer = chooser = (
                CloseCalls(self.random, self.planner)
                if setup.method.restarts
                else Tours(self.random, self.planner, _table(setup, setup.sign))
            )
            self.policy = setup.wrap(chooser) if setup.wrap else chooser

    def make_values(self, setup: Setup) -> Table:
        return _table(setup, 0.0)

    def begin(self, S: int) -> int:
        self.model.seen.add(S)
        self.explorer.begin(S)
        return self.policy.choose(self.Q, S)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        self.model.count(S, A, R, S2, terminated)
        self.explorer.note(S, A)
        if rarely(self.planner.is_due()):
            self.planner.solve()
            self.gain.average = self.planner.drift
            self.explorer.review()
        return self.policy.choose(self.Q, S2)


def _table(setup: Setup, initial: float) -> Table:
    table = setup.representation.action_values(initial, ranked=False)
    assert isinstance(table, Table)
    return table


def _cells(setup: Setup, Q: Table) -> Afterstates:
    if setup.states > MOST_STATES:
        raise Error(f"{setup.method.name} counts at most {MOST_STATES:,} states. Use q-learning.")
    if isinstance(setup.afterstates, AfterstateTable) and isinstance(setup.space, Pairs):
        return ListedAfterstates(Q.rows, setup.space, setup.afterstates)
    return Unshared(Q.rows)


class CertaintyEquivalence(Control, name="certainty-equivalence", trusted=True):
    """Counts outcomes, and plans on the counts. It is the default for tables, and has no step size.

    Half of its steps follow the actions that may still be the best. The others are spread evenly
    over all pairs: by `restarts` where the problem allows them, and otherwise by travelling to the
    least tried. `epsilon`, `temperature` or `policy` replaces that way of acting.

    Examples
    --------
    >>> method = tdlab.CertaintyEquivalence()
    >>> tdlab.train(tdlab.gridworld("S..G"), method, steps=100, compiled=False).policy((0, 0))
    'right'
    """

    # These are not settings here.
    alpha: ClassVar[None] = None  # type: ignore[misc]
    centring: ClassVar[None] = None  # type: ignore[misc]
    average_step: ClassVar[None] = None  # type: ignore[misc]
    initial: ClassVar[float] = 0.0  # type: ignore[misc]

    defaults: ClassVar[dict[Storage, Defaults]] = {"table": Defaults()}
    default_target = "greedy"
    plans_in_sweeps = True
    equation = "Σ p(S₁, R₁ | S, A) [R₁ + γ maxₐ Q(S₁, a)]"

    @property
    def explores_by_counts(self) -> bool:
        return not self._ways_of_acting()

    @property
    def explores_by_restarts(self) -> bool:
        return self.policy is None

    def default_steps(self, facts: Facts) -> int | None:
        """Once the counts outgrow the processor's cache, a step takes several times as long."""
        is_large = isinstance(facts.space, Pairs) and len(facts.space) > 100_000
        return 30_000_000 if is_large else None

    def gaps(self) -> list[str]:
        return []

    def rule(self, setup: Setup) -> Rule:
        return PlanningOnCounts(setup)
